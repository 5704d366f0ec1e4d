"""What happens at each threshold: ROC and precision-recall curves, and confusion counts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import ibis
import ibis.expr.types as ir
import numpy as np

from azoic_sql import limits
from azoic_sql.calls import metric
from azoic_sql.engine.values import constants, divide, number
from azoic_sql.errors import UsageError
from azoic_sql.metrics import options
from azoic_sql.metrics.binary import Label, auc_of, open_cases
from azoic_sql.reduce.bins import bucketed
from azoic_sql.reduce.concordance import concordance
from azoic_sql.reduce.curves import event_steps, vertices
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.rows.results import POSITION
from azoic_sql.sources import Source


@metric()
def roc_points(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
    max_points: int | None = 1000,
) -> ir.Table:
    """How many events are caught for each false alarm? The ROC curve.

    A row is flagged when its score is at or above the threshold. `y_true` is boolean or 0/1, a
    high score means the event, and `sample_weight` weighs the row.

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        max_points: Keep at most this many true vertices, spread along the curve. None keeps all.

    Returns:
        `threshold` (descending from infinity), `fpr`, `tpr`, and the exact `auc`.

    Example:
        >>> az.roc_points({"default": [0, 1, 0, 1], "score": [1, 2, 2, 3]}, "default", "score")
           threshold  fpr  tpr    auc
        0        inf  0.0  0.0  0.875
        1        3.0  0.0  0.5  0.875
        2        2.0  0.5  1.0  0.875
        3        1.0  1.0  1.0  0.875
    """
    options.check_points(max_points)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    keys = list(cases.rows.keys)

    def of_model(score: ir.Value) -> ir.Table:
        pairs = concordance(cases.ranking(score))
        kept = vertices(cases.ranking(-score), max_points, origin=True)
        points = kept.select(
            *keys, "s", fpr=divide(kept.w_to, kept.w_total), tpr=divide(kept.y_to, kept.y_total)
        )
        origin = pairs.select(
            *keys,
            s=number(-math.inf),
            fpr=divide(number(0), pairs.w),
            tpr=divide(number(0), pairs.y),
        )
        t = cases.rows.dialect.join(
            points.union(origin), pairs.select(*keys, auc=auc_of(pairs)), keys
        )
        return t.select(
            *keys, threshold=0 - t.s, fpr=t.fpr, tpr=t.tpr, auc=t.auc, **{POSITION: t.s}
        )

    return cases.each_model(of_model, order=[POSITION])


@metric()
def pr_points(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
    max_points: int | None = 1000,
) -> ir.Table:
    """How many of the flagged are events, as more are caught? The precision-recall curve.

    A row is flagged when its score is at or above the threshold. `y_true` is boolean or 0/1, a
    high score means the event, and `sample_weight` weighs the row.

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        max_points: Keep at most this many true vertices, spread along the curve. None keeps all.

    Returns:
        `threshold` (descending), `recall`, `precision`, and the exact `average_precision`: the
        sum of each step in recall times the precision there.

    Example:
        >>> cases = {"default": [0, 1, 0, 1], "score": [1, 2, 2, 3]}
        >>> az.pr_points(cases, "default", "score").round(3)
           threshold  recall  precision  average_precision
        0        3.0     0.5      1.000              0.833
        1        2.0     1.0      0.667              0.833
        2        1.0     1.0      0.500              0.833
    """
    options.check_points(max_points)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    keys = list(cases.rows.keys)

    def of_model(score: ir.Value) -> ir.Table:
        ranking = cases.ranking(-score)
        points = vertices(ranking, max_points, origin=False)
        t = cases.rows.dialect.join(points, precision_and_ks(ranking), keys, how="left")
        return t.select(
            *keys,
            threshold=0 - t.s,
            recall=divide(t.y_to, t.y_total),
            precision=divide(t.y_to, t.y_to + t.w_to),
            average_precision=t.average_precision,
            **{POSITION: t.s},
        )

    return cases.each_model(of_model, order=[POSITION])


@metric()
def threshold_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    thresholds: Sequence[float],
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
) -> ir.Table:
    """What does a given cut-off catch and cost? The confusion counts at each threshold.

    A row is flagged when its score is at or above the threshold. `y_true` is boolean or 0/1, a
    high score means the event, and `sample_weight` weighs the row.

    Args:
        thresholds: The cut-offs.
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.

    Returns:
        `threshold` (ascending), `tp`, `fp`, `tn`, `fn`, `tpr`, `fpr`, `precision`.

    Example:
        >>> cases = {"default": [0, 1, 0, 1], "score": [1, 2, 2, 3]}
        >>> az.threshold_table(cases, "default", "score", thresholds=[2]).round(2)
           threshold   tp   fp   tn   fn  tpr  fpr  precision
        0        2.0  2.0  1.0  1.0  0.0  1.0  0.5       0.67
    """
    edges = thresholds if isinstance(thresholds, ir.Table) else _edges(thresholds)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    keys = list(cases.rows.keys)

    def of_model(score: ir.Value) -> ir.Table:
        buckets = bucketed(cases.ranking(score), edges, edge_starts_bucket=True)
        flagged = ibis.window(group_by=keys, order_by="bucket", rows=(0, None))
        passed = ibis.window(group_by=keys, order_by="bucket", rows=(None, -1))
        t = buckets.select(
            *keys,
            threshold=buckets.edge,
            tp=buckets.y.sum().over(flagged),
            fp=buckets.w.sum().over(flagged),
            tn=buckets.w.sum().over(passed).fill_null(0),
            fn=buckets.y.sum().over(passed).fill_null(0),
        )
        return t.filter(t.threshold.notnull()).mutate(
            tpr=divide(t.tp, t.tp + t.fn),
            fpr=divide(t.fp, t.fp + t.tn),
            precision=divide(t.tp, t.tp + t.fp),
        )

    return cases.each_model(of_model, order=["threshold"])


def precision_and_ks(downward: Ranking) -> ir.Table:
    """`average_precision` and `ks`, for each group with both classes. High scores come first."""
    t = event_steps(downward)
    t = t.filter(t.w_total > 0)

    def gap(y: ir.Value, w: ir.Value) -> ir.Value:
        return (y / t.y_total - w / t.w_total.nullif(0)).abs().max()

    return t.aggregate(
        by=downward.keys,
        average_precision=(t.y / t.y_total * t.y_to / (t.y_to + t.w_to)).sum(),
        # Between events the gap only falls, so its extremes lie just before or just after one.
        ks=ibis.greatest(gap(t.y_to, t.w_to), gap(t.y_to - t.y, t.w_to - t.w)),
    )


def _edges(thresholds: Sequence[float]) -> ir.Table:
    try:
        values = np.unique(np.asarray(thresholds, dtype=float))
    except (TypeError, ValueError):
        raise UsageError(f"thresholds must be numbers, not {thresholds!r}.") from None
    limits.check_count("The number of thresholds", len(values), 1, limits.MAX_THRESHOLDS)
    if np.isnan(values).any():
        raise UsageError("A threshold is NaN or None.")
    table = constants(edge=[repr(value).replace("inf", "Infinity") for value in values.tolist()])
    return table.select(edge=table.edge.cast("float64"))
