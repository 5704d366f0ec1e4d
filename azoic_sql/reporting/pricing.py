"""The review of pricing models."""

from functools import partial

import ibis.expr.types as ir
import pandas as pd

from azoic_sql import charts
from azoic_sql.engine.values import number
from azoic_sql.metrics.fit import deviance
from azoic_sql.metrics.gini_error import gini_interval, gini_test
from azoic_sql.metrics.hexagons import actual_vs_predicted_table
from azoic_sql.metrics.lift import calibration_table, double_lift_table, loss_ratio_table
from azoic_sql.metrics.lorenz import lorenz
from azoic_sql.metrics.pricing import Book
from azoic_sql.metrics.summary import stability_table, summary_table
from azoic_sql.reporting import findings, shared, wording
from azoic_sql.reporting.content import Exhibit, Result, Review
from azoic_sql.reporting.shared import STABILITY
from azoic_sql.reporting.study import Exclusion, Study
from azoic_sql.reporting.wording import READING
from azoic_sql.rows.columns import Named

_DEVIANCE, _SCATTER, _LOSS_RATIO = "deviance", "actual against predicted", "loss ratios"
_DOUBLE_LIFT = "double lift"
_NO_ROWS = "No row is left for this exhibit."


def exclusions(book: Book, base: Named | None, power: float, periods: bool) -> list[Exclusion]:
    """The valid rows that some pricing exhibits cannot take."""
    fit = (_DEVIANCE, *([STABILITY] if periods else []))
    ratios = [_DOUBLE_LIFT] if len(book.models) > 1 else []
    first, *rest = (model.value <= 0 for model in book.models.values())
    for other in rest:
        first |= other
    found = [Exclusion("A prediction of zero or less", first, (*fit, *ratios, _SCATTER))]
    if not book.rows.unit_weights:
        found.insert(0, Exclusion("Zero exposure", book.w == 0, (*fit, _SCATTER)))
    if power >= 2:
        found.append(Exclusion("No claim, at a power of 2 or more", book.y == 0, fit))
    if base is not None:
        found.append(Exclusion("A base rate of zero or less", base.value <= 0, (_LOSS_RATIO,)))
    return found


def review_pricing(study: Study, base: Named | None, power: float) -> Review:
    """Every pricing exhibit and finding."""
    settings, colors = study.settings, study.colors
    columns = (study.amount, study.models, study.weight)
    summary = _summary(study, power)
    assert summary.result is not None
    levels, review = summary.result.table, Review(summary)

    curve = study.run(lorenz, study.table, *columns, oracle=True)
    chart = charts.plot_lorenz(curve.table, title="", colors=colors)
    review.sections["Ranking"] = [Exhibit("Lorenz curve", curve, chart, READING["lorenz"])]

    def test(a: ir.Value, b: ir.Value) -> Result:
        arguments = (study.table, study.amount, a, b, study.weight)
        return study.run(gini_test, *arguments, confidence=settings.confidence)

    shared.add_ranking(review, study, "Gini", test, "Paired test of the Gini index")
    review.findings.append(findings.level(levels, "claims"))

    measure = partial(study.run, on_thin="keep", confidence=settings.confidence)
    found = measure(calibration_table, study.table, *columns, n_bins=settings.n_bins)
    bins, notes = shared.marked(study, found, levels)
    lift = charts.plot_lift(bins.table, split=True, title="", colors=colors)
    calibration = charts.plot_calibration(bins.table, title="", colors=colors)
    review.sections["Lift and calibration"] = [
        Exhibit("Lift", bins, lift, READING["lift"], notes),
        Exhibit("Calibration", bins, calibration, READING["calibration"], notes),
        *_double_lifts(study),
        _scatter(study),
    ]
    shared.add_segments(review, study, study.models, levels, bins.table, measure)
    if base is not None:
        _add_base(review, study, base)
    if study.period is not None:
        _add_periods(review, study, levels, power)
    return review


