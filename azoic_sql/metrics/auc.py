"""The area under the ROC curve, its error bar, and a paired test of two models."""

from __future__ import annotations

from typing import Literal, TypeAlias

import ibis.expr.types as ir

from azoic_sql import limits
from azoic_sql.calls import metric
from azoic_sql.metrics import bootstrap, normal, options
from azoic_sql.metrics.binary import Cases, Label, WeightKind, auc_of, open_cases
from azoic_sql.reduce import influence
from azoic_sql.reduce.concordance import concordance
from azoic_sql.reduce.tolerance import concordance_within
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source

Method: TypeAlias = Literal["delong", "bootstrap"]


@metric(scalar="auc")
def auc_rank(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
    tolerance: float | None = None,
) -> ir.Table:
    """How often does an event outscore a non-event? The AUC, with ties counting half.

    `y_true` is boolean or 0/1, a high score means the event, and `sample_weight` weighs the row.
    With one class only, it is NaN. It says nothing of calibration.

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        tolerance: Accept a faster answer that is proved to lie this close to the exact one.

    Returns:
        A float for one model without `by`; otherwise a frame with the column `auc`.

    Example:
        >>> az.auc_rank({"default": [0, 1, 0, 1], "score": [1, 2, 2, 3]}, "default", "score")
        0.875
    """
    options.check_fraction("tolerance", tolerance)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    # The AUC moves half as far as the index that the plan bounds.
    bound = None if tolerance is None else 2 * tolerance

    def of_model(score: ir.Value) -> ir.Table:
        pairs = concordance_within(cases.ranking(score), bound)
        return pairs.select(*cases.rows.keys, auc=auc_of(pairs))

    return cases.each_model(of_model)


@metric(scalar="accuracy_ratio")
def accuracy_ratio(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
) -> ir.Table:
    """What is credit scoring's Gini? 2 AUC - 1, also called Somers' D.

    It is not `gini`, which on the same cases is this times the share of non-events.
    `y_true` is boolean or 0/1, a high score means the event, and `sample_weight` weighs the row.

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.

    Returns:
        A float for one model without `by`; otherwise a frame with the column `accuracy_ratio`.

    Example:
        >>> az.accuracy_ratio({"default": [0, 1, 0, 1], "score": [1, 2, 2, 3]}, "default", "score")
        0.75
    """
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)

    def of_model(score: ir.Value) -> ir.Table:
        pairs = concordance(cases.ranking(score))
        return pairs.select(*cases.rows.keys, accuracy_ratio=2 * auc_of(pairs) - 1)

    return cases.each_model(of_model)


@metric()
def auc_interval(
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
    method: Method = "delong",
    n_resamples: int = 1000,
    seed: int = 0,
) -> ir.Table:
    """How sure is the AUC? Its standard error and interval.

    It assumes independent rows and scores fixed in advance. `y_true` is boolean or 0/1, a high
    score means the event, and `sample_weight` weighs the row.

    Args:
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        weight_kind: Needed with weights: "frequency" if a row stands for that many cases,
            "sampling" if it is one weighted case.
        confidence: The interval's level.
        method: "delong", or "bootstrap" for a percentile interval.
        n_resamples: How many bootstrap resamples.
        seed: The bootstrap's random seed.

    Returns:
        `auc`, `se`, `lower`, `upper`.

    Example:
        >>> cases = {"default": [0, 1, 0, 1], "score": [1, 2, 2, 3]}
        >>> az.auc_interval(cases, "default", "score").round(3)
             auc     se  lower  upper
        0  0.875  0.177  0.529    1.0
    """
    z = normal.critical_value(confidence)
    cases = open_cases(data, y_true, y_pred, sample_weight, by, on_invalid, pos_label)
    sampling, measures = cases.sampling(weight_kind)
    resampler = _resampler(cases, method, n_resamples, seed, confidence)
    keys, join = list(cases.rows.keys), cases.rows.dialect.join

    def of_model(score: ir.Value) -> ir.Table:
        ranking = cases.ranking(score, **measures)
        pairs = concordance(ranking)
        t = pairs.select(*keys, auc=auc_of(pairs))
        if resampler:
            t = join(t, resampler.spread([ranking], sampling), keys)
            bounds = bootstrap.interval(t, t.auc, 0, 1)
            return t.select(*keys, "auc", se=t.variance.sqrt(), **bounds)
        t = join(t, influence.variance(ranking, pairs, sampling), keys)
        t = t.select(*keys, "auc", se=t.variance.sqrt() / 2)
        return t.mutate(**normal.interval(t.auc, t.se, z, 0, 1))

    return cases.each_model(of_model)


