"""Score cells: whole numbers that keep the scores' order, whatever their sign and size."""

import math

import ibis.expr.types as ir

from azoic_sql.engine.dialects import number

#: Keeps every cell within a 64-bit integer.
MAX_FINENESS = 2.0**50
_TINY = 1e-300
#: Lifts ln(_TINY) above zero, so that the negative and positive scores' cells never meet.
_LIFT = 691


def cell_of(score: ir.Value, fineness: float | ir.Value) -> ir.Value:
    """A signed logarithm, cut into `fineness` cells for each factor of e.

    A lower cell holds only lower scores, and ties share a cell. Plans rely on nothing more:
    scores that crowd into few cells cost time, never accuracy.
    """
    score = score.cast("float64")
    return (score.sign() * ((score.abs() + number(_TINY)).ln() + _LIFT) * number(fineness)).floor()


def axis_position(score: float) -> float:
    """Where a score lies on the axis that `cell_of` cuts."""
    return math.copysign(math.log(abs(score) + _TINY) + _LIFT, score) if score else 0.0
