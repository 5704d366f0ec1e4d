"""The exhibits that pricing and binary reviews have in common."""

import math
import re
from collections.abc import Callable, Mapping

import ibis
import ibis.expr.types as ir
import pandas as pd

from azoic_sql import charts
from azoic_sql.charts.tables import label, labels, period_labels, short_edges
from azoic_sql.engine.values import number
from azoic_sql.metrics.one_way import one_way_table
from azoic_sql.metrics.psi import psi_table
from azoic_sql.reporting import findings, noise, wording
from azoic_sql.reporting.content import Exhibit, Result, Review
from azoic_sql.reporting.study import Study
from azoic_sql.reporting.wording import READING

STABILITY, PSI = "stability", "PSI"
_SHOWN_SEGMENTS = 5  # for each model


def add_ranking(
    review: Review,
    study: Study,
    name: str,
    test: Callable[[ir.Value, ir.Value], Result],
    heading: str,
) -> None:
    """Say which model has the highest `name` (Gini or AUC), and test it against each other."""
    assert review.summary.result is not None
    stem = name.lower()
    names = {stem: "value", f"{stem}_lower": "lower", f"{stem}_upper": "upper"}
    scores = review.summary.result.table.rename(columns=names)
    scores = scores.sort_values("value", ascending=False, kind="stable")
    best, *others = scores["model"]
    tests = pd.DataFrame()
    if others:
        results = [test(study.models[best], study.models[other]) for other in others]
        tests = pd.concat([result.table for result in results], ignore_index=True)
        tests.insert(0, "model", best)
        tests.insert(1, "against", others)
        # The best was picked after a look at all of them, so every pair counts (Bonferroni).
        tests["p_adjusted"] = (tests["p_value"] * math.comb(len(scores), 2)).clip(upper=1)
        shown = pd.DataFrame(
            {
                "Model": best,
                "Against": others,
                f"Difference in {name}": intervals(tests, "difference", "lower", "upper", ".4f"),
                "z": tests["z"].map(lambda z: wording.figure(z, ".2f")),
                "p-value": tests["p_value"].map(wording.p_value),
            }
        )
        if len(others) > 1:
            shown["Allowing for all pairs"] = tests["p_adjusted"].map(wording.p_value)
        result = Result(tests, [sql for result in results for sql in result.sql])
        exhibit = Exhibit(heading, result, reading=READING["test"], display=shown)
        review.sections["Ranking"].append(exhibit)
    review.findings.append(findings.ranking(scores, tests, name, study.settings.confidence))


def intervals(table: pd.DataFrame, value: str, lower: str, upper: str, form: str = ".3f") -> list:
    """A column of figures with their intervals, as text."""
    return [wording.with_interval(v, a, b, form) for v, a, b in table[[value, lower, upper]].values]


def marked(study: Study, result: Result, levels: pd.DataFrame) -> tuple[Result, list[str]]:
    """A table of segments with `z` and `thin`, and a note if any is thin."""
    table = noise.assess(result.table, levels, study.settings.confidence)
    table.attrs = result.table.attrs
    thin = table.groupby("model")["thin"].agg(["sum", "size"]).sort_values("sum").iloc[-1]
    note = (
        f"Thin segments: {thin['sum']:,} of {thin['size']:,}. They are kept, and marked in the "
        f"table. Chance alone moves their O/P by more than {noise.THIN_NOISE:.0%}, or they have "
        "too little exposure for a rate."
    )
    return Result(table, result.sql), [note] if thin["sum"] else []


def add_segments(
    review: Review,
    study: Study,
    models: Mapping[str, ir.Value],
    levels: pd.DataFrame,
    bins: pd.DataFrame | None,
    measure: Callable[..., Result],
) -> None:
    """A one-way per feature, and the segments furthest off among those and the `bins`."""
    exhibits, looked_at = [], []
    if bins is not None:
        looked_at.append(bins.assign(segment="prediction bin " + bins["group"].astype(str)))
    for name, feature in study.features.items():
        found = measure(
            one_way_table,
            *(study.table, feature, study.amount, models, study.weight),
            n_bins=study.settings.n_bins,
        )
        result, notes = marked(study, found, levels)
        chart = charts.plot_one_way(result.table, feature=name, title="", colors=study.colors)
        exhibits.append(Exhibit(f"One-way: {name}", result, chart, READING["one_way"], notes))
        names = short_edges(labels(result.table["level_label"]))
        looked_at.append(result.table.assign(segment=[f"{name} {text}" for text in names]))
    if bins is not None:
        columns = [
            "model",
            "segment",
            "exposure",
            "o_p_ratio",
            "o_p_lower",
            "o_p_upper",
            "z",
            "thin",
        ]
        tested = noise.with_holm(pd.concat([t[columns] for t in looked_at], ignore_index=True))
        confidence = study.settings.confidence
        review.findings.append(findings.outliers("Segments", tested, "segment", confidence))
        if len(tested):
            exhibits.insert(0, _furthest(tested, study.words.get("weight_name", "Exposure")))
    review.sections["Segments"] = exhibits


