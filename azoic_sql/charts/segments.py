"""Observed against predicted rates, segment by segment: lift, one-way, double lift, loss ratio."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from azoic_sql.charts import lines
from azoic_sql.charts.axes import Axis, number_axis, position_axis
from azoic_sql.charts.levels import levels_that_fit, pool_rates
from azoic_sql.charts.spec import FIGURE, Chart, Grid, chart, guide, stack
from azoic_sql.charts.style import DOTTED, FAINT, OBSERVED, Colors, Look, model_looks
from azoic_sql.charts.tables import (
    MISSING,
    are_dates,
    as_frame,
    labels,
    parts,
    read_result,
    short_edges,
)
from azoic_sql.errors import DataError, UsageError

Exposure = Literal["panel", "background", "none"]

RATES = (
    "exposure",
    "claim_amount",
    "predicted_claim_amount",
    "observed_pure_premium",
    "predicted_pure_premium",
    "o_p_ratio",
)
INTERVAL = ("o_p_lower", "o_p_upper")
_NAMES = {"observed_pure_premium": "observed", "predicted_pure_premium": "predicted"}
_OTHER = r"Other \([\d,]+ levels\)"
_MOST_OVERLAID = 3  # models with bins of their own; more would be a tangle of observed lines


def plot_lift(
    table: pd.DataFrame,
    exposure: Exposure = "background",
    *,
    logy: bool = False,
    split: bool | None = None,
    title: str = "Lift",
    colors: Colors = None,
) -> Chart:
    """Observed and predicted rate in each bin of a `calibration_table`.

    Each model has bins of its own, and so its own observed line. `split=True` gives each model
    a panel; by default that happens from four models on. `exposure` puts each bin's share of
    exposure behind the lines (`"background"`), below them (`"panel"`) or nowhere (`"none"`).

    >>> import azoic_sql as az
    >>> table = az.calibration_table("policies.parquet", "claim_amount", "gbm", "exposure")
    >>> az.save(az.plot_lift(table), "lift.png")
    """
    rows = read_result(table, "calibration_table", ("group", *RATES), INTERVAL)
    rows["label"] = labels(rows["group"])
    lines_of = rows.groupby(["facet", "model"], sort=False)
    # A table of bins cannot be told from one of the user's groups, except by what it shows.
    binned = "groups" not in rows.attrs and bool(
        (rows["label"] == lines_of.cumcount().astype(str)).all()
        and not (lines_of["predicted_pure_premium"].diff() < 0).any()
    )
    ordered = binned or pd.api.types.is_numeric_dtype(rows["group"])
    rows, note = pool_rates(rows, levels_that_fit(rows) if ordered else 40, ordered=ordered)
    x_title = "Bin, from lowest to highest prediction" if binned else "Segment"
    return _draw(
        rows.rename(columns=_NAMES),
        model_looks(rows["model"], colors),
        _positions(rows.attrs.get("groups") or x_title, ordered),
        exposure,
        title,
        logy=logy,
        split=split,
        note=note,
    )


def plot_one_way(
    table: pd.DataFrame,
    exposure: Exposure = "panel",
    *,
    logy: bool = False,
    feature: str | None = None,
    max_levels: int | None = 40,
    title: str | None = None,
    colors: Colors = None,
) -> Chart:
    """Observed and predicted rate at each level of a `one_way_table`.

    A numeric feature gets a numeric axis, or labelled positions when it has a missing level.
    Beyond `max_levels` categories the smallest are pooled as `Other`; `None` pools nothing.
    `feature` names the x axis, for a table that has been through a file.

    >>> import azoic_sql as az
    >>> table = az.one_way_table("policies.parquet", "region", "claim_amount", "gbm", "exposure")
    >>> az.save(az.plot_one_way(table), "region.png")
    """
    columns = ("level", "level_label", "level_center", *RATES)
    rows = read_result(table, "one_way_table", columns, INTERVAL)
    rows["label"] = labels(rows["level_label"])
    if rows["level_center"].notna().any():
        rows["label"] = short_edges(rows["label"].tolist())
    feature = feature or rows.attrs.get("feature")
    ordered = bool(rows["level_center"].notna().any()) or are_dates(rows["label"].tolist())
    if are_dates(rows["label"].tolist()):
        rows["label"] = rows["label"].str[:10]  # without midnight
    limit = max_levels and (
        max(max_levels, min(levels_that_fit(rows), 300)) if ordered else max_levels
    )
    rows, note = pool_rates(rows, limit, ordered=ordered)
    place = _positions(feature or "Level", ordered)
    if rows["level_center"].notna().all():
        place = _centres(feature or "Level", rows["level_center"])
    if title is None:
        title = f"One-way: {feature}" if feature else "One-way"
    looks = model_looks(rows["model"], colors)
    return _draw(rows.rename(columns=_NAMES), looks, place, exposure, title, logy=logy, note=note)


def plot_double_lift(
    table: pd.DataFrame,
    exposure: Exposure = "panel",
    *,
    logy: bool = False,
    title: str | None = None,
    colors: Colors = None,
) -> Chart:
    """Observed rate and both models' rates in each bin of a `double_lift_table`.

    The ticks give each bin's mean ratio of A to B. The better model is the one whose line stays
    nearer the observed line.

    >>> import azoic_sql as az
    >>> table = az.double_lift_table("policies.parquet", "claim_amount", "gbm", "glm", "exposure")
    >>> az.save(az.plot_double_lift(table), "double_lift.png")
    """
    suffix, observed = "_pure_premium", "observed_pure_premium"
    names = [str(name) for name in as_frame(table, "double_lift_table")]
    rates = [name for name in names if name.endswith(suffix) and name != observed][-2:]
    rows = read_result(
        table, "double_lift_table", ("group", "mean_ratio", "exposure", observed, *rates)
    )
    if len(rates) < 2:
        raise DataError(f"A double lift table has two models' columns that end in {suffix}.")
    a, b = models = labels(pd.Series([name.removesuffix(suffix) for name in rates]))
    looks = model_looks(models, colors)
    looks[b] = replace(looks[b], dash=DOTTED, shape="triangle-up")
    rows = rows.assign(label=_ratio_labels(rows["mean_ratio"]), observed=rows[observed])
    both = [rows.assign(model=m, predicted=rows[c]) for m, c in zip(models, rates, strict=True)]
    return _draw(
        pd.concat(both, ignore_index=True),
        looks,
        _positions(f"Mean ratio of {a} to {b}", True, key="group"),
        exposure,
        f"Double lift: {a} against {b}" if title is None else title,
        logy=logy,
        from_zero=False,  # the models differ by little, and that difference is the point
    )


def plot_loss_ratio(
    table: pd.DataFrame,
    exposure: Exposure = "background",
    *,
    logy: bool = False,
    title: str = "Loss ratio against today's premium",
    colors: Colors = None,
) -> Chart:
    """Observed and predicted loss ratio in each bin of a `loss_ratio_table`.

    The flat line is the overall loss ratio, which a model that adds nothing would leave in
    every bin. Several models get a panel each, because their bins differ.

    >>> import azoic_sql as az
    >>> table = az.loss_ratio_table(
    ...     "policies.parquet", "claim_amount", "gbm", "exposure", base="tariff"
    ... )
    >>> az.save(az.plot_loss_ratio(table), "loss_ratio.png")
    """
    columns = ("group", "mean_ratio", "exposure", "premium", "claim_amount", "loss_ratio")
    rows = read_result(table, "loss_ratio_table", (*columns, "predicted_loss_ratio"))
    totals = rows.groupby(["facet", "model"])[["claim_amount", "premium"]].transform("sum")
    rows = rows.assign(
        label=_ratio_labels(rows["mean_ratio"]),
        observed=rows["loss_ratio"],
        predicted=rows["predicted_loss_ratio"],
        overall=totals["claim_amount"] / totals["premium"].where(totals["premium"] > 0),
    )
    rows.attrs["rate_name"] = "Loss ratio"
    place = _positions("Mean ratio of prediction to base rate", True, key="group")
    looks = model_looks(rows["model"], colors)
    return _draw(rows, looks, place, exposure, title, logy=logy, split=True, percent=True)


# Gives one facet's rows their `x` and `apart`, and makes their axis for a plot of some width.
Placement = Callable[[pd.DataFrame, int], tuple[pd.DataFrame, Axis]]


def _positions(title: str, ordered: bool, key: str = "label") -> Placement:
    def place(rows: pd.DataFrame, width: int) -> tuple[pd.DataFrame, Axis]:
        levels = rows.drop_duplicates(key)
        position = {value: i for i, value in enumerate(levels[key])}
        apart = rows["label"].str.fullmatch(rf"{MISSING}( \(null\))?|{_OTHER}")
        placed = rows.assign(x=rows[key].map(position).astype(float), apart=apart.astype(int))
        return placed, position_axis(title, levels["label"].tolist(), width, ordered=ordered)

    return place


def _centres(title: str, centres: pd.Series) -> Placement:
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


def _ratio_labels(ratios: pd.Series) -> list[str]:
    """Ratios with as few decimals as tell them apart."""
    for decimals in (2, 3, 4):
        texts = [f"{r:,.{decimals}f}" if abs(r) < 1e4 else f"{r:.2g}" for r in ratios]
        if len(set(texts)) > 0.75 * ratios.nunique() or len(texts) > 30:
            break
    return [text.replace("nan", "n/a") for text in texts]


def _draw(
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
