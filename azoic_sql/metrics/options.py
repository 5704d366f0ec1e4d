"""Check the options that several metrics share.

In a macro an option is an SQL expression, whose value is unknown: the macro checks it as it runs.
"""

import math
from numbers import Real

import ibis.expr.types as ir

from azoic_sql import limits
from azoic_sql.errors import UsageError


def check_bins(n_bins: int) -> None:
    if not isinstance(n_bins, ir.Value):
        limits.check_count("n_bins", n_bins, 1, limits.MAX_BINS)


def check_points(max_points: int | None) -> None:
    if max_points is not None and not isinstance(max_points, ir.Value):
        limits.check_count("max_points", max_points, 2, limits.MAX_POINTS)


def check_fraction(name: str, value: float | None) -> None:
    if value is None or isinstance(value, ir.Value):
        return
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise UsageError(f"{name} must lie between 0 and 1, not {value!r}.")


def check_power(power: float) -> None:
    if isinstance(power, ir.Value):
        return
    if not (isinstance(power, Real) and (power == 0 or 1 <= float(power) < math.inf)):
        raise UsageError(f"power must be 0, or at least 1 (Poisson 1, gamma 2), not {power!r}.")
