"""A feature's levels, or its bins if it is a number with many values."""

from collections.abc import Mapping

import ibis
import ibis.expr.types as ir

from azoic_sql.reduce.bins import binned
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Named
from azoic_sql.rows.standard import Rows


def is_number(value: ir.Value) -> bool:
    return bool(value.type().is_numeric() and not value.type().is_boolean())


def open_feature(rows: Rows, column: Column) -> Named:
    """The feature, with NaN as NULL. A number is a float64 or an int64, and never infinite."""
    label, value = rows.named(column)
    if not is_number(value):
        return rows.level(Named(label, value))
    # Whole numbers stay whole: as floats, large codes would merge.
    if value.type().is_integer() and value.type() != ibis.dtype("uint64"):
        return Named(label, value.cast("int64"))
    feature = rows.level(Named(label, value.cast("float64")))
    rows.require(
        feature, feature.value.isnull() | rows.dialect.is_finite(feature.value), "infinite"
    )
    return feature


def feature_bins(
    rows: Rows, feature: ir.Value, sums: Mapping[str, ir.Value], n_bins: int
) -> ir.Table:
    """The sums by `bin`, with `lowest`, `highest` and `unbinned`. The `missing` rank apart."""
    ranking = Ranking(rows, feature.fill_null(0), sums, {"missing": feature.isnull()}, True)
    return binned(ranking, n_bins, keep_few=True)