def _furthest(tested: pd.DataFrame, weight_name: str) -> Exhibit:
    top = pd.concat(rows.head(_SHOWN_SEGMENTS) for _, rows in tested.groupby("model", sort=False))
    shown = pd.DataFrame(
        {
            "Model": top["model"],
            "Segment": top["segment"] + top["thin"].map({True: " (thin)", False: ""}),
            weight_name: top["exposure"].map(wording.amount),
            "Observed / predicted": intervals(top, "o_p_ratio", "o_p_lower", "o_p_upper", ".2f"),
            "z": top["z"].map(lambda z: wording.figure(z, "+.1f")),
            "p-value": top["p_adjusted"].map(wording.p_value),
        }
    )
    return Exhibit("Furthest off", Result(tested, []), reading=READING["segments"], display=shown)


def add_stability(review: Review, study: Study, found: Result, levels: pd.DataFrame) -> None:
    """The stability chart, and the periods that stand out."""
    assert study.period is not None
    result, notes = marked(study, found, levels)
    table = result.table
    table.attrs |= {"periods": study.period.label, "freq": study.settings.freq}
    chart = charts.plot_stability(table, title="", colors=study.colors)
    notes = [*study.notes_for(STABILITY), *notes]
    review.sections["Over time"] = [
        Exhibit("Stability", result, chart, READING["stability"], notes)
    ]
    if table["period"].nunique() > 1 and table["o_p_ratio"].notna().any():
        names = period_labels(table["period"], study.settings.freq)
        tested = noise.with_holm(table.assign(segment=[_in_prose(study, name) for name in names]))
        confidence = study.settings.confidence
        review.findings.append(findings.outliers("Over time", tested, "period", confidence))


def add_drift(review: Review, study: Study, stability: pd.DataFrame, counts: bool = False) -> None:
    """The PSI of each prediction, and of features if asked, in every period against the first.

    `counts` says that the stability table's exposure is a number of cases.
    """
    sizes = stability[stability["exposure"] > 0].drop_duplicates("period")
    periods = sizes["period"].tolist()
    rows, exhibits = study.rows_for(PSI), review.sections["Over time"]
    if rows is None or study.period is None or len(periods) < 2:
        exhibits.append(Exhibit("Population stability", None, notes=["It needs two periods."]))
        return
    period = study.period.value
    kind = period.type()
    first = number(periods[0]).cast(kind) if kind.is_floating() else ibis.literal(periods[0], kind)
    reference = rows.filter(period == first)
    names = dict(zip(periods, period_labels(pd.Series(periods), study.settings.freq), strict=True))
    since, latest = names[periods[0]], names[periods[-1]]
    # A feature that is the period itself has moved by definition.
    features = {
        f"{name} (feature)" if name in study.models else name: value
        for name, value in study.features.items()
        if study.settings.feature_psi and name != study.period.label
    }
    tables, drawn = [], []
    statements: list[str] = []
    for name, value in (study.models | features).items():
        table, sql = study.run(
            psi_table,
            *(rows, value, study.weight),
            reference=reference,
            by={"period": period},
            n_bins=study.settings.n_bins,
        )
        table["period"] = table["period"].map(names)
        table = table[table["period"].notna() & (table["period"] != since)].drop(columns="level")
        tables.append(table.assign(variable=name))
        statements += sql
        if name in study.models:
            last = table[table["period"] == latest].drop(columns="period")
            chart = charts.plot_psi(
                last.assign(level=0),
                feature=f"Prediction of {label(name)}",
                title="",
                colors={"Current": study.colors[name]},
            )
            title = f"Mix of {name}: {latest} (current) against {since} (reference)"
            drawn.append(Exhibit(title, Result(last, sql), chart, READING["psi"]))
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "variable", table.pop("variable"))
    totals = table.groupby(["variable", "period"], sort=False)["psi"].sum()
    shown = totals.unstack("variable", sort=False).map(wording.figure)
    shown.insert(0, "Period", shown.index, allow_duplicates=True)
    exhibits += [
        Exhibit(
            f"Population stability index against {since}",
            Result(table, statements),
            reading=READING["psi"],
            notes=study.notes_for(PSI),
            display=shown,
        ),
        *drawn,
    ]
    per_unit = 1 if counts else study.totals_for(PSI)["rows"] / sizes["exposure"].sum()
    cases = dict(zip(names.values(), sizes["exposure"] * per_unit, strict=True))
    shifts = table.groupby(["variable", "period"], as_index=False).agg(
        psi=("psi", "sum"), levels=("psi", "size")
    )
    shifts["chance"] = noise.chance_psi(shifts["levels"], shifts["period"].map(cases), cases[since])
    shifts["period"] = [_in_prose(study, name) for name in shifts["period"]]
    review.findings.append(findings.drift(shifts, _in_prose(study, since)))


def _in_prose(study: Study, period: str) -> str:
    """A period that is a bare number, other than a year, takes its column's name: `wave 3`."""
    assert study.period is not None
    bare = re.fullmatch(r"-?\d{1,3}(\.\d+)?", period)
    return f"{study.period.label} {period}" if bare else period
