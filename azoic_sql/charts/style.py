"""The house look: colours, dashes, markers and type."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import altair as alt

Colors = Mapping[str, str] | None

# Okabe and Ito's palette without its yellow, which a line on white cannot carry.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, GREY, FAINT, BAR = "#222222", "#666666", "#999999", "#DADDE1"

DOTTED, DASHED, DASH_DOT = (2, 3), (6, 4), (8, 3, 2, 3)
_DASHES = (DASHED, DOTTED, (12, 4), DASH_DOT, (3, 6))
_SHAPES = ("square", "diamond", "triangle-up", "cross", "triangle-right")

# Our charts carry these inline, because Altair cannot combine charts that have a `config`.
AXIS = {
    "domainColor": FAINT,
    "tickColor": FAINT,
    "gridColor": "#ECECEC",
    "labelColor": "#444444",
    "labelFontSize": 11,
    "labelPadding": 4,
    "titleColor": INK,
    "titleFontSize": 12,
    "titleFontWeight": "normal",
    "titlePadding": 10,
}
LEGEND = {
    "labelColor": INK,
    "labelFontSize": 12,
    "titleColor": INK,
    "titleFontSize": 12,
    "titleFontWeight": "normal",
}
TITLE = {
    "anchor": "start",
    "color": INK,
    "fontSize": 15,
    "offset": 12,
    "subtitleColor": GREY,
    "subtitleFontSize": 11,
    "subtitlePadding": 6,
}


@dataclass(frozen=True)
class Look:
    """How one thing is drawn and named. `dash` is () for a solid line and None for no line."""

    label: str
    color: str
    dash: tuple[int, ...] | None = ()
    shape: str | None = None


OBSERVED = Look("Observed", GREY, (), "circle")


def model_colors(names: Iterable[str]) -> dict[str, str]:
    """An Okabe-Ito colour for each name, whatever the order given.

    Pass the result as `colors=` to keep a model's colour across charts that show different
    sets of models. Past seven names the colours repeat, and charts vary dashes and markers.

    >>> import azoic_sql as az
    >>> az.model_colors(["glm", "gbm"])
    {'gbm': '#0072B2', 'glm': '#D55E00'}
    """
    ordered = sorted({names} if isinstance(names, str) else set(names), key=str)
    return {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(ordered)}


def model_looks(names: Iterable[str], colors: Colors, *, curve: bool = False) -> dict[str, Look]:
    """Each model's look, in the order given. Models that share a colour differ in the rest."""
    names = list(dict.fromkeys(names))
    chosen = {name: colors[name] for name in names if colors and name in colors}
    free = [color for color in PALETTE if color not in chosen.values()] or PALETTE
    for i, name in enumerate(sorted(set(names) - set(chosen))):
        chosen[name] = free[i % len(free)]
    looks = {}
    for name in names:
        turn = sum(chosen[other] == chosen[name] for other in names if other < name)
        dashes = ((), *_DASHES) if curve else _DASHES
        label = f"{name} (model)" if name == OBSERVED.label else name
        shape = None if curve else _SHAPES[turn % len(_SHAPES)]
        looks[name] = Look(label, chosen[name], dashes[turn % len(dashes)], shape)
    return looks


def _theme() -> Any:
    return {
        "config": {
            "background": "white",
            "view": {"stroke": None, "continuousWidth": 560, "continuousHeight": 300},
            "axis": AXIS,
            "axisX": {"grid": False},
            "legend": LEGEND,
            "title": TITLE,
            "mark": {"color": PALETTE[0]},
            "range": {"category": list(PALETTE), "heatmap": {"scheme": "cividis"}},
        }
    }


@contextmanager
def azoic_style() -> Iterator[None]:
    """Give your own Altair charts the house theme while the block runs.

    Altair applies a theme when a chart is shown or saved, so do that inside the block.

    >>> import altair as alt, azoic_sql as az
    >>> with az.azoic_style():
    ...     spec = alt.Chart().mark_point().to_dict()
    >>> spec["config"]["range"]["category"][0]
    '#0072B2'
    """
    alt.theme.register("azoic", enable=False)(_theme)
    with alt.theme.enable(cast(Any, "azoic")):
        yield
