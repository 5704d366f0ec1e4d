"""Run one statement on a DuckDB connection."""

import duckdb
import pyarrow as pa

from azoic_sql.errors import QueryError


def run(connection: duckdb.DuckDBPyConnection, sql: str) -> pa.Table:
    """The whole result. Failures are a `QueryError` whose `__cause__` is DuckDB's own."""
    try:
        result = connection.sql(sql)
        return pa.table({}) if result is None else result.to_arrow_table()
    except duckdb.Error as error:
        raise QueryError(str(error)) from error
