"""A binary model's gains table and headline figures."""

from __future__ import annotations

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.values import divide, number
from azoic_sql.metrics import normal, options
from azoic_sql.metrics.binary import Label, WeightKind, auc_of, open_cases
from azoic_sql.metrics.roc import precision_and_ks
from azoic_sql.reduce import influence
from azoic_sql.reduce.bins import binned
from azoic_sql.reduce.concordance import concordance
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source

#: Keeps the log loss of a confident miss finite, as scikit-learn does.
_LEAST_PROBABILITY = 2.0**-52


@metric()
def gains_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
    n_bins: int = 10,
) -> ir.Table:
    """What share of events do the highest scores capture? Event rates by decile, highest first.

    `y_true` is boolean or 0/1, a high score means the event, and `sample_weight` weighs the row.

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        n_bins: How many bins of equal weight. A tie is never split.

    Returns:
        `group`, `weight`, `positives`, `event_rate`, `mean_predicted`, `lift`,
        `cumulative_share`, `cumulative_capture`.

    Example:
        >>> cases = {"default": [0, 0, 0, 1], "score": [0.1, 0.2, 0.3, 0.4]}
        >>> az.gains_table(cases, "default", "score", n_bins=2)[["lift", "cumulative_capture"]]
           lift  cumulative_capture
        0   2.0                 1.0
        1   0.0                 1.0
    """
    options.check_bins(n_bins)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    keys, w = list(cases.rows.keys), cases.weight

    def of_model(score: ir.Value) -> ir.Table:
        ranking = Ranking(cases.rows, -score, {"w": w, "y": cases.event * w, "e": score * w})
        bins = binned(ranking, n_bins).rename(cell="bin")
        t = ranking.running(bins, w=bins.w, y=bins.y)
        return t.select(
            *keys,
            group=t.cell,
            weight=t.w,
            positives=t.y,
            event_rate=divide(t.y, t.w),
            mean_predicted=divide(t.e, t.w),
            lift=divide(t.y * t.w_total, t.w * t.y_total),
            cumulative_share=divide(t.w_to, t.w_total),
            cumulative_capture=divide(t.y_to, t.y_total),
        )

    return cases.each_model(of_model, order=["group"])


@metric()
def binary_summary(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
    weight_kind: WeightKind | None = None,
    confidence: float = 0.95,
) -> ir.Table:
    """How good is each score overall? Separation and calibration in one row.

    `y_true` is boolean or 0/1, a high score means the event, and `sample_weight` weighs the row.
    `brier` and `log_loss` are NaN if any score lies outside [0, 1].

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        weight_kind: Needed with weights: "frequency" if a row stands for that many cases,
            "sampling" if it is one weighted case.
        confidence: The level of DeLong's interval for the AUC.

    Returns:
        `rows`, `positives`, `negatives`, `auc`, `auc_se`, `auc_lower`, `auc_upper`,
        `accuracy_ratio`, `ks`, `average_precision`, `event_rate`, `mean_predicted`, `brier`,
        `log_loss`.

    Example:
        >>> cases = {"default": [0, 1, 0, 1], "score": [0.25, 0.5, 0.5, 0.75]}
        >>> az.binary_summary(cases, "default", "score")[["auc", "ks", "brier"]]
             auc   ks    brier
        0  0.875  0.5  0.15625
    """
    z = normal.critical_value(confidence)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    sampling, measures = cases.sampling(weight_kind)
    rows, keys, join = cases.rows, list(cases.rows.keys), cases.rows.dialect.join

    def of_model(score: ir.Value) -> ir.Table:
        ranking = cases.ranking(score, **measures)
        pairs = concordance(ranking)
        losses = _losses(cases.event, score)
        totals = rows.totals(
            e=score * cases.weight,
            **{name: loss * cases.weight for name, loss in losses.items()},
            counted=list(losses),
        )
        t = join(pairs, influence.variance(ranking, pairs, sampling), keys)
        t = join(join(t, totals, keys), precision_and_ks(cases.ranking(-score)), keys, how="left")
        t = t.mutate(auc=auc_of(t), se=t.variance.sqrt() / 2, weight=t.w + t.y)
        return t.select(
            *keys,
            "rows",
            positives=t.y,
            negatives=t.w,
            auc=t.auc,
            auc_se=t.se,
            **normal.interval(t.auc, t.se, z, 0, 1, "auc_"),
            accuracy_ratio=2 * t.auc - 1,
            ks=t.ks,
            average_precision=t.average_precision,
            event_rate=divide(t.y, t.weight),
            mean_predicted=divide(t.e, t.weight),
            **{name: divide(t[name], t.weight) for name in losses},
        )

    return cases.each_model(of_model)


def _losses(event: ir.Value, score: ir.Value) -> dict[str, ir.Value]:
    """Each row's losses: NULL where its score is not a probability."""
    is_probability, least = score.between(0, 1), number(_LEAST_PROBABILITY)
    given = (event == 1).ifelse(score, 1 - score)
    clipped = ibis.least(ibis.greatest(given, least), 1 - least)
    return {
        "brier": ibis.cases((is_probability, (score - event) * (score - event))),
        "log_loss": ibis.cases((is_probability, -clipped.ln())),
    }
