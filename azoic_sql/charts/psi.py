"""The mix of a feature now, beside its mix in a reference."""

import pandas as pd

from azoic_sql.charts.axes import number_axis, position_axis
from azoic_sql.charts.levels import pool_levels
from azoic_sql.charts.spec import Chart, Grid, chart, inline, mark, plot, styled, tooltip
from azoic_sql.charts.style import PALETTE, Colors, Look
from azoic_sql.charts.tables import labels, parts, read_result, short_edges

_FIGURES = ["reference_share", "share", "psi"]


def plot_psi(
    table: pd.DataFrame,
    *,
    feature: str | None = None,
    max_levels: int | None = 40,
    title: str | None = None,
    colors: Colors = None,
) -> Chart:
    """Each level's share now and in the reference, from a `psi_table`, with the total PSI.

    `colors` may set `"Reference"` and `"Current"`. `feature` and `max_levels` are as in
    `plot_one_way`.

    >>> import azoic_sql as az
    >>> table = az.psi_table("policies.parquet", "gbm", "exposure", reference="lake/")
    >>> az.save(az.plot_psi(table), "psi.png")
    """
    rows = read_result(table, "psi_table", ("level", "level_label", *_FIGURES))
    rows["label"] = short_edges(labels(rows["level_label"]))
    feature = feature or rows.attrs.get("feature")
    ordered = bool(rows["label"].str.match(r"[\[(<>≤≥]").mean() > 0.5)
    rows, note = pool_levels(
        rows.assign(size=rows["share"] + rows["reference_share"]),
        max_levels,
        ordered=ordered,
        size="size",
        add_up=lambda pooled, keys: pooled.groupby(keys, sort=False)[_FIGURES].sum(),
    )
    chosen = {"Reference": "#B4B9BF", "Current": PALETTE[0], **(colors or {})}
    looks = [Look(name, chosen[name], None, "bar") for name in ("Reference", "Current")]
    grid = Grid.of(rows["facet"].nunique())
    y = number_axis("Share", [0, *rows["share"], *rows["reference_share"]], percent=True)
    tips = {
        "series": ("Sample", ""),
        "label": ("Level", ""),
        "y": ("Share", ".2%"),
        "psi": ("Part of the PSI", ".4f"),
    }
    box = {"x2": {"field": "x1"}, "y2": {"datum": 0}} | styled(looks, "color") | tooltip(tips)
    views = {}
    for name, facet in parts(rows, "facet"):
        facet = facet.reset_index(drop=True)
        bars = pd.concat(
            facet[["label", "psi"]].assign(
                series=look.label,
                y=facet[column],
                x=facet.index + left,
                x1=facet.index + left + 0.38,
            )
            for look, column, left in zip(looks, _FIGURES, (-0.38, 0), strict=False)
        )
        x = position_axis(feature or "Level", facet["label"].tolist(), grid.width, ordered=ordered)
        heading = ", ".join(filter(None, [name, f"PSI {facet['psi'].sum():.4f}"]))
        data = inline(bars, compact=len(rows) > 100)
        views[heading] = plot([mark("rect", box)], x, y, grid.width, grid.height, data=data)
    if title is None:
        title = f"Population stability: {feature}" if feature else "Population stability"
    return chart(views, grid, title, looks, [note])
