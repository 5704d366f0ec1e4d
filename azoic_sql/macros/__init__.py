"""The DuckDB macros, as shipped. `python -m azoic_sql.macros` writes them anew."""

from pathlib import Path
from typing import Any

_PACKAGED = Path(__file__).with_name("azoic.sql")
#: A wheel carries the file inside the package. A checkout has it at the top.
SQL_FILE = _PACKAGED if _PACKAGED.exists() else Path(__file__).parents[2] / "sql" / "azoic.sql"


def text() -> str:
    """The statements that create every macro."""
    return SQL_FILE.read_text(encoding="utf-8")


def register(connection: Any, *, persist: bool = False) -> None:
    """Create the `az_*` table macros on a DuckDB connection, or an Ibis DuckDB backend.

    Args:
        persist: Store them in the database. By default they last as long as the connection, and
            a database file is left as it was.

    Example:
        >>> import duckdb
        >>> connection = duckdb.connect()
        >>> az.register(connection)
        >>> connection.sql(
        ...     "WITH t(y, s, w) AS (VALUES (1, 1, 3), (1, 2, 1)) "
        ...     "SELECT gini FROM az_gini('t', y, s, sample_weight := w)"
        ... ).fetchall()
        [(0.25,)]
    """
    statements = text().replace(" TEMP MACRO ", " MACRO ") if persist else text()
    getattr(connection, "con", connection).execute(statements)
