"""Observed against predicted along one feature."""

from __future__ import annotations

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.values import divide
from azoic_sql.metrics import labels, options, segments
from azoic_sql.metrics.features import feature_bins, is_number, open_feature
from azoic_sql.metrics.pricing import open_book
from azoic_sql.metrics.segments import OnThin
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source


@metric()
def one_way_table(
    data: Source,
    feature: Column,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    n_bins: int | None = 10,
    on_thin: OnThin = "raise",
    confidence: float | None = None,
) -> ir.Table:
    """Where along a feature does the model misprice? Observed and predicted by level.

    Text, booleans, dates, and numbers with at most `n_bins` values keep their levels, in natural
    or declared order. Other numbers go into bins of equal exposure, labelled `[lowest, highest]`.
    NULL and NaN form a last level, `Missing`, and move no bin edge.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        feature: The column to segment on.
        n_bins: How many bins for a number with more values than this. None keeps every value.
        on_thin: Whether a segment with under a day of exposure is to "raise", or to "keep" its
            totals without rates.
        confidence: Add an interval for O/P at this level, such as 0.95.

    Returns:
        `level` (the value, or the bin's number), `level_label`, `level_center` (a number's
        exposure-weighted mean), `exposure`, `claim_amount`, `predicted_claim_amount`,
        `observed_pure_premium`, `predicted_pure_premium`, `o_p_ratio`[, `o_p_lower`, `o_p_upper`].

    Example:
        >>> book = {"age": [18, 25, 40, 70], "claims": [500, 100, 0, 100], "rate": [100] * 4}
        >>> az.one_way_table(book, "age", "claims", "rate", n_bins=2)[["level_label", "o_p_ratio"]]
          level_label  o_p_ratio
        0    [18, 25]        3.0
        1    [40, 70]        0.5
    """
    if n_bins is not None:
        options.check_bins(n_bins)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    rows, keys = book.rows, list(book.rows.keys)
    column = open_feature(rows, feature)
    numeric = is_number(column.value)

    # One pass serves every model, since the segments do not depend on the model. A measure that
    # models have in common is summed once.
    slots = {book.w.op(): "w"}
    measures = {
        model.value.op(): {
            name: slots.setdefault(value.op(), f"m{len(slots)}")
            for name, value in segments.measures(book, model.value, confidence).items()
        }
        for model in book.models.values()
    }
    sums = {slot: value.to_expr() for value, slot in slots.items()}

    def by_segment() -> ir.Table:
        if numeric and n_bins is not None:
            moment = column.value.fill_null(0) * book.w
            return _bins(feature_bins(rows, column.value, sums | {"moment": moment}, n_bins), keys)
        totals = segments.totals_by_level(rows, column, sums)
        return _numbers(totals, keys) if numeric else _categories(totals, keys)

    def of_model(rate: ir.Value) -> ir.Table:
        shared = rows.session.once(rows, by_segment)
        if len(measures) > 1:
            shared = rows.session.keep(shared)
        totals = shared.select(*keys, "level", "level_label", "level_center", **measures[rate.op()])
        figures = segments.observed_and_predicted(totals, confidence)
        table = totals.select(*keys, "level", "level_label", "level_center", **figures)
        return segments.thin_fault(rows, table, "level_label", on_thin)

    return book.each_model(of_model, order=["level"])


def _categories(totals: ir.Table, keys: list[str]) -> ir.Table:
    any_missing = totals.level.isnull().cast("int32").max().over(group_by=keys) > 0
    label = labels.or_missing(labels.exact_text(totals.level), any_missing)
    return totals.mutate(level_label=label, level_center=ibis.null("float64"))


def _numbers(totals: ir.Table, keys: list[str]) -> ir.Table:
    t = totals.mutate(short=labels.six_digits(totals.level))
    t = t.mutate(short=labels.exact_text(t.short))
    t = t.mutate(alike=t.count().over(group_by=[*keys, "short"]))
    label = (t.alike > 1).ifelse(labels.exact_text(t.level), t.short)
    return t.mutate(
        level_label=label.fill_null(labels.MISSING), level_center=t.level.cast("float64")
    )


def _bins(bins: ir.Table, keys: list[str]) -> ir.Table:
    bins = bins.mutate(low=labels.six_digits(bins.lowest), high=labels.six_digits(bins.highest))
    if bins.lowest.type().is_floating():
        # Where six digits would make neighbours meet, both get all of theirs.
        order = ibis.window(group_by=[*keys, "missing"], order_by="bin")
        meets = (bins.low == bins.high.lag().over(order)) | (
            bins.high == bins.low.lead().over(order)
        )
        bins = bins.mutate(meets=meets.fill_null(False))
        bins = bins.mutate(
            low=bins.meets.ifelse(bins.lowest, bins.low),
            high=bins.meets.ifelse(bins.highest, bins.high),
        )
    present = ~bins.missing
    # A bin without exposure has no weighted mean.
    middle = ibis.coalesce(divide(bins.moment, bins.w), bins.lowest / 2 + bins.highest / 2)
    label = bins.unbinned.ifelse(labels.exact_text(bins.low), labels.span(bins.low, bins.high))
    return bins.mutate(
        level=ibis.cases((present, bins.unbinned.ifelse(bins.lowest, bins.bin))),
        level_label=present.ifelse(label, labels.MISSING),
        level_center=ibis.cases((present, bins.unbinned.ifelse(bins.lowest, middle))),
    )
