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

#: The most cells that DuckDB is allowed to index as an array: see `Session.keep`.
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


@dataclass(frozen=True, eq=False)
class LogCells:
    """Cells for any scores: a signed logarithm, cut into `fineness` for each factor of e."""

    fineness: float | ir.Value

    def of(self, score: ir.Value) -> ir.Value:
        # Some engines' casts round and others truncate. Either keeps the order.
        return (_logarithm(score) * number(self.fineness)).cast("int64")

    def to_group_on(self, score: ir.Value) -> ir.Value:
        return self.of(score)


@dataclass(frozen=True, eq=False)
class DenseCells:
    """Cells 0 to `count` for scores in one hump, finest near its `centre`, with no logarithm."""

    centre: float
    #: The hump's width at a score is `width + skew * abs(score)`.
    width: float
    skew: float
    count: int

    def of(self, score: ir.Value) -> ir.Value:
        # Shrunk by a power of two, which is exact, so that no sum overflows on the largest floats.
        shrink = 2.0 ** -math.ceil(math.log2(2 + self.skew))
        score, half = score * number(shrink), number(self.count / 2)
        offset = score - number(self.centre * shrink)
        scale = offset.abs() + number(self.width * shrink)
        if self.skew:
            scale += number(self.skew) * score.abs()
        return (offset / scale * half + half).cast("uint32")

    def to_group_on(self, score: ir.Value) -> ir.Value:
        return _shown_below(self.of(score), self.count + 2)

    def crowding(self, quantiles: Sequence[float]) -> float:
        """How many times more scores share a cell than would if the cells filled evenly."""
        shares = [
            (q - self.centre) / (abs(q - self.centre) + self.width + self.skew * abs(q)) / 2
            for q in quantiles
        ]
        return statistics.fmean(1 / max((b - a) * len(shares), 1e-9) for a, b in pairwise(shares))


@dataclass(frozen=True, eq=False)
class MergedCells:
    """Runs of `2 ** shift` dense cells. If `flipped`, they serve the negated score."""

    fine: DenseCells
    shift: int
    flipped: bool
    #: The sums `w` and `y` in these cells.
    histogram: ir.Table | None = None

    @property
    def count(self) -> int:
        return (self.fine.count + 1) >> self.shift

    def of(self, score: ir.Value) -> ir.Value:
        return self.of_cell(self.fine.of(-score if self.flipped else score))

    def to_group_on(self, score: ir.Value) -> ir.Value:
        return self.of(score)

    def of_cell(self, fine: ir.Value) -> ir.Value:
        cell = (fine >> ibis.literal(self.shift, "uint32")).cast("int32")
        return _shown_below(self.count - cell if self.flipped else cell, self.count + 1)


Cells = LogCells | DenseCells | MergedCells


def even_cells(quantiles: Sequence[float], cells: float) -> LogCells | DenseCells:
    """About this many cells, which scores with these quantiles fill evenly."""
    if len(quantiles) > 2:
        lower, centre, upper = statistics.quantiles(quantiles, method="inclusive")
        # No round factor, or the scores that share one cell could land on the edge between two.
        width, count = (upper - lower or 1) / math.sqrt(2), int(min(cells + 1, MAX_DENSE_CELLS))
        humps = [DenseCells(centre, width, 0, count)]
        if centre:
            # Symmetric in the logarithm, as rates are. Scores of the other sign share one cell.
            humps.append(DenseCells(centre, width / 2, width / 2 / abs(centre), count))
        best = min(humps, key=lambda hump: hump.crowding(quantiles))
        if best.crowding(quantiles) < 2.5:
            return best
    return LogCells(fineness_for(quantiles, cells))


def _shown_below(cell: ir.Value, limit: int) -> ir.Value:
    """The remainder changes nothing, but shows DuckDB the range: a histogram is twice as fast."""
    return cell % ibis.literal(limit, cell.type())


def _logarithm(score: ir.Value) -> ir.Value:
    score = score.cast("float64")
    return score.sign() * ((score.abs() + number(_TINY)).ln() + _LIFT)


def _logarithm_of(score: float) -> float:
    return math.copysign(math.log(abs(score) + _TINY) + _LIFT, score) if score else 0.0
