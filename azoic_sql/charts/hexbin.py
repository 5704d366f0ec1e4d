"""Every policy's observed and predicted rate, as two panels of hexagons."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from azoic_sql.charts.axes import Axis, number_axis, short
from azoic_sql.charts.spec import (
    Chart,
    Grid,
    Spec,
    chart,
    guide,
    inline,
    mark,
    plot,
    tooltip,
    with_legend,
)
from azoic_sql.charts.style import DASHED, LEGEND, PALETTE, Look
from azoic_sql.charts.tables import parts, read_result

_SIDE = 290  # pixels
_FEWEST_STEPS = 12  # across a panel, so that a lone cell does not fill it
_COLUMNS = ("panel", "x", "y", "rows", "exposure", "x_step", "y_step", "logy", "weighted")
_PREDICTED, _OBSERVED, _RESIDUAL = "Predicted rate", "Observed rate", "Observed less predicted"
_LINES = {
    "actual": Look("Observed = predicted", PALETTE[1], DASHED),
    "residual": Look("Zero residual", PALETTE[1], DASHED),
}


def plot_actual_vs_predicted(
    table: pd.DataFrame,
    *,
    log_color: bool = True,
    title: str = "Actual against predicted",
    colors: Any = None,
) -> Chart:
    """The two hexagon panels of an `actual_vs_predicted_table`, a row of them per model.

    Colour is exposure, or rows without weights. `colors` is the name of a Vega colour scheme or
    a list of colours, in place of cividis. Most policies have no claim, so the densest band says
    little about the level: read that from `plot_calibration`.

    >>> import azoic_sql as az
    >>> table = az.actual_vs_predicted_table("policies.parquet", "claim_amount", "gbm", "exposure")
    >>> az.save(az.plot_actual_vs_predicted(table), "actual_vs_predicted.png")
    """
    cells = read_result(table, "actual_vs_predicted_table", _COLUMNS)
    scale: Spec = {"scheme": colors if isinstance(colors, str) else "cividis"}
    if isinstance(colors, list | tuple):
        scale = {"range": list(colors)}
    several = cells["model"].nunique() > 1
    views = {}
    for (facet, model), rows in cells.groupby(["facet", "model"], sort=False):
        found = dict(parts(rows, "panel"))
        panels = [_panel(found[name], name, scale, log_color) for name in _LINES if name in found]
        name = ", ".join(filter(None, [facet, model if several else ""]))
        views[name] = {"hconcat": panels, "spacing": 24}
    return chart(views, Grid(2 * _SIDE, _SIDE, 1), title)


def _panel(cells: pd.DataFrame, panel: str, scale: Spec, log_color: bool) -> Spec:
    first = cells.iloc[0]
    rate, wide = ("log", "symlog") if first["logy"] else ("linear", "linear")
    if panel == "actual":
        x = _Side.of(_OBSERVED, wide, cells["x"], first["x_step"], 2)
        y = _Side.of(_PREDICTED, rate, cells["y"], first["y_step"], 1)
        along = y.axis.at(np.linspace(0, 1, 40 if first["logy"] else 2))
        along = np.unique(np.clip(along, *x.limits()))
        along = along[(along >= y.axis.low) & (along <= y.axis.high)]
        line = guide(_LINES[panel], _symlog(along) if first["logy"] else along, along)
    else:
        x = _Side.of(_PREDICTED, rate, cells["x"], first["x_step"], 2)
        y = _Side.of(_RESIDUAL, wide, cells["y"], first["y_step"], 1, zero=True)
        line = guide(_LINES[panel], [x.axis.low, x.axis.high], [0, 0])
    # A cell is written as its distance along the grid from the one before: a digit or two.
    across = int(x.places.max()) + 1
    rows = cells.assign(place=y.places * across + x.places).sort_values("place")
    rows = rows.assign(
        skip=np.diff(rows["place"], prepend=0),
        exposure=[float(f"{value:.3g}") for value in rows["exposure"]],
    )
    data = inline(rows[["skip", "rows", "exposure"]], compact=True)
    data["transform"] = [
        {"window": [{"op": "sum", "field": "skip", "as": "place"}]},
        *x.transforms(f"(datum.place % {across})", "x"),
        *y.transforms(f"floor(datum.place / {across})", "y"),
    ]

    field = "exposure" if first["weighted"] else "rows"
    low, high = float(rows[field].min()), float(rows[field].max())
    bar = number_axis("", [low, high * 1.001], log=log_color, count=4, snap=False)
    color = {
        "field": field,
        "type": "quantitative",
        "scale": scale | {"type": "log" if log_color else "linear", "domain": [bar.low, bar.high]},
        "legend": LEGEND
        | {
            "title": field.capitalize(),
            "values": [float(tick) for tick in bar.ticks] or [low],
            "format": ",.6~r",
            "labelFontSize": 11,
            "gradientLength": _SIDE - 24,
            "gradientThickness": 10,
            "offset": 10,
        },
    }
    tips = {
        "x_value": (x.title, ",.4~r"),
        "y_value": (y.title, ",.4~r"),
        "rows": ("Rows", ",d"),
        "exposure": ("Exposure", ",.3~r"),
    }
    # Pointy-top and in pixels (at size 4), a hair too large so that no seam shows.
    w, h = round(x.pixels / 2 + 0.15, 2), round(y.pixels / 3 + 0.08, 2)
    hexagon = f"M0,{-2 * h}L{w},{-h}V{h}L0,{2 * h}L{-w},{h}V{-h}Z"
    cell = mark(
        "point", {"color": color} | tooltip(tips), shape=hexagon, size=4, filled=True, opacity=1
    )
    view = plot([cell, line], x.axis, y.axis, _SIDE, _SIDE, data=data)
    return with_legend(view, [_LINES[panel]], "top")


@dataclass(frozen=True)
class _Side:
    """One direction of a panel's grid. Vega's symlog is another curve, so ours is drawn linear."""

    title: str
    kind: str
    axis: Axis
    origin: float
    unit: float
    places: pd.Series
    pixels: float

    @classmethod
    def of(
        cls, title: str, kind: str, centres: pd.Series, step: float, split: int, zero: bool = False
    ) -> "_Side":
        """Places count in `split`ths of a step: odd rows are shifted by half of one."""
        space = (
            np.log(centres) if kind == "log" else _symlog(centres) if kind == "symlog" else centres
        )
        origin, unit = float(space.min()), float(step) / split
        low, high = (min(origin, 0), max(space.max(), 0)) if zero else (origin, space.max())
        margin = max(step, (_FEWEST_STEPS * step - (high - low)) / 2)
        ends = np.array([low - margin, high + margin])
        log = kind == "log"
        axis = number_axis(title, np.exp(ends) if log else ends, log=log, count=5, snap=False)
        axis = _with_symlog_ticks(axis) if kind == "symlog" else axis
        places = ((space - origin) / unit).round().astype(int)
        return cls(title, kind, axis, origin, unit, places, _SIDE * step / float(np.ptp(ends)))

    def limits(self) -> tuple[float, float]:
        """The ends of the axis in the data's units."""
        low, high = self.axis.low, self.axis.high
        return (_from_symlog(low), _from_symlog(high)) if self.kind == "symlog" else (low, high)

    def transforms(self, place: str, field: str) -> list[Spec]:
        """Vega's steps from a cell's place to its position, and to its value for the tooltip."""
        position, at = f"{self.origin!r} + {place} * {self.unit!r}", f"datum.{field}"
        value = f"abs({at}) <= 1 ? 2 * {at} : ({at} < 0 ? -2 : 2) * exp(abs({at}) - 1)"
        return [
            {"calculate": f"exp({position})" if self.kind == "log" else position, "as": field},
            {"calculate": value if self.kind == "symlog" else at, "as": f"{field}_value"},
        ]


def _from_symlog(position: float) -> float:
    size = abs(position)
    return math.copysign(2 * (size if size <= 1 else math.exp(size - 1)), position)


def _symlog(residual: Any) -> Any:
    """Linear within 2 of zero and logarithmic beyond: the space in which the cells were cut."""
    size = np.abs(residual) / 2
    return np.sign(residual) * np.where(size <= 1, size, 1 + np.log(np.maximum(size, 1)))


def _with_symlog_ticks(axis: Axis) -> Axis:
    values, spacing = [0.0], (axis.high - axis.low) / 11
    for power in range(-1, 16):
        if _symlog(10.0**power) - _symlog(values[-1]) >= spacing:
            values.append(10.0**power)
    both = [
        v for v in sorted({*values, *(-v for v in values)}) if axis.low <= _symlog(v) <= axis.high
    ]
    ticks = [float(_symlog(value)) for value in both]
    title = f"{axis.title} (symlog scale)"
    return replace(axis, title=title, ticks=ticks, labels=[short(value) for value in both])
