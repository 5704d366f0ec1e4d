"""What the segment tables share: totals by level or bin, rates, and the thin-segment rule."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import ibis
import ibis.expr.types as ir

from azoic_sql import limits
from azoic_sql.engine.values import number, over_positive
from azoic_sql.errors import DataError
from azoic_sql.metrics import labels, normal
from azoic_sql.metrics.pricing import Book
from azoic_sql.reduce import survey
from azoic_sql.rows.columns import Named
from azoic_sql.rows.results import FAULT, OFFENDER
from azoic_sql.rows.standard import Rows

OnThin: TypeAlias = Literal["raise", "keep"]

#: A day, less 0.1% for day-count rounding.
MIN_EXPOSURE = 0.999 / 366
_THIN = (
    "Every segment needs at least a day of exposure (1/366). Use fewer bins or levels, or pass "
    "on_thin='keep' (--on-thin keep) to keep such segments, without rates."
)


def measures(book: Book, rate: ir.Value, confidence: float | None) -> dict[str, ir.Value]:
    """The row measures that `observed_and_predicted` needs summed."""
    expected = rate * book.w
    moments = {} if confidence is None else normal.ratio_moments(book.y, expected)
    return {"w": book.w, "y": book.y, "e": expected, **moments}


def observed_and_predicted(
    totals: ir.Table, confidence: float | None, **after_amounts: ir.Value
) -> dict[str, ir.Value]:
    """The columns from `exposure` to `o_p_ratio`, and its interval if asked for."""
    ratios = {"o_p_ratio": over_positive(totals.y, totals.e)}
    if confidence is not None:
        ratios |= normal.ratio_interval(totals, normal.critical_value(confidence))
    return {
        "exposure": totals.w,
        "claim_amount": totals.y,
        "predicted_claim_amount": totals.e,
        **after_amounts,
        "observed_pure_premium": per_exposure(totals, "y"),
        "predicted_pure_premium": per_exposure(totals, "e"),
        **{name: ibis.cases((_is_thick(totals), ratio)) for name, ratio in ratios.items()},
    }


def per_exposure(totals: ir.Table, name: str) -> ir.Value:
    """A rate, which a thin segment does not have."""
    return totals[name] / ibis.cases((_is_thick(totals), totals.w))


def thin_fault(rows: Rows, table: ir.Table, level: str, on_thin: OnThin) -> ir.Table:
    """Mark the thin segments of a finished table as faults, unless they are to be kept."""
    refused = table.exposure < number(MIN_EXPOSURE)
    if isinstance(on_thin, ir.Value):
        refused &= on_thin == "raise"
    else:
        limits.check_choice("on_thin", on_thin, ("raise", "keep"))
        if on_thin == "keep":
            return table
    name = labels.segment_name(table, list(rows.keys), table[level])
    message = ibis.literal(_THIN + OFFENDER).concat(name)
    return table.mutate(**{FAULT: ibis.cases((refused, message))})


def totals_by_level(rows: Rows, feature: Named, sums: Mapping[str, ir.Value]) -> ir.Table:
    """The sums by group and `level`, refusing a feature with too many levels."""
    message = (
        f"Column {feature.label!r} has more than {limits.MAX_LEVELS:,} levels. Is it an "
        "identifier? Group its levels, or bin it as a number with n_bins."
    )
    if rows.session.eager and survey.shows_more_than(rows, feature.value, limits.MAX_LEVELS):
        raise DataError(message)
    totals = rows.totals(["level"], level=feature.value, **sums)
    counted = totals.mutate(levels=totals.count().over(group_by=list(rows.keys)))
    few = rows.dialect.insist(counted.levels <= limits.MAX_LEVELS, ibis.literal(message))
    return counted.filter(few)


def _is_thick(totals: ir.Table) -> ir.Value:
    return totals.w >= number(MIN_EXPOSURE)
