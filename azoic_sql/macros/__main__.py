"""Write `sql/azoic.sql` from the metrics' definitions."""

from azoic_sql.macros import SQL_FILE
from azoic_sql.macros.generate import generate

SQL_FILE.write_text(generate(), encoding="utf-8", newline="\n")
