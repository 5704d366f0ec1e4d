"""Sums over ROC curves that have already been computed. Nothing here queries data."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from azoic_sql.errors import DataError

#: Curves this close are on each other.
_TOUCHING = 1e-12


def auc_trapezoid(fpr: ArrayLike, tpr: ArrayLike) -> float:
    """What is the area under these ROC points? The trapezoid sum.

    It equals `auc_rank` on a curve from `roc_points(max_points=None)`. The points may run from
    (0, 0) to (1, 1) or back. An undefined curve gives NaN.

    Example:
        >>> az.auc_trapezoid([0, 0, 0.5, 1], [0, 0.5, 1, 1])
        0.875
    """
    x, y = _ascending(fpr, tpr)
    return float(np.trapezoid(y, x))


def roc_dominance(curve_a: pd.DataFrame, curve_b: pd.DataFrame) -> float:
    """Is A at least as good at every cut-off? The share of false positive rates where it is.

    Each curve is one model's `roc_points`. The share is measured exactly along the straight lines
    between their points. It is 1 when A is never below B, and NaN if either curve is undefined.

    Example:
        >>> cases = {"default": [0, 1, 0, 1], "new": [1, 2, 2, 3], "old": [2, 1, 3, 4]}
        >>> new, old = (az.roc_points(cases, "default", score) for score in ("new", "old"))
        >>> az.roc_dominance(new, old)
        1.0
    """
    curves = [_ascending(curve["fpr"], curve["tpr"]) for curve in (curve_a, curve_b)]
    if any(np.isnan(axis).any() for curve in curves for axis in curve):
        return float("nan")
    if any(x[0] != 0 or abs(x[-1] - 1) > _TOUCHING for x, _y in curves):
        raise DataError("An ROC curve must run from a false positive rate of 0 to one of 1.")
    knots = np.union1d(curves[0][0], curves[1][0])
    a, b = (_ends(x, y, knots) for x, y in curves)
    gaps = np.where(np.abs(a - b) <= _TOUCHING, 0, a - b)
    high, low = gaps.max(axis=0), gaps.min(axis=0)
    # Between two knots the gap is linear, so it changes sign at most once.
    share = np.divide(
        high.clip(min=0), high.clip(min=0) - low, out=np.ones_like(low), where=low < 0
    )
    return float(np.average(share, weights=np.diff(knots)))


def _ascending(fpr: ArrayLike, tpr: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    x, y = np.asarray(fpr, dtype=float), np.asarray(tpr, dtype=float)
    if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
        raise DataError("fpr and tpr must be two sequences of one length, with at least 2 points.")
    if x[0] > x[-1]:
        x, y = x[::-1], y[::-1]
    if (np.diff(x) < 0).any():
        raise DataError(
            "fpr goes back on itself. Pass one curve: filter the table to one model and one group."
        )
    return x, y


def _ends(
    x: NDArray[np.float64], y: NDArray[np.float64], knots: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The curve's height at both ends of each stretch between knots, past any vertical step."""
    start = np.searchsorted(x, knots[:-1], side="right").clip(max=len(x) - 1) - 1
    run = x[start + 1] - x[start]
    slope = np.divide(y[start + 1] - y[start], run, out=np.zeros_like(run), where=run > 0)
    return y[start] + slope * (np.stack([knots[:-1], knots[1:]]) - x[start])
