"""How close the predictions come overall: their level and their deviance."""

from __future__ import annotations

import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.values import divide, over_positive
from azoic_sql.metrics import options, tweedie
from azoic_sql.metrics.pricing import open_book
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source


@metric(scalar="o_p_ratio")
def op_ratio(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
) -> ir.Table:
    """Is the overall level right? Observed over predicted claims.

    Above 1, the model charges too little. It is NaN unless the predicted total is positive.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Returns:
        A float for one model without `by`; otherwise a frame with the column `o_p_ratio`.

    Example:
        >>> book = {"claims": [0, 300], "rate": [100, 200], "years": [1, 0.5]}
        >>> az.op_ratio(book, "claims", "rate", "years")
        1.5
    """
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)

    def of_model(rate: ir.Value) -> ir.Table:
        totals = book.rows.totals(y=book.y, e=rate * book.w)
        return totals.select(*book.rows.keys, o_p_ratio=over_positive(totals.y, totals.e))

    return book.each_model(of_model)


@metric(scalar="deviance")
def deviance(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    power: float = 1.5,
) -> ir.Table:
    """How far are the predictions from what happened? The mean Tweedie deviance.

    The exposure-weighted mean deviance of the observed rate; lower is better. From power 1 the
    predictions must be positive, and from power 2 the claims too. A claim needs some exposure.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        power: 0 (squared error), 1 (Poisson), 2 (gamma), or any other number above 1.

    Returns:
        A float for one model without `by`; otherwise a frame with the column `deviance`.

    Example:
        >>> az.deviance({"claims": [4, 0], "rate": [1, 4]}, "claims", "rate")
        6.0
    """
    options.check_power(power)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    tweedie.require_domain(book, power)

    def of_model(rate: ir.Value) -> ir.Table:
        totals = book.rows.totals(
            w=book.w, d=tweedie.weighted_deviance(book.y, book.w, rate, power)
        )
        return totals.select(*book.rows.keys, deviance=divide(totals.d, totals.w))

    return book.each_model(of_model)
