"""Lines with markers over segments, with their intervals and exposure.

`points` has a row per marker: `series`, `label`, `x`, `value`, `lower`, `upper` and whatever the
tooltip shows. `bars` has a row per bar: `label`, `x`, `exposure`, `share`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from azoic_sql.charts.axes import Axis, number_axis, short
from azoic_sql.charts.spec import FIGURE, Spec, inline, mark, plot, styled, tooltip
from azoic_sql.charts.style import AXIS, BAR, FAINT, GREY, INK, Look

_BACKGROUND_HEIGHT = 0.3  # of the plot


def interval_look(table: pd.DataFrame) -> Look:
    """The legend's key for whiskers, with the level if the table recalls it."""
    level = table.attrs.get("confidence")
    name = f"{level * 100:g}% interval" if level else "Confidence interval"
    return Look(name, FAINT, None, "whisker")


def exposure_look(table: pd.DataFrame) -> Look:
    """The legend's key for exposure bars."""
    name = table.attrs.get("weight_name")
    return Look(f"Share of {name.lower()}" if name else "Exposure share", BAR, None, "bar")


def value_axis(
    title: str,
    points: pd.DataFrame,
    *,
    include: Sequence[float] = (0,),
    log: bool = False,
    percent: bool = False,
    count: int = 6,
) -> Axis:
    """An axis for `points` that one large claim in a tiny segment cannot flatten.

    Where the top 2% of exposure would squeeze the rest into a third of the plot, it is left
    off the scale. Intervals may stretch the axis by half, and are cut beyond that.
    """
    known = points.dropna(subset="value").sort_values("value")
    values = known["value"]
    if not log and "exposure" in known and len(known):
        bulk = values[known["exposure"].cumsum() >= 0.98 * known["exposure"].sum()].min()
        if values.max() > 3 * bulk > 0:
            values = values[values <= 2 * bulk]
    shown = np.array([*values, *include], dtype=float)
    ends = points[["lower", "upper"]].to_numpy().ravel()
    if not log:
        ends = np.minimum(ends, 1.5 * shown.max(initial=0) or np.inf) if 0 in include else ends
    axis = number_axis(title, [*shown, *ends], log=log, percent=percent, count=count)
    if log and (points["value"] <= 0).any():
        return replace(axis, low=axis.at(-0.08))  # room for the markers of zeros
    return axis


def off_scale_looks(values: pd.Series, axis: Axis) -> list[Look]:
    """The legend's keys for markers that stand at the edge for values beyond it."""
    looks = []
    if (values > axis.high + abs(axis.high) * 1e-6).any():
        top = short(float(f"{values.max():.3g}"))
        looks.append(Look(f"Off the scale, up to {top}", INK, None, "triangle-up"))
    if axis.log and (values <= 0).any():
        looks.append(Look("Zero or less, off the log scale", INK, None, "triangle-down"))
    return looks


def on_axis(points: pd.DataFrame, axis: Axis) -> pd.DataFrame:
    """`points` with drawing positions `y`, `y0`, `y1`, and `off`: 1 above the axis, -1 below."""
    value = points["value"]
    placed = points.assign(y=value.clip(axis.low, axis.high))
    if points["lower"].notna().any():
        placed["y0"] = points["lower"].clip(axis.low, axis.high)
        placed["y1"] = points["upper"].clip(axis.low, axis.high)
    if off_scale_looks(value, axis):
        placed["off"] = (value > axis.high).astype(int) - (value < axis.low).astype(int)
    return placed.drop(columns=["lower", "upper"])


def whiskers(points: pd.DataFrame, looks: Sequence[Look]) -> list[Spec]:
    """The layer of intervals, if there are any."""
    if "y0" not in points:
        return []
    ends = {"y": {"field": "y0"}, "y2": {"field": "y1"}} | styled(looks, "color")
    return [mark("rule", ends, "isValid(datum.y0)", strokeWidth=1.4, opacity=0.5)]


def edge_markers(points: pd.DataFrame, tips: Spec) -> list[Spec]:
    """The layers of triangles that stand in for values beyond the axis."""
    solid = {"filled": True, "color": INK, "size": 70, "opacity": 1}
    return [
        mark("point", tips, f"datum.off == {side}", shape=shape, **solid)
        for side, shape in ((1, "triangle-up"), (-1, "triangle-down"))
        if "off" in points and (points["off"] == side).any()
    ]


