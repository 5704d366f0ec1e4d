"""Score cells: whole numbers that keep the scores' order, whatever their sign and size.

A lower cell holds only lower scores, and ties share a cell. Plans rely on nothing more, so scores
that crowd into few cells cost time, never accuracy.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import ibis
import ibis.expr.types as ir

from azoic_sql.engine.values import number

#: The most cells that DuckDB is allowed to index as an array: see `array_histograms`.
MAX_DENSE_CELLS = 2**22 - 4
#: Keeps every cell within a 64-bit integer.
MAX_FINENESS = 2.0**50
_TINY = 1e-300
#: Lifts ln(_TINY) above zero, so that the negative and positive scores' cells never meet.
_LIFT = 691


def fineness_for(quantiles: Sequence[float], cells: float) -> float:
    """The fineness that spreads scores with these quantiles over about this many cells."""
    gaps = [after - before for before, after in pairwise(map(_logarithm_of, quantiles))]
    width = statistics.median(gaps) * len(gaps) if gaps else 1
    return min(cells / width, MAX_FINENESS) if width else MAX_FINENESS


@dataclass(frozen=True)
class LogCells:
    """Cells for any scores: a signed logarithm, cut into `fineness` for each factor of e."""

    fineness: float | ir.Value

    def of(self, score: ir.Value) -> ir.Value:
        # Some engines' casts round and others truncate. Either keeps the order.
        return (_logarithm(score) * number(self.fineness)).cast("int64")

    def to_group_on(self, score: ir.Value) -> ir.Value:
        return self.of(score)


@dataclass(frozen=True)
class DenseCells:
    """Cells 0 to `count` for scores in one hump, finest near its `centre`, with no logarithm."""

    centre: float
    #: The hump's width at a score is `width + skew * abs(score)`.
    width: float
    skew: float
    count: int

    def of(self, score: ir.Value) -> ir.Value:
        offset, half = score - number(self.centre), number(self.count / 2)
        scale = offset.abs() + number(self.width)
        if self.skew:
            scale += number(self.skew) * score.abs()
        return (offset / scale * half + half).cast("uint32")

    def to_group_on(self, score: ir.Value) -> ir.Value:
        # The remainder changes nothing, but shows DuckDB the range: the histogram is twice as fast.
        return self.of(score) % ibis.literal(self.count + 2, "uint32")

    def crowding(self, quantiles: Sequence[float]) -> float:
        """How many times more scores share a cell than would if the cells filled evenly."""
        shares = [
            (q - self.centre) / (abs(q - self.centre) + self.width + self.skew * abs(q)) / 2
            for q in quantiles
        ]
        return statistics.fmean(1 / max((b - a) * len(shares), 1e-9) for a, b in pairwise(shares))


Cells = LogCells | DenseCells


def even_cells(quantiles: Sequence[float], cells: float) -> Cells:
    """About this many cells, which scores with these quantiles fill evenly."""
    if len(quantiles) > 2:
        lower, centre, upper = statistics.quantiles(quantiles, method="inclusive")
        width, count = 0.7 * (upper - lower) or 1, int(min(cells + 1, MAX_DENSE_CELLS))
        humps = [DenseCells(centre, width, 0, count)]
        if centre:
            # Symmetric in the logarithm, as rates are. Scores of the other sign share one cell.
            humps.append(DenseCells(centre, width / 2, width / 2 / abs(centre), count))
        best = min(humps, key=lambda hump: hump.crowding(quantiles))
        if best.crowding(quantiles) < 2.5:
            return best
    return LogCells(fineness_for(quantiles, cells))


def _logarithm(score: ir.Value) -> ir.Value:
    score = score.cast("float64")
    return score.sign() * ((score.abs() + number(_TINY)).ln() + _LIFT)


def _logarithm_of(score: float) -> float:
    return math.copysign(math.log(abs(score) + _TINY) + _LIFT, score) if score else 0.0
