"""SQL as text: a metric's statement for another engine, and a user's own filter."""

from collections.abc import Callable
from typing import Any

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir
import sqlglot

from azoic_sql import limits
from azoic_sql.calls import build_for
from azoic_sql.engine import drivers
from azoic_sql.engine.dialects import DIALECTS
from azoic_sql.engine.session import backend_of
from azoic_sql.errors import UsageError

#: What `to_sql` takes, and Ibis's name for each.
ENGINES = {"spark" if name == "pyspark" else name: name for name in DIALECTS}


class _SparkOptions(ibis.config.Config):
    treat_nan_as_null: bool = False


def to_sql(function: Callable[..., Any], table: ir.Table, dialect: str, **arguments: Any) -> str:
    """The metric as one statement in `dialect`, which reads `table` by its name."""
    limits.check_choice("The dialect", dialect, ENGINES)
    name = ENGINES[dialect]
    result = build_for(DIALECTS[name], function, (table,), arguments)
    # Ibis's Spark compiler reads an option that exists only once pyspark has been imported.
    ibis.options.pyspark = ibis.options.pyspark or _SparkOptions()
    return str(ibis.to_sql(result, dialect=name))


def where(table: ir.Table, condition: str) -> ir.Table:
    """The rows that meet an SQL condition, written in the dialect of the table's own engine."""
    backend = backend_of(table)
    assert backend is not None
    try:
        parsed = sqlglot.parse_one(condition, read=backend.dialect, into=sqlglot.exp.Condition)
    except sqlglot.errors.SqlglotError:
        raise UsageError(f"{condition!r} is not an SQL condition, such as year >= 2022.") from None
    source = sqlglot.parse_one(drivers.compiled(backend, table), read=backend.dialect)
    assert isinstance(source, sqlglot.exp.Query)
    query = sqlglot.select("*").from_(source.subquery("source")).where(parsed)
    # Ibis's own Table.sql() fails on DuckDB 2.0, and a filter changes no column anyway.
    return ops.SQLQueryResult(query.sql(backend.dialect), table.schema(), backend).to_expr()