def line_plot(
    points: pd.DataFrame,
    looks: Sequence[Look],
    axes: tuple[Axis, Axis],
    size: tuple[int, int],
    tips: Mapping[str, tuple[str, str]],
    *,
    behind: Sequence[Spec] = (),
    x_labelled: bool = True,
    compact: bool = False,
) -> Spec:
    """A frame with a line and markers per series. A look without a line gets a grey one.

    Rows with a true `apart`, such as the missing level, are not joined to the line.
    """
    x, y = axes
    placed = on_axis(points, y)
    placed = placed[[c for c in placed if c in {*tips, "x", "y", "y0", "y1", "off", "apart"}]]
    per_pixel = placed["x"].nunique() / size[0] / (1 if "apart" in placed else len(looks))
    if per_pixel < 0.12:  # a circle on top of a square leaves both in view
        placed = placed.iloc[::-1]
    lines = [replace(look, color=GREY) if look.dash is None else look for look in looks]
    hover = tooltip(tips)
    layers = [
        *behind,
        *whiskers(placed, looks),
        # A mark's colour scale is shared within the frame, so the lines use the stroke channel.
        mark(
            "line",
            {"stroke": styled(lines, "color")["color"]} | styled(lines, "strokeDash"),
            "!datum.apart",
            strokeWidth=1.8 if per_pixel < 0.12 else 1,
            opacity=1 if per_pixel < 0.2 else 0.55,
        ),
        mark(
            "point",
            styled(looks, "color", "shape") | hover,
            "!datum.off",
            filled=True,
            opacity=1,
            size=52 if per_pixel < 0.05 else 30 if per_pixel < 0.12 else 12,
        ),
        *edge_markers(placed, hover),
    ]
    return plot(layers, x, y, *size, data=inline(placed, compact=compact), x_labelled=x_labelled)


def share_axis(title: str, shares: pd.Series) -> Axis:
    """The short axis of exposure bars."""
    return number_axis(title, [0, shares.max() * 1.05], percent=True, count=3, snap=False)


def exposure_panel(bars: pd.DataFrame, x: Axis, share: Axis, width: int, compact: bool) -> Spec:
    """A low frame of exposure bars, which carries the x axis for the frames above it."""
    layer = _bars(bars.assign(y=bars["share"].clip(upper=share.high)), 0, x, compact, opacity=1)
    return plot([layer], x, share, width, 64)


def exposure_background(
    bars: pd.DataFrame, x: Axis, y: Axis, share: Axis, compact: bool
) -> list[Spec]:
    """Translucent bars at the foot of a frame, with their scale written down its right side.

    They use the frame's own y scale, so that a layer which the user adds lines up with the rates.
    """

    def height(shares: pd.Series) -> pd.Series:
        return y.at(shares.clip(upper=share.high) / share.high * _BACKGROUND_HEIGHT)

    def text(shares: Sequence[float], words: Sequence[object], **properties: object) -> Spec:
        rows = pd.DataFrame({"y": height(pd.Series(shares)), "text": words})
        channels = {"x": {"value": "width"}, "text": {"field": "text", "type": "nominal"}}
        return inline(rows) | mark("text", channels, "", **properties)

    label_color = AXIS["labelColor"]
    return [
        _bars(bars.assign(y=height(bars["share"])), y.low, x, compact, opacity=0.6),
        text(share.ticks, share.labels, align="left", dx=6, fontSize=11, color=label_color),
        text([share.high / 2], [share.title], angle=90, dy=-46, fontSize=12, color=INK),
    ]


def _bars(bars: pd.DataFrame, floor: float, x: Axis, compact: bool, opacity: float) -> Spec:
    span = x.high - x.low
    gaps = np.diff(np.unique(bars["x"]))
    half = np.clip(0.42 * gaps.min(initial=span), span / 1000, span / 14)
    tips = {"label": ("Segment", ""), "exposure": ("Total", FIGURE), "share": ("Share", ".1%")}
    channels = {
        "x": {"field": "x0"},
        "x2": {"field": "x1"},
        "y2": {"datum": float(floor)},
    } | tooltip(tips)
    rows = bars[[*tips, "y"]].assign(x0=bars["x"] - half, x1=bars["x"] + half)
    return inline(rows, compact=compact) | mark("rect", channels, color=BAR, opacity=opacity)
