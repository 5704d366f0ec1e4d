"""Axes with their range and ticks fixed here, so that panels and facets agree."""

import json
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from azoic_sql.charts.style import AXIS

_CHARACTER_WIDTH = 6.4  # pixels, a little generous for 11-pixel type
_LONGEST_LABEL = 26


@dataclass(frozen=True)
class Axis:
    """A range, its ticks and their labels."""

    title: str
    low: float
    high: float
    ticks: Sequence[float]
    labels: Sequence[str | list[str]]  # a list is several lines
    log: bool = False
    angle: int = 0

    def encoding(self, field: str, *, grid: bool, labelled: bool = True) -> dict[str, Any]:
        """The Vega-Lite position channel. The user's words appear as titles and labels only."""
        ticks = [float(tick) for tick in self.ticks]
        axis = AXIS | {"title": None, "values": ticks, "grid": grid, "labels": labelled}
        if labelled:
            lookup = f"{json.dumps(list(self.labels))}[indexof({json.dumps(ticks)}, datum.value)]"
            axis |= {
                "title": self.title,
                "labelExpr": lookup,
                "labelFlush": False,
                "labelOverlap": False,
            }
        if self.angle:
            axis |= {"labelAngle": self.angle, "labelAlign": "right", "labelBaseline": "middle"}
        scale = {"domain": [float(self.low), float(self.high)], "nice": False}
        scale |= {"type": "log"} if self.log else {"zero": False}
        return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}

    def at(self, fraction: Any) -> Any:
        """The value that lies this fraction of the way along the axis."""
        if self.log:
            return self.low * (self.high / self.low) ** fraction
        return self.low + (self.high - self.low) * fraction


def number_axis(
    title: str,
    values: Any,
    *,
    log: bool = False,
    percent: bool = False,
    count: int = 6,
    snap: bool = True,
) -> Axis:
    """An axis over the finite `values` with about `count` round ticks; `snap` ends it on ticks."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values) & ((values > 0) | (not log))]
    low, high = (values.min(), values.max()) if values.size else (float(log), 1.0)
    if log:
        return _log_axis(f"{title} (log scale)", low, high, count, snap)
    if high - low <= 1e-12 * abs(high):
        low, high = (low - abs(low) / 10, high + abs(high) / 10) if high else (0.0, 1.0)
    rough = (high - low) / count
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * m for m in (1, 2, 5, 10) if unit * m >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [float(f"{i * step:.14g}") for i in range(first, last + 1)]
    if snap:
        low, high = ticks[0], ticks[-1]
    ticks = [tick for tick in ticks if low <= tick <= high]
    decimals = max(0, -math.floor(math.log10(step * (100 if percent else 1)) + 1e-9))
    if percent:
        texts = [_with_minus(f"{tick:,.{decimals}%}") for tick in ticks]
    elif step >= 1e5 or decimals > 6:
        texts = [short(tick) for tick in ticks]
    else:
        texts = [_with_minus(f"{tick:,.{decimals}f}") for tick in ticks]
    return Axis(title, low, high, ticks, texts)


def _log_axis(title: str, low: float, high: float, count: int, snap: bool) -> Axis:
    if snap:
        low, high = low / 1.15, high * 1.15
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
        ticks = [float(f"{m}e{decade}") for decade in decades for m in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= count + 2:
            break
    ticks = ticks[:: math.ceil(len(ticks) / (count + 2)) or 1]
    return Axis(title, low, high, ticks, [short(tick) for tick in ticks], log=True)


def position_axis(title: str, labels: Sequence[str], width: int, *, ordered: bool) -> Axis:
    """Labelled positions 0, 1, 2, ... Crowded labels wrap, or else slant or skip."""
    fit = int((width / len(labels) - 4) / _CHARACTER_WIDTH)
    wrapped = [textwrap.wrap(text, max(fit, 1), break_long_words=False) for text in labels]
    if all(len(lines) <= 5 and all(len(line) <= fit for line in lines) for lines in wrapped):
        shown = [lines if len(lines) > 1 else "".join(lines) for lines in wrapped]
        return Axis(title, -0.5, len(labels) - 0.5, range(len(labels)), shown)
    texts = [clipped(text, _LONGEST_LABEL) for text in labels]
    room = width / len(texts)
    widths = [len(text) * _CHARACTER_WIDTH + 6 for text in texts]
    last = len(texts) - 1  # always labelled, since it may be Missing
    stride, end_stride, angle = 1, 1, 0
    if max(widths) > room:
        if ordered and max(widths[:last], default=0) < 36:
            stride = math.ceil(max(widths[:last], default=1) / room)
            end_stride = math.ceil((widths[last] + widths[last - 1]) / 2 / room)
        else:
            angle = -40 if room >= 19 or ordered else -90
            pitch = 11 if angle == -90 else 19 if room >= 19 else 36
            stride = end_stride = math.ceil(pitch / room)
    ticks = [*range(0, last - end_stride + 1, stride), last]
    return Axis(title, -0.5, last + 0.5, ticks, [texts[tick] for tick in ticks], angle=angle)


def clipped(text: str, length: int) -> str:
    """Long text without its middle: names that start alike usually differ at the end."""
    return text if len(text) <= length else f"{text[: length - 9]}…{text[-8:]}"


def short(value: float) -> str:
    """A round number in few characters: 0.05, 1,500, 250k, 2.5M."""
    for size, suffix in ((1e9, "bn"), (1e6, "M")):
        if size <= abs(value) < 1e13:
            return _with_minus(f"{value / size:,.6g}{suffix}")
    return _with_minus(f"{value / 1e3:g}k" if 1e5 <= abs(value) < 1e6 else f"{value:,.6g}")


def _with_minus(text: str) -> str:
    return f"\N{MINUS SIGN}{text[1:]}" if text.startswith("-") else text
