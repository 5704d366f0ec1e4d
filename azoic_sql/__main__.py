"""`python -m azoic_sql` is the `azoic-sql` command."""

from azoic_sql.cli import main

raise SystemExit(main())