def _summary(study: Study, power: float) -> Exhibit:
    table, sql = study.run(
        summary_table,
        *(study.table, study.amount, study.models, study.weight),
        power=power,
        confidence=study.settings.confidence,
    )
    notes = [f"Deviance and D²: {note.lower()}" for note in study.notes_for(_DEVIANCE)]
    if notes:
        table[["deviance", "d2"]] = float("nan")
        rows, totals = study.rows_for(_DEVIANCE), study.totals_for(_DEVIANCE)
        if rows is not None:
            # D² compares with the mean rate, which joins the models if there is one.
            rates = [
                *study.models.values(),
                *[number(totals["y"] / totals["w"])] * bool(totals["y"]),
            ]
            models = {str(i): rate for i, rate in enumerate(rates)}
            fit = study.run(deviance, rows, study.amount, models, study.weight, power=power)
            table["deviance"] = fit.table["deviance"]
            if totals["y"] and (null := fit.table["deviance"].iloc[-1]) > 0:
                table["d2"] = 1 - table["deviance"] / null
            sql = [*sql, *fit.sql]
    shown = pd.DataFrame(
        {
            "Model": table["model"],
            "Gini": shared.intervals(table, "gini", "gini_lower", "gini_upper"),
            "Share of oracle": table["normalized_gini"].map(lambda v: wording.figure(v, ".1%")),
            "Observed / predicted": shared.intervals(table, "o_p_ratio", "o_p_lower", "o_p_upper"),
            "Deviance": table["deviance"].map(lambda v: wording.figure(v, "#,.5g").rstrip(".")),
            "D²": table["d2"].map(lambda v: wording.figure(v, ".4f")),
        }
    )
    reading = (
        f"In brackets: {study.settings.confidence * 100:g}% intervals. They assume independent "
        "rows and models that were not fitted on them, and are too narrow when a few large claims "
        f"dominate. A higher Gini ranks better; a lower deviance (Tweedie, power {power:g}) fits "
        "better."
    )
    return Exhibit("The models", Result(table, sql), reading=reading, notes=notes, display=shown)


def _double_lifts(study: Study) -> list[Exhibit]:
    (first, champion), *challengers = study.models.items()
    rows, notes = study.rows_for(_DOUBLE_LIFT), study.notes_for(_DOUBLE_LIFT)
    if rows is None:
        return [Exhibit("Double lift", None, notes=[*notes, _NO_ROWS])]
    exhibits = []
    for name, challenger in challengers:
        a, b = name, first
        if len({a.strip().casefold(), b.strip().casefold(), "observed"}) < 3:
            a, b = f"{a} (A)", f"{b} (B)"  # their columns would collide
        result = study.run(
            double_lift_table,
            *(rows, study.amount, challenger, champion, study.weight),
            n_bins=study.settings.n_bins,
            label_a=a,
            label_b=b,
            on_thin="keep",
        )
        colors = {a: study.colors[name], b: study.colors[first]}
        chart = charts.plot_double_lift(result.table, title="", colors=colors)
        title = f"Double lift: {name} against {first}"
        exhibits.append(Exhibit(title, result, chart, READING["double_lift"], notes))
    return exhibits


def _scatter(study: Study) -> Exhibit:
    title, notes = "Actual against predicted", study.notes_for(_SCATTER)
    if (rows := study.rows_for(_SCATTER)) is None:
        return Exhibit(title, None, notes=[*notes, _NO_ROWS])
    columns = (study.amount, study.models, study.weight)
    result = study.run(actual_vs_predicted_table, rows, *columns, gridsize=40, logy=True)
    chart = charts.plot_actual_vs_predicted(result.table, title="")
    return Exhibit(title, result, chart, READING["scatter"], notes)


def _add_base(review: Review, study: Study, base: Named) -> None:
    exhibits = review.sections["Today's premium"] = []
    title, notes = f"Loss ratios on {base.label}", study.notes_for(_LOSS_RATIO)
    if (rows := study.rows_for(_LOSS_RATIO)) is None:
        exhibits.append(Exhibit(title, None, notes=[*notes, _NO_ROWS]))
        return
    settings, arguments = study.settings, (rows, study.amount, study.models, study.weight)
    ratios = study.run(loss_ratio_table, *arguments, base=base.value, n_bins=settings.n_bins)
    chart = charts.plot_loss_ratio(ratios.table, title="", colors=study.colors)
    ordered = study.run(gini_interval, *arguments, base=base.value, confidence=settings.confidence)
    ginis = shared.intervals(ordered.table, "gini", "lower", "upper")
    shown = pd.DataFrame({"Model": ordered.table["model"], "Ordered Gini": ginis})
    exhibits += [
        Exhibit(title, ratios, chart, READING["loss_ratio"], notes),
        Exhibit("Ordered Gini", ordered, None, READING["ordered_gini"], notes, shown),
    ]
    others = ordered.table[[not rate.equals(base.value) for rate in study.models.values()]]
    if len(others):
        review.findings.append(findings.against_base(others, base.label))


def _add_periods(review: Review, study: Study, levels: pd.DataFrame, power: float) -> None:
    assert study.period is not None
    if (rows := study.rows_for(STABILITY)) is None:
        notes = [*study.notes_for(STABILITY), _NO_ROWS]
        review.sections["Over time"] = [Exhibit("Stability", None, notes=notes)]
        return
    found = study.run(
        stability_table,
        *(rows, study.amount, study.models, study.weight),
        periods=study.period.value,
        power=power,
        confidence=study.settings.confidence,
    )
    # Periods are judged against the level of the rows that they hold, which may not be all.
    sums = found.table.groupby("model")[["claim_amount", "predicted_claim_amount"]].sum()
    level = levels["model"].map(sums["claim_amount"] / sums["predicted_claim_amount"])
    shared.add_stability(review, study, found, levels.assign(o_p_ratio=level))
    shared.add_drift(review, study, found.table)
