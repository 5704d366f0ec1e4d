"""Curves in the unit square: Lorenz, ROC, precision-recall and gains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from azoic_sql.charts.axes import number_axis
from azoic_sql.charts.spec import (
    Chart,
    Grid,
    Spec,
    chart,
    guide,
    inline,
    mark,
    plot,
    styled,
    tooltip,
    with_legend,
)
from azoic_sql.charts.style import DASH_DOT, FAINT, GREY, INK, Colors, Look, model_looks
from azoic_sql.charts.tables import parts, read_result
from azoic_sql.errors import DataError

_MAX_VERTICES = 7000  # in one chart, which keeps its spec under 300 KB
_ORACLE = "oracle"

# More layers for one facet, from its name, its vertices and its models' looks; and their keys.
Extras = Callable[[str, pd.DataFrame, Mapping[str, Look]], tuple[list[Spec], list[Look]]]


def plot_lorenz(
    curve: pd.DataFrame,
    show_shade: bool = False,
    *,
    title: str = "Lorenz curve",
    colors: Colors = None,
) -> Chart:
    """Each model's curve from `lorenz`, with its Gini in the legend.

    The further a curve sags below the diagonal, the better the model ranks. `show_shade` fills
    that gap, whose area is half the Gini.

    >>> import azoic_sql as az
    >>> curve = az.lorenz("policies.parquet", "claim_amount", ["glm", "gbm"], "exposure")
    >>> az.save(az.plot_lorenz(curve), "lorenz.png")
    """
    rows = read_result(curve, "lorenz", ("exposure_pct", "claims_pct", "gini"))
    rows = rows.assign(x=rows["exposure_pct"], y=rows["claims_pct"], figure=rows["gini"])
    looks = model_looks(rows["model"][rows["model"] != _ORACLE], colors, curve=True)
    looks[_ORACLE] = Look("Oracle", GREY, DASH_DOT)

    def shade(_: str, __: pd.DataFrame, shown: Mapping[str, Look]) -> tuple[list, list]:
        fill = {"y2": {"field": "x"}} | styled(list(shown.values()), "color")
        fill["y"] = {"field": "y", "stack": None}
        return [mark("area", fill, "!datum.oracle", opacity=0.12, order=False)], []

    if show_shade:
        rows["oracle"] = (rows["model"] == _ORACLE).astype(int)
    weight = "base premium" if rows.attrs.get("base") else "exposure"
    axes = (f"Share of {weight}, lowest predictions first", "Share of claims")
    return _draw(rows, looks, axes, "Gini", title, extras=shade if show_shade else None)


def plot_roc(
    curve: pd.DataFrame,
    operating_points: pd.DataFrame | None = None,
    *,
    title: str = "ROC curve",
    colors: Colors = None,
) -> Chart:
    """Each model's curve from `roc_points`, with its AUC in the legend.

    `operating_points` is a `threshold_table` of the same models and groups. Each of its rows
    becomes a point, labelled with its threshold.

    >>> import azoic_sql as az
    >>> curve = az.roc_points("policies.parquet", "has_claim", "p_gbm")
    >>> points = az.threshold_table("policies.parquet", "has_claim", "p_gbm", thresholds=[0.1])
    >>> az.save(az.plot_roc(curve, points), "roc.png")
    """
    rows = read_result(curve, "roc_points", ("threshold", "fpr", "tpr", "auc"))
    rows = rows.assign(x=rows["fpr"], y=rows["tpr"], figure=rows["auc"])
    looks = model_looks(rows["model"], colors, curve=True)
    extras = None
    if operating_points is not None:
        points = read_result(operating_points, "threshold_table", ("threshold", "tpr", "fpr"))
        if len(looks) == 1 and points["model"].nunique() == 1:
            points["model"] = next(iter(looks))
        if not all(set(points[key]) <= set(rows[key]) for key in ("facet", "model")):
            raise DataError(
                "The operating points have models or groups that the curve lacks. "
                "Give threshold_table the same y_pred and by as roc_points."
            )
        extras = _operating_points(points)
    axes = ("False positive rate", "True positive rate")
    return _draw(rows, looks, axes, "AUC", title, extras=extras)


def plot_pr(
    curve: pd.DataFrame, *, title: str = "Precision and recall", colors: Colors = None
) -> Chart:
    """Each model's curve from `pr_points`, with its average precision (AP) in the legend.

    The flat line is the event rate, which is the precision of a score without skill.

    >>> import azoic_sql as az
    >>> curve = az.pr_points("policies.parquet", "has_claim", ["p_glm", "p_gbm"])
    >>> az.save(az.plot_pr(curve), "pr.png")
    """
    rows = read_result(
        curve, "pr_points", ("threshold", "recall", "precision", "average_precision")
    )
    rows = rows.assign(x=rows["recall"], y=rows["precision"], figure=rows["average_precision"])
    rows = rows[rows["x"] != 0]  # before the first event, a step has no width
    # Steps, whose area is the average precision. The first one starts at no recall.
    first = rows.groupby(["facet", "model"], sort=False).head(1)
    rows = pd.concat([first.assign(x=first["x"] * 0), rows]).sort_index(kind="stable")
    looks = model_looks(rows["model"], colors, curve=True)
    return _draw(rows, looks, ("Recall", "Precision"), "AP", title, steps=True)


def plot_gains(
    table: pd.DataFrame, *, title: str = "Cumulative gains", colors: Colors = None
) -> Chart:
    """The share of events caught as more cases are flagged, from a `gains_table`.

    >>> import azoic_sql as az
    >>> table = az.gains_table("policies.parquet", "has_claim", ["p_glm", "p_gbm"])
    >>> az.save(az.plot_gains(table), "gains.png")
    """
    rows = read_result(table, "gains_table", ("group", "cumulative_share", "cumulative_capture"))
    rows = rows.assign(x=rows["cumulative_share"], y=rows["cumulative_capture"])
    first = rows.groupby(["facet", "model"], sort=False).head(1)
    rows = pd.concat([first.assign(x=0.0, y=first["y"] * 0), rows]).sort_index(kind="stable")
    axes = ("Share of cases, highest scores first", "Share of events")
    return _draw(rows, model_looks(rows["model"], colors), axes, "", title)


def _draw(
    rows: pd.DataFrame,
    looks: Mapping[str, Look],
    axes: tuple[str, str],
    figure: str,
    title: str,
    *,
    extras: Extras | None = None,
    steps: bool = False,
) -> Chart:
    """The chart of rows with `facet`, `model`, `x`, `y` and, if it is named, a `figure`."""
    facets = rows["facet"].nunique()
    grid = Grid.of(facets, square=True)
    x = number_axis(axes[0], [0, 1], percent=True, count=5)
    y = number_axis(axes[1], [0, rows["y"].max() if steps else 1], percent=True, count=5)
    budget = max(20, (_MAX_VERTICES - 130 * facets) // len(rows.groupby(["facet", "model"])))
    tips = {"series": ("Model", ""), "x": (axes[0], ".1%"), "y": (axes[1], ".1%")}
    tips |= {"threshold": ("Threshold", ".4~r")} if "threshold" in rows else {}
    views = {}
    for name, facet in parts(rows, "facet"):
        shown, curves = {}, []
        for model, curve in parts(facet, "model"):
            look = looks[model]
            if figure:
                value = curve["figure"].iloc[0]
                text = "undefined" if np.isnan(value) else f"{value:.3f}"
                look = replace(look, label=f"{look.label} ({figure} {text})")
            shown[model] = look
            curves.append(
                _thinned(curve.dropna(subset=["x", "y"]), budget).assign(series=look.label)
            )
        vertices = pd.concat(curves)[[*tips, *(["oracle"] if "oracle" in rows else [])]]
        series = list(shown.values())
        no_skill, ends = Look("No skill", FAINT), [0, 1]
        if steps:
            rate = facet["y"].iloc[-1]  # at the lowest threshold, every case is flagged
            ends = [rate, rate]
        more, more_keys = extras(name, vertices, shown) if extras else ([], [])
        marked = series[0].shape is not None
        layers = [
            guide(no_skill, [0, 1], ends),
            # In the order of the rows: sorting by x would scramble the vertical stretches.
            mark(
                "line",
                styled(series, "color", "strokeDash"),
                order=False,
                strokeWidth=2 if len(series) < 5 else 1.5,
                interpolate="step-before" if steps else "linear",
            ),
            mark(
                "point",
                styled(series, "color", *(["shape"] if marked else [])) | tooltip(tips),
                filled=True,
                size=40 if facets == 1 else 24,
                opacity=int(marked),
            ),
            *more,
        ]
        data = inline(vertices, compact=len(rows) > 150)
        view = plot(layers, x, y, grid.width, grid.height, data=data, x_grid=True)
        keys = [*series, no_skill, *more_keys]
        views[name] = with_legend(view, keys, "right" if facets == 1 else "bottom")
    return chart(views, grid, title)


def _thinned(curve: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most `most` of the vertices, evenly spaced along the curve, with both ends."""
    if len(curve) <= most:
        return curve
    walked = curve[["x", "y"]].diff().abs().sum(axis=1).cumsum().to_numpy()
    after = np.searchsorted(walked, np.linspace(0, walked[-1], most // 2)[1:-1])
    # The vertex before each too, so that a long straight stretch keeps both of its ends.
    return curve.iloc[np.unique([0, *np.maximum(after - 1, 0), *after, len(curve) - 1])]


def _operating_points(points: pd.DataFrame) -> Extras:
    def layers(name: str, _: pd.DataFrame, shown: Mapping[str, Look]) -> tuple[list, list]:
        rows = points[points["facet"] == name].dropna(subset=["fpr", "tpr"])
        rows = pd.DataFrame(
            {
                "series": [shown[model].label for model in rows["model"]],
                "x": rows["fpr"],
                "y": rows["tpr"],
                "text": [f"{threshold:.4g}" for threshold in rows["threshold"]],
            }
        )
        # Above and left of the curve there is room, except along the frame's edges.
        rows["left"] = ((rows["x"] > 0.03 * rows["text"].str.len() - 0.04) & (rows["y"] < 0.9)) * 1
        rows["label_y"] = rows["y"]
        for left, side in rows.groupby("left"):
            heights = _apart(side["x"].tolist(), side["y"].tolist(), 1 if left else -1)
            rows.loc[side.index, "label_y"] = heights
        color = styled(list(shown.values()), "color")
        tips = {
            "series": ("Model", ""),
            "text": ("Threshold", ""),
            "x": ("False positive rate", ".1%"),
            "y": ("True positive rate", ".1%"),
        }
        words = color | {"y": {"field": "label_y"}, "text": {"field": "text", "type": "nominal"}}
        dot = {"filled": True, "size": 70, "opacity": 1, "stroke": "white", "strokeWidth": 1}
        both = [
            mark("point", color | tooltip(tips), "", **dot),
            mark("text", words, "datum.left", align="right", dx=-6, dy=-7, fontSize=11),
            mark("text", words, "!datum.left", align="left", dx=8, dy=9, fontSize=11),
        ]
        return [inline(rows) | {"layer": both}], [Look("Threshold", INK, None, "circle")]

    return layers


def _apart(x: Sequence[float], y: Sequence[float], direction: int) -> list[float]:
    """Heights for labels, each moved up (1) or down (-1) until it clears those before it."""
    heights: dict[int, float] = {}
    for i in np.argsort(np.multiply(y, direction)):
        near = [height + 0.032 for j, height in heights.items() if abs(x[j] - x[i]) < 0.1]
        heights[i] = max([y[i] * direction, *near])
    return [heights[i] * direction for i in range(len(y))]
