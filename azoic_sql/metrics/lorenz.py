"""How well a model ranks risks: the Lorenz curve and its Gini index."""

from __future__ import annotations

import math
import sys
from dataclasses import replace

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.values import divide, number
from azoic_sql.errors import UsageError
from azoic_sql.metrics import options
from azoic_sql.metrics.pricing import Book, gini_of, open_book
from azoic_sql.reduce.concordance import concordance
from azoic_sql.reduce.curves import vertices
from azoic_sql.reduce.tolerance import concordance_within
from azoic_sql.rows.columns import Column, Keys, Models, Named, OnInvalid
from azoic_sql.rows.results import POSITION
from azoic_sql.sources import Source


@metric(scalar="gini")
def gini(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    tolerance: float | None = None,
    base: Column | None = None,
) -> ir.Table:
    """How well does the model rank risks? The Gini index of its Lorenz curve.

    One minus twice the area under cumulative claim share against cumulative exposure share, in
    ascending order of prediction, with ties pooled. It lies in [-1, 1], and is 0 when there are no
    claims or no exposure. It says nothing of the price level: see `op_ratio`.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        tolerance: Accept a faster answer that is proved to lie this close to the exact one.
        base: Today's rate. Ranks by prediction / base, and cumulates base premium for exposure.

    Returns:
        A float for one model without `by`; otherwise a frame with the column `gini`.

    Example:
        >>> book = {"claims": [1, 1], "rate": [1, 2], "years": [3, 1]}
        >>> az.gini(book, "claims", "rate", "years")
        0.25
    """
    options.check_fraction("tolerance", tolerance)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid, base)

    def of_model(rate: ir.Value) -> ir.Table:
        pairs = concordance_within(book.ranking(rate), tolerance)
        return pairs.select(*book.rows.keys, gini=gini_of(pairs))

    return book.each_model(of_model)


@metric()
def lorenz(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    oracle: bool = False,
    max_points: int | None = 1000,
    base: Column | None = None,
) -> ir.Table:
    """What share of claims falls on the cheapest share of exposure? The Lorenz curve.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        oracle: Add the model `oracle`, ranked by observed rate: the bound that hindsight sets.
        max_points: Keep at most this many true vertices, spread along the curve. None keeps all.
        base: Today's rate. Ranks by prediction / base, and cumulates base premium for exposure.

    Returns:
        `exposure_pct` and `claims_pct`, from (0, 0) to (1, 1), and the exact `gini`.

    Example:
        >>> book = {"claims": [1, 1], "rate": [1, 2], "years": [3, 1]}
        >>> az.lorenz(book, "claims", "rate", "years")
           exposure_pct  claims_pct  gini
        0          0.00         0.0  0.25
        1          0.75         0.5  0.25
        2          1.00         1.0  0.25
    """
    options.check_points(max_points)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid, base)
    if oracle:
        if "oracle" in book.models:
            raise UsageError("A model is named 'oracle'. Rename it: y_pred={name: column}.")
        book = replace(book, models={**book.models, "oracle": Named("oracle", hindsight(book))})
    keys = list(book.rows.keys)

    def of_model(rate: ir.Value) -> ir.Table:
        ranking = book.ranking(rate)
        pairs = concordance(ranking)
        index = pairs.select(*keys, gini=gini_of(pairs))
        kept = vertices(ranking, max_points, origin=True)
        points = kept.select(
            *keys,
            exposure_pct=divide(kept.w_to, kept.w_total),
            claims_pct=divide(kept.y_to, kept.y_total),
            **{POSITION: kept.s},
        )
        origin = index.select(
            *keys, exposure_pct=number(0), claims_pct=number(0), **{POSITION: number(-math.inf)}
        )
        return book.rows.dialect.join(points.union(origin), index, keys)

    return book.each_model(of_model, order=[POSITION])


def hindsight(book: Book) -> ir.Value:
    """The observed rate. A claim without exposure ranks above all others."""
    top = number(math.sqrt(sys.float_info.max))
    return ibis.cases((book.y == 0, number(0)), (book.w == 0, top), else_=book.y / book.w)
