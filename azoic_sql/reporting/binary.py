"""The review of scores for a binary outcome."""

from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import ibis
import ibis.expr.types as ir
import numpy as np
import pandas as pd

from azoic_sql import charts
from azoic_sql.engine.values import number
from azoic_sql.metrics.auc import auc_interval, auc_test
from azoic_sql.metrics.gains import binary_summary, gains_table
from azoic_sql.metrics.lift import calibration_table
from azoic_sql.metrics.roc import pr_points, roc_points, threshold_table
from azoic_sql.reporting import findings, shared, wording
from azoic_sql.reporting.content import Exhibit, Finding, Result, Review
from azoic_sql.reporting.study import Study
from azoic_sql.reporting.wording import READING

_FLAGGED_SHARES = (0.1, 0.25, 0.5)  # of non-events, at the operating points that we choose
_LEVEL = [
    "exposure",
    "claim_amount",
    "predicted_claim_amount",
    "o_p_ratio",
    "o_p_lower",
    "o_p_upper",
]


def review_binary(
    study: Study, event: ir.Value, weight_kind: str | None, thresholds: Sequence[float] | None
) -> Review:
    """Every binary exhibit and finding. `event` is 1 or 0."""
    study.words = {
        "rate_name": "Event rate",
        "weight_name": "Cases" if study.weight is None else "Weight",
    }
    settings, colors = study.settings, study.colors
    arguments = (study.table, event, study.models, study.weight)
    errors = {"weight_kind": weight_kind, "confidence": settings.confidence}
    summary = study.run(binary_summary, *arguments, **errors)
    review = Review(_summary(summary, settings.confidence))

    pr = study.run(pr_points, *arguments)
    gains = study.run(gains_table, *arguments, n_bins=settings.n_bins)
    pr_chart = charts.plot_pr(pr.table, title="", colors=colors)
    gains_chart = charts.plot_gains(gains.table, title="", colors=colors)
    review.sections["Ranking"] = [
        *_roc(study, event, thresholds),
        Exhibit("Precision and recall", pr, pr_chart, READING["pr"]),
        Exhibit("Cumulative gains", gains, gains_chart, READING["gains"]),
    ]

    def test(a: ir.Value, b: ir.Value) -> Result:
        return study.run(auc_test, study.table, event, a, b, study.weight, **errors)

    shared.add_ranking(review, study, "AUC", test, "DeLong's paired test of the AUC")

    def measure(metric: Callable[..., Any], *args: Any, **options: Any) -> Result:
        found = study.run(metric, *args, on_thin="keep", confidence=settings.confidence, **options)
        if weight_kind == "frequency" and study.weight is not None:
            _use_binomial_intervals(found.table, settings.confidence)
        return found

    # Only a probability has a level. Without one, the one-ways show the overall event rate.
    scores = summary.table["model"][summary.table["brier"].isna()].tolist()
    chances = {name: value for name, value in study.models.items() if name not in scores}
    rates = chances or {"Overall rate": number(np.nan_to_num(summary.table["event_rate"][0]))}
    totals = (study.amount, rates, study.weight)
    levels = measure(calibration_table, study.table, *totals, groups=ibis.literal("all")).table
    bins = None
    if chances:
        review.findings.append(findings.level(levels, "events"))
        found = measure(calibration_table, study.table, *totals, n_bins=settings.n_bins)
        result, notes = shared.marked(study, found, levels)
        bins = result.table
        chart = charts.plot_calibration(bins, title="", colors=colors)
        exhibit = Exhibit("Calibration", result, chart, READING["calibration"], notes)
        review.sections["Calibration"] = [exhibit]
    if scores:
        text = (
            f"Scores of {wording.listed(scores)} lie outside 0 to 1. They are not probabilities, "
            "so only their ranking is judged."
        )
        review.findings.append(Finding("Scale", text))
    shared.add_segments(review, study, rates, levels, bins, measure)

    if study.period is not None and (rows := study.rows_for(shared.STABILITY)) is not None:
        period = study.period.value
        ranks = study.run(auc_interval, rows, *arguments[1:], by={"period": period}, **errors)
        level = measure(calibration_table, rows, *totals, groups=period)
        found = _by_period(ranks, level, chances)
        shared.add_stability(review, study, found, levels)
        shared.add_drift(review, study, found.table, counts=weight_kind == "frequency")
    return review


