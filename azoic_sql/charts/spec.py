"""The parts of a Vega-Lite spec as plain dicts, and their assembly into an Altair chart.

Plain dicts, because Altair validates each of its own objects as it is made, which is slow.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from azoic_sql.charts.axes import Axis, clipped
from azoic_sql.charts.legend import legend
from azoic_sql.charts.style import INK, TITLE, Look

Spec = dict[str, Any]
Chart = alt.LayerChart | alt.VConcatChart | alt.HConcatChart | alt.ConcatChart

FIGURE = ",.5~r"
_STYLE_CHANNELS = ("color", "stroke", "shape", "strokeDash", "size")
# Vega-Lite would otherwise merge these scales with those of any chart that ours is joined to.
_OWN_SCALES = {"scale": dict.fromkeys(_STYLE_CHANNELS, "independent")}
_CONCATS = {"vconcat": alt.VConcatChart, "hconcat": alt.HConcatChart, "concat": alt.ConcatChart}


@dataclass(frozen=True)
class Grid:
    """The size of one facet's plot, and how many facets stand in a row."""

    width: int
    height: int
    columns: int

    @classmethod
    def of(cls, facets: int, *, square: bool = False) -> "Grid":
        if facets == 1:
            return cls(400, 400, 1) if square else cls(620, 300, 1)
        if facets in (2, 4):
            return cls(300, 300, 2) if square else cls(340, 230, 2)
        return cls(240, 240, 3) if square else cls(250, 190, 3)


def inline(rows: pd.DataFrame, *, compact: bool = False) -> Spec:
    """Inline data. Larger tables go as CSV text and to six digits, a fifth of the size."""
    if not compact and len(rows) <= 100:
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        return {"data": {"values": records}}
    transform = []
    if "series" in rows:
        codes, names = pd.factorize(rows["series"])
        rows = rows.drop(columns="series").assign(s=codes)
        transform.append({"calculate": f"{json.dumps(list(names))}[datum.s]", "as": "series"})
    numbers = rows.select_dtypes("number")
    rounded = {name: _rounded(rows[name]) for name in rows.select_dtypes("float")}
    text = rows.assign(**rounded).to_csv(index=False, lineterminator="\n")
    form = {"type": "csv", "parse": dict.fromkeys(numbers, "number")}
    return {"data": {"values": text, "format": form}, "transform": transform}


def _rounded(column: pd.Series) -> list[str]:
    # Values that crowd far from zero need more digits to stay apart.
    spread = column.max() - column.min()
    digits = 6 + (max(0, int(np.log10(column.abs().max() / spread))) if spread > 0 else 3)
    return ["" if math.isnan(value) else f"{value:.{digits}g}" for value in column.tolist()]


def mark(kind: str, encoding: Spec | None = None, where: str = "", **properties: Any) -> Spec:
    """One layer, of the rows for which the Vega expression `where` holds."""
    layer: Spec = {"mark": {"type": kind, **properties}, "encoding": encoding or {}}
    return layer | ({"transform": [{"filter": where}]} if where else {})


def styled(looks: Sequence[Look], *channels: str) -> Spec:
    """Channels that give each `series` its look."""
    ranges = {
        "color": [look.color for look in looks],
        "strokeDash": [list(look.dash or (1, 0)) for look in looks],
        "shape": [look.shape or "circle" for look in looks],
    }
    domain = [look.label for look in looks]
    series = {"field": "series", "type": "nominal", "legend": None}
    return {c: series | {"scale": {"domain": domain, "range": ranges[c]}} for c in channels}


def tooltip(fields: Mapping[str, tuple[str, str]]) -> Spec:
    """A tooltip channel from {field: (title, number format or "" for text)}."""
    return {
        "tooltip": [
            {"field": field, "title": title}
            | ({"type": "quantitative", "format": form} if form else {"type": "nominal"})
            for field, (title, form) in fields.items()
        ]
    }


def guide(look: Look, x: ArrayLike, y: ArrayLike) -> Spec:
    """A thin reference line through the given points."""
    line = mark("line", color=look.color, strokeDash=list(look.dash or ()), strokeWidth=1.2)
    return inline(pd.DataFrame({"x": x, "y": y})) | line


def plot(
    layers: Sequence[Spec],
    x: Axis,
    y: Axis,
    width: int,
    height: int,
    *,
    data: Spec | None = None,
    x_grid: bool = False,
    x_labelled: bool = True,
) -> Spec:
    """Layers in one frame. They take their position from the fields `x` and `y` by default."""
    encoding = {
        "x": x.encoding("x", grid=x_grid, labelled=x_labelled),
        "y": y.encoding("y", grid=True),
    }
    encoding["y"]["axis"]["minExtent"] = 36  # lines up the titles of stacked panels
    return {
        # The inner layer keeps our data and channels from any layer that the user adds.
        "layer": [(data or {}) | {"encoding": encoding, "layer": list(layers)}],
        "resolve": _OWN_SCALES,
        "width": width,
        "height": height,
        "view": {"stroke": None},
    }


def with_legend(view: Spec, looks: Sequence[Look], orient: str, width: int | None = None) -> Spec:
    """A frame, or the top frame of a stack, with a legend."""
    if "vconcat" in view:
        top, *rest = view["vconcat"]
        return view | {"vconcat": [with_legend(top, looks, orient, width), *rest]}
    return view | {"layer": [*view["layer"], legend(looks, orient, width)]}


def stack(views: Sequence[Spec]) -> Spec:
    """Frames one above the other."""
    return views[0] if len(views) == 1 else {"vconcat": list(views), "spacing": 12}


def chart(
    facets: Mapping[str, Spec],
    grid: Grid,
    title: str,
    looks: Sequence[Look] = (),
    notes: Sequence[str] = (),
) -> Chart:
    """The facets under one title and, if `looks` are given, one legend."""
    if len(facets) == 1:
        ((name, view),) = facets.items()
        view = with_legend(view, looks, "top", grid.width) if looks else view
        notes = [name, *notes]
    else:
        heading = TITLE | {"fontSize": 12, "offset": 8}
        views = [
            view | {"title": heading | {"text": clipped(name, grid.width // 6)}}
            for name, view in facets.items()
        ]
        view = {"concat": views, "columns": grid.columns, "spacing": 24}
        if looks:
            frame = {"width": 1, "height": 1, "view": {"stroke": None}}
            key = legend(looks, "top", grid.width * grid.columns) | frame
            view = {"vconcat": [key, view], "spacing": 4, "resolve": _OWN_SCALES}
    if notes := [note for note in notes if note]:
        small = {"fontSize": 11, "fontWeight": "normal", "color": INK, "text": notes}
        view = view | {"title": TITLE | ({"text": title, "subtitle": notes} if title else small)}
    elif title:
        view = view | {"title": TITLE | {"text": title}}
    return _to_altair(view)


def _to_altair(view: Spec) -> Any:
    if "encoding" in view:
        encoding = alt.SharedEncoding() if "layer" in view else alt.FacetedEncoding()
        for channel, definition in view["encoding"].items():
            encoding[channel] = definition  # unlike the constructor, this does not validate
        view = view | {"encoding": encoding}
    for key, kind in {"layer": alt.LayerChart, **_CONCATS}.items():
        if key in view:
            return kind(**view | {key: [_to_altair(child) for child in view[key]]})
    return alt.Chart(**view)
