"""One legend for everything drawn: each key shows its line, dashes and marker together."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from azoic_sql.charts.axes import clipped
from azoic_sql.charts.style import LEGEND, Look

_HALF = 13  # pixels from a key's centre to its end
# Outlines in pixels, all clockwise, so that a marker and its line fill as one shape.
_MARKERS = {
    "circle": "M-4,0A4,4,0,1,1,4,0A4,4,0,1,1,-4,0Z",
    "square": "M-3.5,-3.5h7v7h-7Z",
    "diamond": "M0,-5L5,0L0,5L-5,0Z",
    "triangle-up": "M0,-5L5,4H-5Z",
    "triangle-down": "M0,5L-5,-4H5Z",
    "triangle-right": "M5,0L-4,5V-5Z",
    "cross": "M-1.5,-5h3v10h-3ZM-5,-1.5h10v3h-10Z",
    "bar": "M-7,-6h14v12h-14Z",
    "whisker": "M-0.7,-7h1.4v14h-1.4Z",
}


def legend(looks: Sequence[Look], orient: str, width: int | None = None) -> dict[str, Any]:
    """A view without marks that shows the legend: one column, or rows that fit `width`.

    Vega cannot put a dashed line and a marker in one key, so each key is a single filled path.
    """
    keys = {clipped(look.label, 48): look for look in looks}
    if len(keys) < len(set(looks)):
        keys = {look.label: look for look in looks}
    names = list(keys)
    layout = LEGEND | {
        "title": None,
        "orient": orient,
        "direction": "vertical",
        "offset": 14 if orient == "right" else 8,
        "labelLimit": 0,
        "labelOffset": _HALF + 5,
        "rowPadding": 5,
        "columnPadding": 16,
        "symbolLimit": 0,
        "symbolSize": 4,  # makes a path's unit one pixel
        "symbolOffset": _HALF,
        "symbolOpacity": 1,
        "symbolStrokeWidth": 0,
    }
    if width:
        layout |= {"direction": "horizontal", "columns": _columns(names, width)}
    key = {"field": "key", "type": "nominal", "legend": layout}
    return {
        "data": {"values": []},
        "mark": {"type": "point", "filled": True},
        "encoding": {
            "color": key | {"scale": {"domain": names, "range": [k.color for k in keys.values()]}},
            "shape": key | {"scale": {"domain": names, "range": list(map(_path, keys.values()))}},
        },
    }


def _columns(names: Sequence[str], width: int) -> int:
    """The most columns that fit, evened out over the rows."""
    for rows in range(1, len(names)):
        columns = -(-len(names) // rows)
        if sum(max(map(len, names[i::columns])) * 5.8 + 44 for i in range(columns)) <= width + 30:
            return columns
    return 1


def _path(look: Look) -> str:
    path = _MARKERS[look.shape] if look.shape else ""
    if look.dash is None:
        return path
    start, pattern = -_HALF, cycle(look.dash or (2 * _HALF, 0))
    while start < _HALF:
        length = min(next(pattern), _HALF - start)
        path += f"M{start},-1h{length}v2h{-length}Z"
        start += length + next(pattern)
    return path
