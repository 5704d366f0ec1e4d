"""Constants, casts and arithmetic, written so that every engine gives the same answer."""

import math
from collections.abc import Sequence

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir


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


def over_positive(numerator: ir.Value, divisor: ir.Value) -> ir.Value:
    """The ratio, which is undefined unless the divisor is positive."""
    return numerator / ibis.cases((divisor > 0, divisor))


def within(value: ir.Value, low: int, high: int) -> ir.Value:
    """Clip, and keep NULL, which `greatest` and `least` would skip."""
    return ibis.cases((value < low, number(low)), (value > high, number(high)), else_=value)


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
