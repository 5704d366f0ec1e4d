"""A stratified bootstrap of the AUC, drawn from a small table of score bins and not from rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import ibis
import ibis.expr.types as ir
import numpy as np
import pandas as pd
from ibis import _
from numpy.typing import NDArray

from azoic_sql import limits
from azoic_sql.engine.session import LiveSession
from azoic_sql.engine.values import constants, divide, number, within
from azoic_sql.errors import DataError, UsageError
from azoic_sql.reduce.cells import LogCells, fineness_for
from azoic_sql.reduce.influence import Sampling
from azoic_sql.reduce.ranking import MARGIN, Ranking
from azoic_sql.rows.standard import Rows

Floats = NDArray[np.float64]

#: Up to this many distinct scores are resampled exactly. More are pooled into as many bins.
BINS = 2_000
#: The most cells of counts that come to Python: for one group, and in all.
GROUP_CELLS = 50_000
MAX_CELLS = 2_000_000
#: The most cells of counts that are drawn at once.
_BATCH = 2_000_000


@dataclass(frozen=True)
class Resampler:
    rows: Rows
    n_resamples: int
    seed: int
    confidence: float

    def __post_init__(self) -> None:
        limits.check_count("n_resamples", self.n_resamples, 2, limits.MAX_RESAMPLES)
        limits.check_count("seed", self.seed, 0, 2**63 - 1)
        if not self.rows.session.eager:
            raise UsageError("The bootstrap finishes in Python, so it is not one SQL statement.")

    def spread(self, rankings: Sequence[Ranking], sampling: Sampling) -> ir.Table:
        """By group: the `variance` of the AUC, or of the first less the second, over resamples,
        and how far `below` and `above` the estimate their percentiles lie.
        """
        session, keys = self.rows.session, rankings[0].keys
        assert isinstance(session, LiveSession)
        counts = _joint_counts(session, rankings)
        groups = counts.aggregate(by=keys, cells=counts.count())
        place = ibis.row_number().over(order_by=keys or "cells")
        groups = session.keep(groups.mutate(position=place.cast("int64")))
        if session.record(groups.aggregate(cells=groups.cells.sum()))["cells"] > MAX_CELLS:
            raise DataError(
                "There are too many groups for the bootstrap. Use fewer, or method='delong'."
            )
        sides = list("ab"[: len(rankings)])
        numbered = self.rows.dialect.join(counts, groups, keys).drop(*keys, "cells")
        fetched = session.fetch(numbered).to_pandas().sort_values(["position", *sides])
        found = [
            self._resample(cells, sides, sampling) for _place, cells in fetched.groupby("position")
        ]
        names = ("variance", "below", "above")
        table = constants(**dict(zip(names, zip(*found, strict=True), strict=True)))
        table = table.mutate(**{name: table[name].cast("float64") for name in names})
        return self.rows.dialect.join(groups, table, [], ["position"]).select(*keys, *names)

    def _resample(
        self, cells: pd.DataFrame, sides: list[str], sampling: Sampling
    ) -> tuple[float | None, ...]:
        events = _Stratum(cells, "y", sampling.yy, sides)
        others = _Stratum(cells, "w", sampling.ww, sides)
        if min(events.size, others.size) < 2:
            return None, None, None

        def statistic(y: Floats, w: Floats) -> Floats:
            areas = [_auc(events.by_bin(y, side), others.by_bin(w, side)) for side in sides]
            return areas[0] - sum(areas[1:])

        # Each group starts from the seed, so it gets the answer that it would get alone.
        generator = np.random.default_rng(self.seed)
        batch = max(1, _BATCH // len(cells))
        sizes = [min(batch, self.n_resamples - done) for done in range(0, self.n_resamples, batch)]
        resampled = np.concatenate(
            [statistic(events.draw(generator, n), others.draw(generator, n)) for n in sizes]
        )
        # Pooling shifts the resamples and their centre alike, so the shift cancels.
        deviations = resampled - statistic(events.weights[None], others.weights[None])
        tail = (1 - self.confidence) / 2
        return float(deviations.var(ddof=1)), *np.quantile(deviations, [tail, 1 - tail]).tolist()


class _Stratum:
    """One class's cells. A cell of unequal weights acts as the equal rows with its variance."""

    def __init__(self, cells: pd.DataFrame, weight: str, squares: str, sides: list[str]) -> None:
        own = cells[cells[weight] > 0]
        self.weights: Floats = own[weight].to_numpy()
        # Rounded, so that the last digits of a parallel sum change no draw.
        self._draws = np.round(self.weights**2 / own[squares].to_numpy(), 6).clip(min=1e-6)
        self.size = round(self._draws.sum())
        self._bins = {side: (own[side].to_numpy(), int(cells[side].max()) + 1) for side in sides}

    def draw(self, generator: np.random.Generator, times: int) -> Floats:
        counts = generator.multinomial(self.size, self._draws / self._draws.sum(), times)
        return counts * (self.weights / self._draws)

    def by_bin(self, weights: Floats, side: str) -> Floats:
        bins, width = self._bins[side]
        return np.stack([np.bincount(bins, resample, width) for resample in weights])


def _auc(events: Floats, others: Floats) -> Floats:
    below = others.cumsum(axis=1) - others / 2
    area: Floats = (events * below).sum(axis=1) / (events.sum(axis=1) * others.sum(axis=1))
    return area


def _joint_counts(session: LiveSession, rankings: Sequence[Ranking]) -> ir.Table:
    """The measures by group and by the bin, `a` and `b`, that each ranking gives a row."""
    first = rankings[0]
    sides = dict(zip("ab", rankings, strict=False))
    table = first.rows.scan(**{f"{s}_key": r.score for s, r in sides.items()}, **first.measures)
    for side, ranking in sides.items():
        key = f"{side}_key"
        if ranking.sorts_all or first.rows.dialect.name not in ("duckdb", "pyspark"):
            ranges = ranking.blocks.mutate(**{key: _.s})
        else:
            cells = LogCells(fineness_for(ranking.sample.quantiles, 10 * BINS))
            ranges = ranking.cells(cells).mutate(**{key: _.cell})
            table = table.mutate(**{key: cells.of(table[key])})
        ranges = ranges.mutate(n=1, all=_.w + _.y)
        r = ranking.running(ranges, n=ranges.n, all=ranges["all"])
        share = divide(r.all_to - r["all"] / 2, r.all_total).fill_null(0)
        place = (r.n_total <= BINS).ifelse(r.n_to, (share * BINS + number(MARGIN)).floor())
        lookup = r.select(*first.keys, key, **{side: place.cast("int64")})
        table = first.rows.dialect.join(table, session.keep(lookup), first.keys, [key])
    counts = session.keep(first.pool(table, *sides))
    # Halve both grids in any group that has too many cells. Alike models fill few, and stay fine.
    while True:
        sized = counts.mutate(crowded=counts.count().over(group_by=first.keys) > GROUP_CELLS)
        if not session.record(sized.aggregate(n=sized.count(where=sized.crowded)))["n"]:
            return counts
        halved = {
            side: sized.crowded.ifelse((sized[side] / 2).floor(), sized[side]) for side in sides
        }
        counts = session.keep(first.pool(sized.mutate(**halved), *sides))


def interval(table: ir.Table, estimate: ir.Value, low: int, high: int) -> dict[str, ir.Value]:
    """The percentile interval, from how far the resamples reach `below` and `above`."""
    return {
        "lower": within(estimate + table.below, low, high),
        "upper": within(estimate + table.above, low, high),
    }
