"""Level, ranking and fit over time."""

import numpy as np
import pandas as pd

from azoic_sql.charts import lines
from azoic_sql.charts.axes import position_axis
from azoic_sql.charts.spec import FIGURE, Chart, Grid, chart, guide, stack
from azoic_sql.charts.style import FAINT, Colors, Look, model_looks
from azoic_sql.charts.tables import parts, period_labels, read_result

_ON_LEVEL = Look("Observed = predicted", FAINT)
# Column: its axis title, the stem of its interval's columns, and the value to keep in view.
_PANELS = {
    "o_p_ratio": ("Observed / predicted", "o_p", 1),
    "gini": ("Gini", "gini", 0),
    "d2": ("D²", "d2", 0),
    "auc": ("AUC", "auc", 0.5),
}


def plot_stability(
    table: pd.DataFrame, *, title: str = "Stability", colors: Colors = None
) -> Chart:
    """Observed over predicted, Gini and D² in each period of a `stability_table`, with exposure.

    >>> import azoic_sql as az
    >>> table = az.stability_table(
    ...     "policies.parquet", "claim_amount", "gbm", "exposure", periods="year"
    ... )
    >>> az.save(az.plot_stability(table), "stability.png")
    """
    ends = [f"{stem}_{end}" for _, stem, _ in _PANELS.values() for end in ("lower", "upper")]
    rows = read_result(
        table, "stability_table", ("period", "exposure", "o_p_ratio"), ("gini", "d2", "auc", *ends)
    )
    looks = model_looks(rows["model"], colors)
    shown = [name for name in _PANELS if rows[name].notna().any()] or ["o_p_ratio"]
    rows["label"] = period_labels(rows["period"], rows.attrs.get("freq"))
    periods = _in_order([facet["label"].unique().tolist() for _, facet in parts(rows, "facet")])
    rows["position"] = rows["label"].map({name: float(i) for i, name in enumerate(periods)})
    has_intervals = rows[ends].notna().any(axis=None)
    # Side by side, so that intervals do not hide each other.
    shifts = (np.arange(len(looks)) - (len(looks) - 1) / 2) * min(0.12, 0.6 / len(looks))
    shift = rows["model"].map(dict(zip(looks, shifts * has_intervals, strict=True)))
    rows["x"] = rows["position"] + shift
    rows["series"] = [looks[name].label for name in rows["model"]]
    rows["share"] = rows["exposure"] / rows.groupby(["facet", "model"])["exposure"].transform("sum")

    grid = Grid.of(rows["facet"].nunique())
    x = position_axis(rows.attrs.get("periods") or "Period", periods, grid.width, ordered=True)
    bar_look = lines.exposure_look(rows)
    share = lines.share_axis(bar_look.label, rows["share"])
    compact = len(rows) > 50
    frames: dict[str, list] = {name: [] for name in rows["facet"].unique()}
    for column in shown:
        name, stem, anchor = _PANELS[column]
        points = rows.assign(
            value=rows[column], lower=rows[f"{stem}_lower"], upper=rows[f"{stem}_upper"], apart=0
        )
        y = lines.value_axis(name, points.drop(columns="exposure"), include=[anchor], count=4)
        tips = {
            "series": ("Model", ""),
            "label": ("Period", ""),
            "value": (name, ".4f"),
            "exposure": (rows.attrs.get("weight_name", "Exposure"), FIGURE),
        }
        for facet_name, facet in parts(points, "facet"):
            frame = lines.line_plot(
                facet,
                list(looks.values()),
                (x, y),
                (grid.width, grid.height * 2 // 5),
                tips,
                behind=[guide(_ON_LEVEL, [x.low, x.high], [1, 1])] if anchor == 1 else [],
                x_labelled=False,
                compact=compact,
            )
            frames[facet_name].append(frame)
    for facet_name, facet in parts(rows, "facet"):
        bars = facet.drop_duplicates("label").assign(x=lambda bars: bars["position"])
        frames[facet_name].append(lines.exposure_panel(bars, x, share, grid.width, compact))
    intervals = [lines.interval_look(rows)] if has_intervals else []
    keys = [*looks.values(), *intervals, *([_ON_LEVEL] if "o_p_ratio" in shown else []), bar_look]
    return chart({name: stack(views) for name, views in frames.items()}, grid, title, keys)


def _in_order(sequences: list[list[str]]) -> list[str]:
    """Every period once, keeping each facet's order although a facet may lack some."""
    merged: list[str] = []
    for sequence in sorted(sequences, key=len, reverse=True):
        at = len(merged)
        for name in reversed(sequence):
            if name in merged:
                at = merged.index(name)
            else:
                merged.insert(at, name)
    return merged