@metric()
def auc_test(
    data: Source,
    y_true: Column,
    pred_a: Column,
    pred_b: Column,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    pos_label: Label | None = None,
    weight_kind: WeightKind | None = None,
    confidence: float = 0.95,
    method: Method = "delong",
    n_resamples: int = 1000,
    seed: int = 0,
) -> ir.Table:
    """Does one score really separate better than another? A paired test of their AUCs.

    Two-sided; identical rankings give z 0 and p 1. It assumes independent rows and scores fixed in
    advance. `y_true` is boolean or 0/1, a high score means the event, and `sample_weight` weighs
    the row.

    Args:
        pred_a: The first model's score.
        pred_b: The second model's score.
        pos_label: The value of `y_true` that is the event, for any other two-valued coding.
        weight_kind: Needed with weights: "frequency" if a row stands for that many cases,
            "sampling" if it is one weighted case.
        confidence: The level of the interval for the difference, A less B.
        method: "delong", or "bootstrap" for a percentile interval and a resampled error.
        n_resamples: How many bootstrap resamples.
        seed: The bootstrap's random seed.

    Returns:
        `auc_a`, `auc_b`, `difference`, `se`, `lower`, `upper`, `z`, `p_value`.

    Example:
        >>> cases = {"default": [0, 1, 0, 1], "new": [1, 2, 2, 3], "old": [2, 1, 3, 4]}
        >>> az.auc_test(cases, "default", "new", "old")[["difference", "se", "p_value"]].round(3)
           difference     se  p_value
        0       0.375  0.395    0.343
    """
    z = normal.critical_value(confidence)
    cases = open_cases(data, y_true, pred_a, sample_weight, by, on_invalid, pos_label)
    second = cases.rows.number(pred_b).value
    sampling, measures = cases.sampling(weight_kind)
    resampler = _resampler(cases, method, n_resamples, seed, confidence)
    keys, join = list(cases.rows.keys), cases.rows.dialect.join

    def of_model(first: ir.Value) -> ir.Table:
        rankings = cases.ranking(first, **measures), cases.ranking(second, **measures)
        a, b = (concordance(r) for r in rankings)
        both = join(a.select(*keys, auc_a=auc_of(a)), b.select(*keys, auc_b=auc_of(b)), keys)
        if resampler:
            both = join(both, resampler.spread(rankings, sampling), keys)
            t = normal.paired_test(both, "auc_a", "auc_b", z, widest=1)
            return t.mutate(**bootstrap.interval(t, t["difference"], -1, 1)).drop("below", "above")
        spread = influence.variance_of_difference(rankings, (a, b), sampling)
        both = join(both, spread.mutate(variance=spread.variance / 4), keys)
        return normal.paired_test(both, "auc_a", "auc_b", z, widest=1)

    return cases.each_model(of_model)


def _resampler(
    cases: Cases, method: Method, n_resamples: int, seed: int, confidence: float
) -> bootstrap.Resampler | None:
    limits.check_choice("method", method, ("delong", "bootstrap"))
    if method == "delong":
        return None
    return bootstrap.Resampler(cases.rows, n_resamples, seed, confidence)
