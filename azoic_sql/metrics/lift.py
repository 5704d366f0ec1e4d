"""Observed against predicted, in bins of a prediction or of a ratio of two."""

from __future__ import annotations

import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.values import divide, number
from azoic_sql.errors import UsageError
from azoic_sql.metrics import options, segments
from azoic_sql.metrics.pricing import open_book
from azoic_sql.metrics.segments import OnThin
from azoic_sql.names import fold
from azoic_sql.reduce.bins import binned
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source

#: Keeps a ratio of predictions finite.
_RATE_FLOOR = 1e-12


@metric()
def calibration_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    groups: Column | None = None,
    n_bins: int = 10,
    claim_count: Column | None = None,
    on_thin: OnThin = "raise",
    confidence: float | None = None,
) -> ir.Table:
    """Do cheap and dear risks cost what the model says? Observed and predicted by decile.

    Bins hold equal exposure, as far as ties allow; a tie is never split.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        groups: Segment on this column's values in place of bins. Missing comes last.
        n_bins: How many bins of the prediction.
        claim_count: A column of claim counts, to be summed too.
        on_thin: Whether a segment with under a day of exposure is to "raise", or to "keep" its
            totals without rates.
        confidence: Add an interval for O/P at this level, such as 0.95.

    Returns:
        `group`, `exposure`, `claim_amount`, `predicted_claim_amount`, [`claim_count`,]
        `observed_pure_premium`, `predicted_pure_premium`, `o_p_ratio`[, `o_p_lower`, `o_p_upper`].

    Example:
        >>> book = {"claims": [0, 150, 100, 800], "rate": [50, 100, 200, 400]}
        >>> az.calibration_table(book, "claims", "rate", n_bins=2)[["group", "o_p_ratio"]]
           group  o_p_ratio
        0      0        1.0
        1      1        1.5
    """
    options.check_bins(n_bins)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    rows = book.rows
    counts = {} if claim_count is None else {"claim_count": rows.amount(claim_count).value}
    feature = None if groups is None else rows.level(groups)

    def of_model(rate: ir.Value) -> ir.Table:
        sums = segments.measures(book, rate, confidence) | counts
        if feature is None:
            totals = binned(Ranking(rows, rate, sums), n_bins).rename(level="bin")
        else:
            totals = segments.totals_by_level(rows, feature, sums)
        figures = segments.observed_and_predicted(
            totals, confidence, **{name: totals[name] for name in counts}
        )
        table = totals.select(*rows.keys, group=totals.level, **figures)
        return segments.thin_fault(rows, table, "group", on_thin)

    return book.each_model(of_model, order=["group"])


@metric()
def double_lift_table(
    data: Source,
    y_true: Column,
    pred_a: Column,
    pred_b: Column,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    n_bins: int = 10,
    label_a: str | None = None,
    label_b: str | None = None,
    on_thin: OnThin = "raise",
) -> ir.Table:
    """Where two models disagree, which is closer? Rates in bins of their ratio.

    Bins hold equal exposure of `max(a, 1e-12) / max(b, 1e-12)`. Rates are absolute, not rebased.

    Unlike scikit-learn, `y_true` is the claim amount, each prediction a rate per unit of exposure,
    and `sample_weight` the exposure.

    Args:
        pred_a: The first model's predicted rate: the numerator of the ratio.
        pred_b: The second model's predicted rate.
        n_bins: How many bins of the ratio.
        label_a: The first model's name in the result. Its column's name by default.
        label_b: The second model's name in the result.
        on_thin: Whether a segment with under a day of exposure is to "raise", or to "keep" its
            totals without rates.

    Returns:
        `group`, `mean_ratio` (exposure-weighted), `exposure`, `claim_amount`,
        `predicted_claim_amount_a`, `predicted_claim_amount_b`, `observed_pure_premium`,
        `{label_a}_pure_premium`, `{label_b}_pure_premium`.

    Example:
        >>> book = {"claims": [40, 210], "new": [50, 200], "old": [100, 100]}
        >>> table = az.double_lift_table(book, "claims", "new", "old", n_bins=2)
        >>> table[["mean_ratio", "observed_pure_premium", "new_pure_premium"]]
           mean_ratio  observed_pure_premium  new_pure_premium
        0         0.5                   40.0              50.0
        1         2.0                  210.0             200.0
    """
    options.check_bins(n_bins)
    book = open_book(data, y_true, pred_a, sample_weight, by, on_invalid)
    rows, (first,) = book.rows, book.models.values()
    second = rows.number(pred_b)
    label_a = first.label if label_a is None else label_a
    label_b = second.label if label_b is None else label_b
    if len({fold(label_a), fold(label_b), "observed"}) < 3:
        raise UsageError(
            f"The labels {label_a!r} and {label_b!r} must differ from each other and from "
            "'observed'. Set label_a and label_b."
        )

    def of_model(a: ir.Value) -> ir.Table:
        b, floor, w = second.value, number(_RATE_FLOOR), book.w
        ratio = (a > floor).ifelse(a, floor) / (b > floor).ifelse(b, floor)
        sums = {"w": w, "y": book.y, "a": a * w, "b": b * w, "ratio": ratio * w}
        totals = binned(Ranking(rows, ratio, sums), n_bins)
        table = totals.select(
            *rows.keys,
            group=totals.bin,
            mean_ratio=divide(totals.ratio, totals.w),
            exposure=totals.w,
            claim_amount=totals.y,
            predicted_claim_amount_a=totals.a,
            predicted_claim_amount_b=totals.b,
            **{
                f"{label}_pure_premium": segments.per_exposure(totals, name)
                for label, name in (("observed", "y"), (label_a, "a"), (label_b, "b"))
            },
        )
        return segments.thin_fault(rows, table, "group", on_thin)

    return book.each_model(of_model, order=["group"])


@metric()
def loss_ratio_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    base: Column,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    n_bins: int = 10,
) -> ir.Table:
    """Does the model find where today's premium is wrong? Loss ratios in bins of model / base.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        base: Today's rate per unit of exposure. It must be positive.
        n_bins: How many bins of equal exposure.

    Returns:
        `group`, `mean_ratio` (exposure-weighted), `exposure`, `premium`, `claim_amount`,
        `loss_ratio`, `predicted_loss_ratio`.

    Example:
        >>> book = {"claims": [40, 120], "rate": [50, 110], "today": [100, 100]}
        >>> az.loss_ratio_table(book, "claims", "rate", base="today")[["group", "loss_ratio"]]
           group  loss_ratio
        0      0         0.4
        1      1         1.2
    """
    options.check_bins(n_bins)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    rows, w = book.rows, book.w
    today = rows.positive(rows.number(base)).value

    def of_model(rate: ir.Value) -> ir.Table:
        ratio = divide(rate, today)
        sums = {"w": w, "y": book.y, "e": rate * w, "premium": today * w, "ratio": ratio * w}
        totals = binned(Ranking(rows, ratio, sums), n_bins)
        return totals.select(
            *rows.keys,
            group=totals.bin,
            mean_ratio=divide(totals.ratio, totals.w),
            exposure=totals.w,
            premium=totals.premium,
            claim_amount=totals.y,
            loss_ratio=divide(totals.y, totals.premium),
            predicted_loss_ratio=divide(totals.e, totals.premium),
        )

    return book.each_model(of_model, order=["group"])
