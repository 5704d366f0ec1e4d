"""Observed against predicted rates, segment by segment: lift, one-way, double lift, loss ratio."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from azoic_sql.charts.levels import levels_that_fit, pool_rates
from azoic_sql.charts.rates import INTERVAL, by_centre, by_position, draw_rates
from azoic_sql.charts.spec import Chart
from azoic_sql.charts.style import DOTTED, Colors, model_looks
from azoic_sql.charts.tables import (
    are_dates,
    as_frame,
    labels,
    read_result,
    short_edges,
)
from azoic_sql.errors import DataError

Exposure = Literal["panel", "background", "none"]

RATES = (
    "exposure",
    "claim_amount",
    "predicted_claim_amount",
    "observed_pure_premium",
    "predicted_pure_premium",
    "o_p_ratio",
)
_NAMES = {"observed_pure_premium": "observed", "predicted_pure_premium": "predicted"}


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
    return draw_rates(
        rows.rename(columns=_NAMES),
        model_looks(rows["model"], colors),
        by_position(rows.attrs.get("groups") or x_title, ordered),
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
    place = by_position(feature or "Level", ordered)
    if rows["level_center"].notna().all():
        place = by_centre(feature or "Level", rows["level_center"])
    if title is None:
        title = f"One-way: {feature}" if feature else "One-way"
    looks = model_looks(rows["model"], colors)
    return draw_rates(
        rows.rename(columns=_NAMES), looks, place, exposure, title, logy=logy, note=note
    )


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
    return draw_rates(
        pd.concat(both, ignore_index=True),
        looks,
        by_position(f"Mean ratio of {a} to {b}", True, key="group"),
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
    place = by_position("Mean ratio of prediction to base rate", True, key="group")
    looks = model_looks(rows["model"], colors)
    return draw_rates(rows, looks, place, exposure, title, logy=logy, split=True, percent=True)


def _ratio_labels(ratios: pd.Series) -> list[str]:
    """Ratios with as few decimals as tell them apart."""
    for decimals in (2, 3, 4):
        texts = [f"{r:,.{decimals}f}" if abs(r) < 1e4 else f"{r:.2g}" for r in ratios]
        if len(set(texts)) > 0.75 * ratios.nunique() or len(texts) > 30:
            break
    return [text.replace("nan", "n/a") for text in texts]
