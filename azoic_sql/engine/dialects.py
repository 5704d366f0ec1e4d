"""What each engine needs said differently."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import ibis
import ibis.expr.types as ir

from azoic_sql.engine.values import as_text, number

#: Marks the errors that our own SQL raises, so that they come back as a `DataError`.
FAULT_PREFIX = "azoic_sql: "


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
