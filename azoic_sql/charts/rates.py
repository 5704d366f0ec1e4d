"""Draw observed and predicted rates along an axis of segments, with their exposure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from azoic_sql.charts import lines
from azoic_sql.charts.axes import Axis, number_axis, position_axis
from azoic_sql.charts.spec import FIGURE, Chart, Grid, chart, guide, stack
from azoic_sql.charts.style import DOTTED, FAINT, OBSERVED, Look
from azoic_sql.charts.tables import parts
from azoic_sql.errors import UsageError
from azoic_sql.names import MISSING

INTERVAL = ("o_p_lower", "o_p_upper")
_OTHER = r"Other \([\d,]+ levels\)"
_MOST_OVERLAID = 3  # models with bins of their own; more would be a tangle of observed lines

# Gives one facet's rows their `x` and `apart`, and makes their axis for a plot of some width.
Placement = Callable[[pd.DataFrame, int], tuple[pd.DataFrame, Axis]]


def by_position(title: str, ordered: bool, key: str = "label") -> Placement:
    def place(rows: pd.DataFrame, width: int) -> tuple[pd.DataFrame, Axis]:
        levels = rows.drop_duplicates(key)
        position = {value: i for i, value in enumerate(levels[key])}
        apart = rows["label"].str.fullmatch(rf"{MISSING}( \(null\))?|{_OTHER}")
        placed = rows.assign(x=rows[key].map(position).astype(float), apart=apart.astype(int))
        return placed, position_axis(title, levels["label"].tolist(), width, ordered=ordered)

    return place


def by_centre(title: str, centres: pd.Series) -> Placement:
    def place(rows: pd.DataFrame, width: int) -> tuple[pd.DataFrame, Axis]:
        low, high, levels = centres.min(), centres.max(), centres.nunique()
        margin = (high - low) * max(0.03, 0.5 / levels) or 1
        axis = number_axis(title, [low - margin, high + margin], count=width // 60, snap=False)
        if (centres % 1 == 0).all():  # counts and years: no halves, and no comma in 2024
            ticks = [tick for tick in axis.ticks if tick % 1 == 0]
            form = ".0f" if high < 10_000 else ",.0f"
            axis = replace(axis, ticks=ticks, labels=[format(tick, form) for tick in ticks])
        return rows.assign(x=rows["level_center"], apart=0), axis

    return place


def draw_rates(
    rows: pd.DataFrame,
    looks: Mapping[str, Look],
    place: Placement,
    exposure: str,
    title: str,
    *,
    logy: bool,
    split: bool | None = None,
    percent: bool = False,
    from_zero: bool = True,
    note: str = "",
) -> Chart:
    """The chart of rows with `facet`, `model`, `label`, `exposure`, `observed` and `predicted`."""
    if exposure not in ("panel", "background", "none"):
        raise UsageError(f"exposure must be 'panel', 'background' or 'none', not {exposure!r}.")
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, "o_p_ratio", *INTERVAL, "overall"])))
    own_bins = any(not _same_segments(facet) for _, facet in parts(rows, "facet"))
    if len(looks) > 1 and (own_bins and len(looks) > _MOST_OVERLAID if split is None else split):
        rows["facet"] = (rows["facet"] + ", ").where(rows["facet"] != "", "") + rows["model"]
        own_bins = False
    total = rows.groupby(["facet", "model"])["exposure"].transform("sum")
    rows["share"] = (rows["exposure"] / total).fillna(0)

    grid = Grid.of(rows["facet"].nunique())
    placed = {name: place(facet, grid.width) for name, facet in parts(rows, "facet")}
    drawn = {name: _points(facet, looks, own_bins) for name, (facet, _) in placed.items()}
    points = pd.concat([points for points, _, _ in drawn.values()], ignore_index=True)
    rate = rows.attrs.get("rate_name", "Pure premium")
    percent = percent or rate == "Event rate"
    include = [0] if from_zero else []
    y = lines.value_axis(rate, points, include=include, log=logy, percent=percent)
    bar_look = lines.exposure_look(rows)
    other = rows["label"].str.fullmatch(_OTHER) & bool(note)
    if rows["share"][other].max() > 2 * rows["share"][~other].max():
        note += f" Its bar, at {rows['share'][other].max():.0%}, is cut short."
        share = lines.share_axis(bar_look.label, rows["share"][~other] * 1.15)
    else:
        share = lines.share_axis(bar_look.label, rows["share"])
    tips = {
        "series": ("Series", ""),
        "label": ("Segment", ""),
        "value": (rate, ".1%" if percent else FIGURE),
        "exposure": (rows.attrs.get("weight_name", "Exposure"), FIGURE),
    } | ({"o_p": ("Observed / predicted", "")} if rows["o_p_ratio"].notna().any() else {})
    overall = Look("Overall", FAINT, DOTTED)

    views, compact = {}, len(points) > 150
    for name, (facet_points, series, bars) in drawn.items():
        facet, x = placed[name]
        level = facet["overall"].iloc[0]
        behind = [guide(overall, [x.low, x.high], [level, level])] if level > 0 else []
        if exposure == "background":
            behind = [*lines.exposure_background(bars, x, y, share, compact), *behind]
        below = exposure == "panel"
        top = lines.line_plot(
            facet_points,
            series,
            (x, y),
            (grid.width, grid.height),
            tips,
            behind=behind,
            x_labelled=not below,
            compact=compact,
        )
        panel = [lines.exposure_panel(bars, x, share, grid.width, compact)] if below else []
        views[name] = stack([top, *panel])

    keys = [
        OBSERVED,
        *looks.values(),
        *(look for _, series, _ in drawn.values() for look in series),
        *([lines.interval_look(rows)] if points["lower"].notna().any() else []),
        *([overall] if (rows["overall"] > 0).any() else []),
        *([bar_look] if exposure != "none" else []),
        *lines.off_scale_looks(points["value"], y),
    ]
    return chart(views, grid, title, keys, [note])


def _same_segments(facet: pd.DataFrame) -> bool:
    """Whether every model has the same segments, and so the same observed line."""
    first, *rest = (m[["exposure", "observed"]].to_numpy() for _, m in parts(facet, "model"))
    return all(
        other.shape == first.shape and np.allclose(other, first, 1e-9, 0, equal_nan=True)
        for other in rest
    )


def _points(
    facet: pd.DataFrame, looks: Mapping[str, Look], own_bins: bool
) -> tuple[pd.DataFrame, Sequence[Look], pd.DataFrame]:
    """One facet's markers, the looks of their series, and its exposure bars."""
    models = list(parts(facet, "model"))
    observed, predicted, series = [], [], []
    for i, (name, rows) in enumerate(models):
        look = looks[name]
        if own_bins:  # side by side, so that intervals and bars do not hide each other
            rows = rows.assign(x=rows["x"] + (i - (len(models) - 1) / 2) * 0.4 / len(models))
        if own_bins or i == 0:
            seen = Look(f"Observed in {name} bins", look.color, None, "circle")
            series.append(seen if own_bins else OBSERVED)
            # The interval of observed over predicted, put back on the scale of the rate.
            lower, upper = (rows[end] * rows["predicted"] for end in INTERVAL)
            observed.append(
                rows.assign(
                    series=series[-1].label,
                    value=rows["observed"],
                    lower=lower,
                    upper=upper,
                    o_p=ratio_texts(rows) if own_bins or len(models) == 1 else "see each model",
                )
            )
        series.append(look)
        predicted.append(
            rows.assign(series=look.label, value=rows["predicted"], o_p=ratio_texts(rows))
        )
    return pd.concat([*observed, *predicted], ignore_index=True), series, pd.concat(observed)


def ratio_texts(rows: pd.DataFrame) -> list[str]:
    """Observed over predicted with its interval, for a tooltip."""
    return [
        "n/a"
        if np.isnan(ratio)
        else f"{ratio:.3f}" + (f" ({low:.2f} to {up:.2f})" if up > 0 else "")
        for ratio, low, up in rows[["o_p_ratio", *INTERVAL]].to_numpy()
    ]
