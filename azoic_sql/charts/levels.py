"""Pool the levels of a table that has more of them than a chart can show."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from azoic_sql.charts.tables import parts
from azoic_sql.errors import UsageError
from azoic_sql.names import MISSING

MAX_POINTS = 2400  # keeps a spec under 300 KB


def pool_levels(
    table: pd.DataFrame,
    limit: int | None,
    *,
    ordered: bool,
    size: str,
    add_up: Callable[[pd.DataFrame, list[pd.Series]], pd.DataFrame],
) -> tuple[pd.DataFrame, str]:
    """The table with at most `limit` levels (column `label`) a facet, and a note if it changed.

    Ordered levels join their neighbours. Of others, the largest by `size` stay and the rest become
    one. A missing level always stays. `add_up` gives the figures of the rows that share its keys.
    """
    if limit is not None and limit < 3:
        raise UsageError(f"max_levels must be at least 3, or None for all; it is {limit}.")
    most = table.groupby(["facet", "model"]).size().max()
    if limit is None or most <= limit:
        return table, ""
    pooled = pd.concat([_pools(rows, limit, ordered, size) for _, rows in parts(table, "facet")])
    # Pools come in the order of their first level, except that the small levels go last.
    pooled = pooled.sort_values("last", kind="stable")
    result = add_up(pooled, [pooled["facet"], pooled["model"], pooled["label"]]).reset_index()
    result.attrs = table.attrs
    how = "neighbours are pooled" if ordered else "the smallest are pooled as Other"
    return result, f"{most:,} levels: {how}."


def _pools(rows: pd.DataFrame, limit: int, ordered: bool, size: str) -> pd.DataFrame:
    sizes = rows.groupby("label", sort=False)[size].sum()
    if len(sizes) <= limit:
        return rows.assign(last=0)
    missing = [name for name in sizes.index[-1:] if name.startswith(MISSING)]
    sizes, room = sizes.drop(missing), limit - len(missing)
    if ordered:
        names: dict[str, str] = {}
        for run in np.array_split(sizes.index.to_numpy(), room):
            names |= dict.fromkeys(run, f"{run[0]} to {run[-1]}" if len(run) > 1 else run[0])
    else:
        small = sizes.index.difference(sizes.nlargest(room - 1).index)
        names = dict.fromkeys(small, f"Other ({len(small):,} levels)")
    last = rows["label"].isin(missing) * 2 + (rows["label"].isin(list(names)) & (not ordered))
    return rows.assign(label=rows["label"].map(names).fillna(rows["label"]), last=last)


def pool_rates(
    table: pd.DataFrame, limit: int | None, *, ordered: bool
) -> tuple[pd.DataFrame, str]:
    """`pool_levels` for a table of observed and predicted rates."""
    return pool_levels(table, limit, ordered=ordered, size="exposure", add_up=_add_rates)


def levels_that_fit(table: pd.DataFrame) -> int:
    """How many levels each line may have before the spec grows too large."""
    return max(12, MAX_POINTS // (table["facet"].nunique() * (table["model"].nunique() + 1)))


def _add_rates(rows: pd.DataFrame, keys: list[pd.Series]) -> pd.DataFrame:
    groups = rows.groupby(keys, sort=False)
    result = groups.first().drop(columns=["facet", "model", "label"], errors="ignore")
    totals = groups[["exposure", "claim_amount", "predicted_claim_amount"]].sum()
    exposure = totals["exposure"].where(totals["exposure"] > 0)
    pooled = totals.assign(
        observed_pure_premium=totals["claim_amount"] / exposure,
        predicted_pure_premium=totals["predicted_claim_amount"] / exposure,
        o_p_ratio=totals["claim_amount"] / totals["predicted_claim_amount"].where(lambda p: p > 0),
        o_p_lower=np.nan,  # an interval cannot be had from the intervals of its parts
        o_p_upper=np.nan,
    )
    if "level_center" in rows:
        moment = (rows["level_center"] * rows["exposure"]).groupby(keys, sort=False).sum()
        pooled["level_center"] = (moment / exposure).where(result["level_center"].notna())
    several = groups.size() > 1
    result.loc[several, pooled.columns] = pooled[several]
    return result
