"""Every row, actual against predicted, gathered into hexagons."""

from __future__ import annotations

import math

import ibis
import ibis.expr.types as ir

from azoic_sql import limits
from azoic_sql.calls import metric
from azoic_sql.engine.values import number
from azoic_sql.metrics.pricing import open_book
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.rows.standard import Rows
from azoic_sql.sources import Source

#: The symmetric log axis is linear within this distance of zero.
_LINEAR = 2


@metric()
def actual_vs_predicted_table(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    gridsize: int = 50,
    logy: bool = False,
) -> ir.Table:
    """How do single rows scatter about their predictions? Hexagon cells for two panels.

    The panel `actual` has the observed rate as x and the prediction as y. The panel `residual`
    has the prediction as x, and observed less predicted as y. Exposure must be positive.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        gridsize: How many hexagons span the x axis.
        logy: Lay the grid on a log axis for predictions, which must then be positive, and on a
            symmetric log axis for observed rates and residuals.

    Returns:
        `panel`; the centre `x`, `y`; `rows`, `exposure`; the grid's `x_step` and `y_step` on its
        axes; and `logy` and `weighted`, for the chart.

    Example:
        >>> book = {"claims": [0, 0, 900], "rate": [100, 100, 300]}
        >>> az.actual_vs_predicted_table(book, "claims", "rate")[["panel", "x", "y", "rows"]]
              panel      x      y  rows
        0    actual    0.0  100.0     2
        1    actual  900.0  300.0     1
        2  residual  100.0 -100.0     2
        3  residual  300.0  600.0     1
    """
    if not isinstance(gridsize, ir.Value):
        limits.check_count("gridsize", gridsize, 1, limits.MAX_GRIDSIZE)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid)
    rows = book.rows
    if not rows.unit_weights:
        rows.positive(book.exposure)
    for model in book.models.values() if logy else ():
        rows.positive(model)

    def of_model(rate: ir.Value) -> ir.Table:
        observed = book.y / book.w.nullif(0)
        predicted, residual = rate, observed - rate
        if logy:
            predicted, residual = ibis.cases((rate > 0, rate)).ln(), _to_symlog(residual)
            observed = _to_symlog(observed)
        actual = _hexagons(rows, observed, predicted, book.w, gridsize)
        errors = _hexagons(rows, predicted, residual, book.w, gridsize)
        if logy:
            actual = actual.mutate(x=_from_symlog(actual.x), y=actual.y.exp())
            errors = errors.mutate(x=errors.x.exp(), y=_from_symlog(errors.y))
        both = actual.mutate(panel=ibis.literal("actual")).union(
            errors.mutate(panel=ibis.literal("residual"))
        )
        return both.select(
            *rows.keys,
            *("panel", "x", "y", "rows", "exposure", "x_step", "y_step"),
            logy=ibis.literal(bool(logy)),
            weighted=ibis.literal(not rows.unit_weights),
        )

    return book.each_model(of_model, order=["panel", "y", "x"])


def _hexagons(rows: Rows, x: ir.Value, y: ir.Value, w: ir.Value, gridsize: int) -> ir.Table:
    keys, join = list(rows.keys), rows.dialect.join
    across = number(gridsize)
    up = (across * number(2 / math.sqrt(3)) + number(0.5)).floor()
    scan = rows.scan(x=x, y=y, w=w)
    box = scan.aggregate(
        by=keys, x0=scan.x.min(), x1=scan.x.max(), y0=scan.y.min(), y1=scan.y.max()
    )

    def span(low: ir.Value, high: ir.Value) -> ir.Value:
        return ibis.coalesce((high - low).nullif(0), low.abs().nullif(0), number(1))

    steps = {"x_step": span(box.x0, box.x1) / across, "y_step": span(box.y0, box.y1) / up}
    grid = rows.session.keep(box.select(*keys, "x0", "y0", **steps))
    t = join(rows.scan(x=x, y=y, w=w), grid, keys)
    # In half steps across and whole steps up, centres are the points whose sum is even. Of the
    # four corners around a row, two opposite ones are centres: take the nearer.
    t = t.select(*keys, "w", u=2 * (t.x - t.x0) / t.x_step, v=(t.y - t.y0) / t.y_step)
    t = t.mutate(left=t.u.floor(), below=t.v.floor())
    t = t.mutate(odd=(t.left + t.below) % 2)
    from_lower = (t.u - t.left - t.odd).abs()
    t = t.mutate(upper=(from_lower + 3 * (t.v - t.below) > 2).cast("int32"))
    t = t.select(*keys, "w", column=t.left + (t.odd + t.upper) % 2, line=t.below + t.upper)
    cells = t.aggregate(by=[*keys, "column", "line"], rows=t.count(), exposure=t.w.sum())
    c = join(cells, grid, keys)
    return c.mutate(x=c.x0 + c.column * c.x_step / 2, y=c.y0 + c.line * c.y_step)


def _to_symlog(value: ir.Value) -> ir.Value:
    scaled = value / _LINEAR
    return (scaled.abs() <= 1).ifelse(scaled, scaled.sign() * (1 + scaled.abs().ln()))


def _from_symlog(value: ir.Value) -> ir.Value:
    return _LINEAR * (value.abs() <= 1).ifelse(value, value.sign() * (value.abs() - 1).exp())
