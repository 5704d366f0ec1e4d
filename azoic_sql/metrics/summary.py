"""A pricing model's headline figures: overall, and period by period."""

from __future__ import annotations

from typing import Literal

import ibis
import ibis.expr.types as ir

from azoic_sql import limits
from azoic_sql.calls import metric
from azoic_sql.engine.values import as_date, divide, number, over_positive
from azoic_sql.errors import DataError
from azoic_sql.metrics import normal, options, segments, tweedie
from azoic_sql.metrics.gini_error import gini_with_interval
from azoic_sql.metrics.lorenz import hindsight
from azoic_sql.metrics.pricing import Book, gini_of, open_book
from azoic_sql.reduce.concordance import concordance
from azoic_sql.rows.columns import Column, Keys, Models, Named, OnInvalid
from azoic_sql.sources import Source

_UNITS = {"year": "Y", "quarter": "Q", "month": "M"}


@metric()
def summary_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    power: float = 1.5,
    confidence: float = 0.95,
) -> ir.Table:
    """How good is each model overall? Level, ranking and deviance, with intervals.

    Intervals assume independent rows and scores fixed in advance. `deviance` and `d2` are NaN if
    any row lies outside the power's domain, such as a prediction of zero.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        power: The deviance's Tweedie power: 0, or any number from 1.
        confidence: The intervals' level.

    Returns:
        `rows`, `exposure`, `claim_amount`, `predicted_claim_amount`, `o_p_ratio`, `o_p_lower`,
        `o_p_upper`, `gini`, `gini_se`, `gini_lower`, `gini_upper`, `oracle_gini`,
        `normalized_gini`, `deviance`, `d2`.

    Example:
        >>> book = {"claims": [0, 1, 0, 3], "rate": [1, 2, 2, 3]}
        >>> az.summary_table(book, "claims", "rate")[["o_p_ratio", "gini", "normalized_gini"]]
           o_p_ratio    gini  normalized_gini
        0        0.5  0.5625              0.9
    """
    options.check_power(power)
    z = normal.critical_value(confidence)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    keys, join = list(book.rows.keys), book.rows.dialect.join

    def of_model(rate: ir.Value) -> ir.Table:
        best = concordance(book.ranking(hindsight(book)))
        t = join(_fit(book, rate, power, confidence), gini_with_interval(book, rate, z), keys)
        t = join(t, best.select(*keys, oracle_gini=gini_of(best)), keys)
        return t.select(
            *keys,
            "rows",
            **_level(t),
            **normal.ratio_interval(t, z),
            gini=t.gini,
            gini_se=t.se,
            gini_lower=t.lower,
            gini_upper=t.upper,
            oracle_gini=t.oracle_gini,
            # An oracle's Gini this small is rounding: every row has the same rate.
            normalized_gini=t.gini / ibis.cases((t.oracle_gini > 1e-12, t.oracle_gini)),
            **_deviances(t),
        )

    return book.each_model(of_model)


@metric()
def stability_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    periods: Column,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    freq: Literal["year", "quarter", "month"] | None = None,
    power: float = 1.5,
    confidence: float | None = None,
) -> ir.Table:
    """Does the model still hold? Level, ranking and deviance in each period.

    Predictions and exposures must be positive, and no period missing. `d2` is the share of the
    deviance of the period's own mean rate that the model explains; NaN if there is none.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        periods: The column of periods or dates. They sort naturally: P2 before P10.
        freq: Truncate dates to the first day of their "year", "quarter" or "month".
        power: The deviance's Tweedie power: 0, or any number from 1.
        confidence: Add intervals for O/P and Gini at this level, such as 0.95.

    Returns:
        `period`, `exposure`, `claim_amount`, `predicted_claim_amount`, `o_p_ratio`, `gini`,
        `deviance`, `d2`[, `o_p_lower`, `o_p_upper`, `gini_lower`, `gini_upper`].

    Example:
        >>> book = {"year": [2024, 2024, 2025, 2025], "claims": [0, 3, 6, 0], "rate": [1, 2, 1, 2]}
        >>> table = az.stability_table(book, "claims", "rate", periods="year")
        >>> table[["period", "o_p_ratio", "gini"]]
           period  o_p_ratio  gini
        0    2024        1.0   0.5
        1    2025        2.0  -0.5
    """
    options.check_power(power)
    z = None if confidence is None else normal.critical_value(confidence)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    rows = book.rows
    period = truncated(rows.level(periods), freq)
    rows.require(period, period.value.notnull(), "missing")
    for column in book.models.values():
        rows.positive(column)
    if not rows.unit_weights:
        rows.positive(book.exposure)
    tweedie.require_claims(book, power)
    rows.keys["period"] = period.value
    keys = list(rows.keys)

    def of_model(rate: ir.Value) -> ir.Table:
        if z is None:
            pairs = concordance(book.ranking(rate))
            ranks = pairs.select(*keys, gini=gini_of(pairs))
        else:
            ranks = gini_with_interval(book, rate, z)
        t = rows.dialect.join(_fit(book, rate, power, confidence), ranks, keys)
        intervals = {}
        if z is not None:
            intervals = normal.ratio_interval(t, z) | {"gini_lower": t.lower, "gini_upper": t.upper}
        return t.select(*keys, **_level(t), gini=t.gini, **_deviances(t), **intervals)

    return book.each_model(of_model, order=["period"])


def _fit(book: Book, rate: ir.Value, power: float, confidence: float | None) -> ir.Table:
    """The totals behind the level and the deviances."""
    rows = book.rows
    deviances = {
        name: tweedie.weighted_deviance(book.y, book.w, mean, power)
        for name, mean in (("d", rate), ("flat", number(1)))
    }
    sums = segments.measures(book, rate, confidence) | deviances
    totals = rows.session.keep(rows.totals(**sums, counted=list(deviances)))
    null = rows.session.once(("null", rows), lambda: tweedie.null_deviance(book, totals, power))
    return rows.dialect.join(totals, null, list(rows.keys))


def _level(totals: ir.Table) -> dict[str, ir.Value]:
    return {
        "exposure": totals.w,
        "claim_amount": totals.y,
        "predicted_claim_amount": totals.e,
        "o_p_ratio": over_positive(totals.y, totals.e),
    }


def _deviances(totals: ir.Table) -> dict[str, ir.Value]:
    return {"deviance": divide(totals.d, totals.w), "d2": 1 - totals.d / totals.null_deviance}


def truncated(period: Named, freq: str | None) -> Named:
    if freq is None:
        return period
    limits.check_choice("freq", freq, _UNITS)
    kind = period.value.type()
    if not (kind.is_date() or kind.is_timestamp()):
        raise DataError(
            f"freq={freq!r} needs dates, but column {period.label!r} holds {kind}. Leave freq out "
            "to use its values as they are."
        )
    days = period.value if kind.is_date() else period.value.date()
    return Named(period.label, as_date(days.truncate(_UNITS[freq])))
