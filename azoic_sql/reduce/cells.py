"""Score cells: whole numbers that keep the scores' order, whatever their sign and size."""

import math
from collections.abc import Callable

import ibis.expr.types as ir

from azoic_sql.engine.dialects import number

#: A lower cell holds only lower scores, and ties share a cell. Plans rely on nothing more, so
#: scores that crowd into few cells cost time, never accuracy.
CellMap = Callable[[ir.Value], ir.Value]

#: The most cells that DuckDB is allowed to index as an array: see `engine.embedded`.
MAX_DENSE_CELLS = 2**22 - 4
#: Keeps every cell within a 64-bit integer.
MAX_FINENESS = 2.0**50
_TINY = 1e-300
#: Lifts ln(_TINY) above zero, so that the negative and positive scores' cells never meet.
_LIFT = 691


def cell_of(score: ir.Value, fineness: float | ir.Value) -> ir.Value:
    """A signed logarithm, cut into `fineness` cells for each factor of e."""
    return (_axis(score) * number(fineness)).floor()


def dense_cell_of(score: ir.Value, centre: float, width: float, count: int) -> ir.Value:
    """One of `count` cells, which are finest within `width` of `centre` on the same axis."""
    offset = _axis(score) - number(centre)
    half = number(count / 2)
    cell = (offset / (offset * offset + number(width * width)).sqrt() * half + half).floor()
    # The remainder changes nothing, but shows DuckDB the range, which halves the histogram's time.
    return (cell + 1).cast("uint32") % (count + 2)


def dense_share(position: float, centre: float, width: float) -> float:
    """The share of `dense_cell_of`'s cells that lie below a position on the axis."""
    return (1 + (position - centre) / math.hypot(position - centre, width)) / 2


def axis_position(score: float) -> float:
    """Where a score lies on the axis that the cells cut."""
    return math.copysign(math.log(abs(score) + _TINY) + _LIFT, score) if score else 0.0


def _axis(score: ir.Value) -> ir.Value:
    score = score.cast("float64")
    return score.sign() * ((score.abs() + number(_TINY)).ln() + _LIFT)
