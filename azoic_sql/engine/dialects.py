"""What each engine needs said differently. Every workaround for an engine's SQL lives here."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir

#: Marks the errors that our own SQL raises, so that they come back as a `DataError`.
FAULT_PREFIX = "azoic_sql: "


def number(value: float | ir.Value) -> ir.Value:
    """A float64 constant. Ibis writes a bare literal, which engines read as a lossy decimal."""
    if isinstance(value, ir.Value):
        return value.cast("float64")
    text = repr(float(value))
    return ibis.literal(text if math.isfinite(value) else text.replace("inf", "Infinity")).cast(
        "float64"
    )


def divide(numerator: ir.Value, denominator: ir.Value) -> ir.Value:
    """NULL where the denominator is zero: PostgreSQL and Spark would raise."""
    return numerator / denominator.nullif(0)


def as_text(value: ir.Value) -> ir.Value:
    """Cast even what Ibis takes for text already: it may be an enum, or a macro's argument."""
    return ops.Cast(value, to="string").to_expr()


def as_date(value: ir.Value) -> ir.Value:
    """Cast even what Ibis takes for a date already: truncating one gives a timestamp."""
    return ops.Cast(value, to="date").to_expr()


def constants(**columns: Sequence[str | float | None]) -> ir.Table:
    """A small table written into the statement, with its rows numbered in `position`.

    A memtable would need the right to create a table. Numbers arrive as exact text.
    """
    length = len(next(iter(columns.values())))
    positions = ibis.literal(list(range(length)), type="array<int64>")
    rows = positions.unnest().name("position").as_table()
    texts = {
        name: ibis.literal([v if v is None else str(v) for v in values], type="array<string>")
        for name, values in columns.items()
    }
    return rows.mutate(**{name: array[rows.position] for name, array in texts.items()})


@cache
def builtin(name: str, argument: str, result: str) -> Callable[[ir.Value], ir.Value]:
    """An engine's own function of one argument."""

    def function(value: object) -> object: ...

    return ibis.udf.scalar.builtin(function, name=name, signature=((argument,), result))


@dataclass(frozen=True)
class Dialect:
    """An engine's traits. The defaults are plain SQL, for a cluster."""

    name: str
    #: A window without a partition would pull every row onto one worker.
    distributed: bool = True
    #: A histogram and a second scan beat one sort.
    prefers_cells: bool = True
    error_function: str | None = None

    def is_finite(self, value: ir.Value) -> ir.Value:
        if self.name == "duckdb":
            # pyarrow's statistics omit NaN, and DuckDB folds comparisons and isnan() from them.
            return builtin("isfinite", "float64", "boolean")(value)
        # Ibis compiles isinf() to false on Spark. NaN is above every number, or unordered.
        return value.abs() <= number(sys.float_info.max)

    def is_nan(self, value: ir.Value) -> ir.Value:
        if self.name == "duckdb":
            return ~self.is_finite(value) & ~value.isinf()
        return value.isnan()

    def hashed(self, value: ir.Value) -> ir.Value:
        if self.name == "duckdb":
            # Ibis makes DuckDB's hash signed by way of 128-bit arithmetic, which triples its cost.
            return builtin("hash", "float64", "uint64")(value)
        return value.hash()

    def insist(self, holds: ir.Value, message: ir.Value) -> ir.Value:
        """A filter that fails the query. In a column, it would be pruned when not selected."""
        message = ibis.literal(FAULT_PREFIX).concat(message)
        if self.error_function is None:
            # The cast stays outside the CASE, or PostgreSQL would fold it while planning.
            return ibis.cases((holds, "true"), else_=message).cast("boolean")
        failure = builtin(self.error_function, "string", "boolean")(message)
        return ibis.cases((holds, True), else_=failure)

    def join(
        self,
        left: ir.Table,
        right: ir.Table,
        keys: Sequence[str],
        on: Sequence[str] = (),
        how: str = "inner",
    ) -> ir.Table:
        """Join on group `keys`, where NULL is a value, and on the never-NULL `on`."""
        if self.name == "postgres":
            # IS NOT DISTINCT FROM runs as a nested loop there. Arrays compare NULLs and can hash.
            same = [ibis.array([left[key]]) == ibis.array([right[key]]) for key in keys]
        else:
            same = [left[key].identical_to(right[key]) for key in keys]
        predicates = [*(left[name] == right[name] for name in on), *same]
        joined = left.join(right, predicates, how=how) if predicates else left.cross_join(right)
        added = [right[name] for name in right.columns if name not in left.columns]
        return joined.select(*(left[name] for name in left.columns), *added)

    def sort_keys(self, value: ir.Value) -> list[ir.Value]:
        """Natural order (`P2` before `P10`), an enum's declared order, and NULL last."""
        keys = []
        if value.type().is_string():
            group = "$1" if self.name in ("pyspark", "databricks", "trino") else r"\1"
            padded = as_text(value).lower().re_replace("([0-9]+)", "0" * 20 + group)
            keys = [padded.re_replace("0*([0-9]{20})", group)]
            if self.name == "postgres":
                # Byte order, as on the other engines, whatever the database's collation.
                as_bytes = builtin("textsend", "string", "binary")
                keys = [as_bytes(keys[0]), as_bytes(as_text(value))]
            if self.name in ("duckdb", "postgres"):
                # Ibis takes an enum for text. Only the engine can tell them apart.
                is_text = value.typeof().isin(["VARCHAR", "text", "character varying", "character"])
                keys = [ibis.cases((is_text, key)) for key in keys]
        return [key.asc(nulls_first=False) for key in (*keys, value)]


_KNOWN = [
    Dialect("duckdb", distributed=False, error_function="error"),
    Dialect("postgres", distributed=False, prefers_cells=False),
    Dialect("pyspark", error_function="raise_error"),
    Dialect("databricks", error_function="raise_error"),
    Dialect("bigquery", error_function="error"),
    Dialect("trino", error_function="fail"),
    Dialect("snowflake"),
]
DIALECTS = {dialect.name: dialect for dialect in _KNOWN}


def dialect_named(name: str) -> Dialect:
    return DIALECTS.get(name, Dialect(name))
