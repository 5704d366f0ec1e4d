"""Run one statement on a DuckDB connection."""

import duckdb
import pyarrow as pa

from azoic_sql.engine.failures import explained
from azoic_sql.engine.waiting import wait_for


def run(connection: duckdb.DuckDBPyConnection, sql: str) -> pa.Table:
    """The whole result. A failure is one of our errors, whose `__cause__` is DuckDB's own."""

    def query() -> pa.Table:
        result = connection.sql(sql)
        return pa.table({}) if result is None else result.to_arrow_table()

    def fraction() -> float | None:
        percent = connection.query_progress()
        return percent / 100 if percent >= 0 else None

    try:
        return wait_for(query, connection.interrupt, fraction)
    except duckdb.Error as error:
        raise explained(error) from error
