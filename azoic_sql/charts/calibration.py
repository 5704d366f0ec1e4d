"""Observed against predicted rate, a point per segment."""

from dataclasses import replace

import numpy as np
import pandas as pd

from azoic_sql.charts import lines
from azoic_sql.charts.axes import number_axis
from azoic_sql.charts.levels import levels_that_fit, pool_rates
from azoic_sql.charts.rates import INTERVAL, ratio_texts
from azoic_sql.charts.segments import RATES
from azoic_sql.charts.spec import (
    FIGURE,
    Chart,
    Grid,
    chart,
    guide,
    inline,
    mark,
    plot,
    styled,
    tooltip,
    with_legend,
)
from azoic_sql.charts.style import DASHED, FAINT, Colors, Look, model_looks
from azoic_sql.charts.tables import labels, parts, read_result

EQUALITY = Look("Observed = predicted", FAINT, DASHED)


def plot_calibration(
    table: pd.DataFrame,
    logx: bool = False,
    logy: bool = False,
    *,
    title: str = "Calibration",
    colors: Colors = None,
) -> Chart:
    """Observed against predicted rate for each segment of a `calibration_table`.

    A point's area is proportional to its exposure. Points above the diagonal are underpriced.

    >>> import azoic_sql as az
    >>> table = az.calibration_table("policies.parquet", "claim_amount", "gbm", "exposure")
    >>> az.save(az.plot_calibration(table), "calibration.png")
    """
    rows = read_result(table, "calibration_table", ("group", *RATES), INTERVAL)
    rows["label"] = labels(rows["group"])
    rows, note = pool_rates(rows, levels_that_fit(rows), ordered=False)
    looks = {
        name: replace(look, dash=None, shape="circle" if look.shape == "square" else look.shape)
        for name, look in model_looks(rows["model"], colors).items()
    }
    predicted = rows["predicted_pure_premium"]
    points = pd.DataFrame(
        {
            "facet": rows["facet"],
            "series": [looks[name].label for name in rows["model"]],
            "label": rows["label"],
            "predicted": predicted,
            "value": rows["observed_pure_premium"],
            "lower": rows["o_p_lower"] * predicted,
            "upper": rows["o_p_upper"] * predicted,
            "exposure": rows["exposure"],
            "o_p": ratio_texts(rows),
        }
    )
    rate = rows.attrs.get("rate_name", "Pure premium").lower()
    percent = rate == "event rate"
    y = lines.value_axis(
        f"Observed {rate}", points, include=(0, *predicted.dropna()), log=logy, percent=percent
    )
    x = number_axis(f"Predicted {rate}", [0, *predicted], log=logx, percent=percent)
    if logx == logy and y.high <= 3 * x.high:  # the same scale keeps the diagonal at 45 degrees
        x = replace(y, title=x.title)
    points["x"] = predicted.clip(lower=x.low)
    along = x.at(np.linspace(0, 1, 2 if logx == logy else 80))
    along = np.unique(np.clip(along, max(x.low, y.low), min(x.high, y.high)))
    tips = tooltip(
        {
            "series": ("Model", ""),
            "label": ("Segment", ""),
            "predicted": ("Predicted", FIGURE),
            "value": ("Observed", FIGURE),
            "o_p": ("Observed / predicted", ""),
            "exposure": (rows.attrs.get("weight_name", "Exposure"), FIGURE),
        }
    )
    grid = Grid.of(rows["facet"].nunique(), square=True)
    largest = {"domain": [0, float(rows["exposure"].max())], "range": [0, grid.width * 0.45]}
    area = {"field": "exposure", "type": "quantitative", "scale": largest, "legend": None}
    series = list(looks.values())
    views = {}
    for name, facet in parts(points, "facet"):
        placed = lines.on_axis(facet.drop(columns="facet"), y)
        dots = styled(series, "color", "shape") | {"size": area} | tips
        layers = [
            guide(EQUALITY, along, along),
            *lines.whiskers(placed, series),
            mark("point", dots, "!datum.off", filled=True, opacity=0.75),
            *lines.edge_markers(placed, tips),
        ]
        data = inline(placed, compact=len(points) > 150)
        views[name] = plot(layers, x, y, grid.width, grid.height, data=data, x_grid=True)
    keys = [
        *series,
        EQUALITY,
        *([lines.interval_look(rows)] if points["lower"].notna().any() else []),
        *lines.off_scale_looks(points["value"], y),
    ]
    notes = [f"Point area is proportional to {rows.attrs.get('weight_name', 'exposure').lower()}."]
    if logx and (predicted <= 0).any():
        notes.append("Predictions of zero or less stand at the left edge.")
    if len(views) == 1:
        views, keys = {name: with_legend(view, keys, "right") for name, view in views.items()}, []
    return chart(views, grid, title, keys, [*notes, note])