def _summary(summary: Result, confidence: float) -> Exhibit:
    table = summary.table
    figures = {
        "Accuracy ratio": ("accuracy_ratio", ".3f"),
        "KS": ("ks", ".3f"),
        "Average precision": ("average_precision", ".3f"),
        "Event rate": ("event_rate", ".2%"),
        "Mean predicted": ("mean_predicted", ".2%"),
        "Brier": ("brier", ".4f"),
        "Log loss": ("log_loss", ".4f"),
    }
    known = table.assign(mean_predicted=table["mean_predicted"].where(table["brier"].notna()))
    shown = pd.DataFrame(
        {"Model": table["model"], "AUC": shared.intervals(table, "auc", "auc_lower", "auc_upper")}
        | {name: [wording.figure(v, form) for v in known[c]] for name, (c, form) in figures.items()}
    )
    reading = (
        f"In brackets: DeLong's {confidence * 100:g}% interval. It assumes independent rows and "
        "models that were not fitted on them. The accuracy ratio, 2 AUC - 1, is credit scoring's "
        "Gini. Lower is better for Brier and log loss, which also judge the probabilities."
    )
    return Exhibit("The models", summary, reading=reading, display=shown)


def _roc(study: Study, event: ir.Value, thresholds: Sequence[float] | None) -> list[Exhibit]:
    curve = study.run(roc_points, study.table, event, study.models, study.weight)
    parts = []
    sql: list[str] = []
    for name, score in study.models.items():
        own = thresholds or _round_thresholds(curve.table[curve.table["model"] == name])
        if own:
            arguments = (study.table, event, {name: score}, study.weight)
            found = study.run(threshold_table, *arguments, thresholds=own)
            parts.append(found.table)
            sql += found.sql
    points = pd.concat(parts, ignore_index=True) if parts else None
    # Beyond three models, the labels would bury the curves.
    drawn = points if len(study.models) <= 3 else None
    chart = charts.plot_roc(curve.table, drawn, title="", colors=study.colors)
    exhibits = [Exhibit("ROC curve", curve, chart, READING["roc"])]
    if points is not None:
        counts = {"Caught": "tp", "Missed": "fn", "False alarms": "fp"}
        shares = {
            "True positive rate": "tpr",
            "False positive rate": "fpr",
            "Precision": "precision",
        }
        shown = pd.DataFrame(
            {"Model": points["model"], "Threshold": [f"{t:g}" for t in points["threshold"]]}
            | {name: points[c].map(wording.amount) for name, c in counts.items()}
            | {name: [wording.figure(v, ".1%") for v in points[c]] for name, c in shares.items()}
        )
        reading = "A case is flagged when its score is at or above the threshold."
        if not thresholds:
            reading += " These thresholds are examples along each curve, not recommendations."
        exhibits.append(Exhibit("Operating points", Result(points, sql), None, reading, (), shown))
    return exhibits


def _round_thresholds(curve: pd.DataFrame) -> list[float]:
    """Short numbers near the scores that flag a few set shares of the non-events."""
    curve = curve[np.isfinite(curve["threshold"])].dropna(subset=["fpr", "tpr"])
    if curve.empty:
        return []
    near = {curve["threshold"][(curve["fpr"] - s).abs().idxmin()] for s in _FLAGGED_SHARES}
    shortened = ({float(f"{t:.{digits}g}") for t in near} for digits in range(3, 18))
    return sorted(next(short for short in shortened if len(short) == len(near)))


def _use_binomial_intervals(table: pd.DataFrame, confidence: float) -> None:
    """The metrics take a row for one draw, but a frequency weight makes it that many."""
    events = table["claim_amount"].where(table["claim_amount"] > 0)
    noise = np.sqrt((1 / events - 1 / table["exposure"]).clip(lower=0))
    factor = np.exp(NormalDist().inv_cdf((1 + confidence) / 2) * noise)
    table["o_p_lower"], table["o_p_upper"] = (
        table["o_p_ratio"] / factor,
        table["o_p_ratio"] * factor,
    )


def _by_period(ranks: Result, level: Result, chances: Mapping[str, ir.Value]) -> Result:
    """Each model's level and AUC by period, in the shape of a stability table."""
    totals = level.table.rename(columns={"group": "period"})
    sizes = totals.drop_duplicates("period")[["period", *_LEVEL[:2]]]
    own = totals.loc[totals["model"].isin(list(chances)), ["model", "period", *_LEVEL[2:]]]
    aucs = ranks.table.drop(columns="se").rename(
        columns={"lower": "auc_lower", "upper": "auc_upper"}
    )
    table = aucs.merge(sizes, on="period").merge(own, on=["model", "period"], how="left")
    table = table[["model", "period", *_LEVEL, "auc", "auc_lower", "auc_upper"]]
    table.attrs = dict(ranks.table.attrs)
    return Result(table, [*ranks.sql, *level.sql])
