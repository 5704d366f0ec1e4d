"""Tweedie deviance, and the share of it that a model explains."""

from collections.abc import Callable

import ibis
import ibis.expr.types as ir

from azoic_sql.engine.values import divide, number
from azoic_sql.metrics.pricing import Book
from azoic_sql.reduce.tolerance import proved_or_exact
from azoic_sql.rows.standard import Rows

#: A difference that is this share of its terms still has ten good digits.
_SURVIVING_SHARE = 1e-3


def weighted_deviance(y: ir.Value, w: ir.Value, mean: ir.Value, power: float) -> ir.Value:
    """Exposure times the unit deviance of the rate `y / w`. NULL outside the power's domain."""
    rate = y / w.nullif(0)

    def normal() -> ir.Value:
        return w * (rate - mean) * (rate - mean)

    def poisson() -> ir.Value:
        return 2 * ((y > 0).ifelse(y * (rate / mean).ln(), 0) - y + w * mean)

    def gamma() -> ir.Value:
        return 2 * w * ((mean / rate).ln() + rate / mean - 1)

    def compound() -> ir.Value:
        # Two square roots take a fraction of the time of three powers. Most rows need one.
        gap = rate.sqrt() - mean.sqrt()
        return 4 * w * (y > 0).ifelse(gap * gap / mean.sqrt(), mean.sqrt())

    def general() -> ir.Value:
        one, two = number(1 - power), number(2 - power)
        observed = (y > 0).ifelse(w * rate.pow(two), 0) / (one * two)
        return 2 * (observed + mean.pow(one) * (w * mean / two - y / one))

    formula = _for_power(power, {0: normal, 1: poisson, 1.5: compound, 2: gamma}, general)
    inside = (w > 0) & _takes_mean(mean, power) & _takes_claims(y, power)
    return ibis.cases((inside, formula), ((w == 0) & (y == 0), number(0)))


def require_domain(book: Book, power: float) -> None:
    """Make a row invalid where its deviance is undefined."""
    rows = book.rows
    if not rows.unit_weights:
        rows.require(book.exposure, (book.w > 0) | (book.y == 0), "zero beside a claim")
    for model in book.models.values():
        if (holds := _takes_mean(model.value, power)) is not True:
            rows.require(model, holds, "zero or negative")
    require_claims(book, power)


def require_claims(book: Book, power: float) -> None:
    if (holds := _takes_claims(book.y, power)) is not True:
        book.rows.require(book.claims, holds, "zero (from power 2, every row needs a claim)")


def null_deviance(book: Book, totals: ir.Table, power: float) -> ir.Table:
    """By group, `null_deviance`: the summed deviance of its own mean rate. NULL where it is zero.

    `totals` has `w`, `y`, and `flat`, the deviance of a rate of 1. Moving a flat rate to the mean
    saves exactly the pooled group's deviance, so no second pass is needed unless that cancels.
    """
    null = totals.flat - weighted_deviance(totals.y, totals.w, number(1), power)
    clear = (null > totals.flat * number(_SURVIVING_SHARE)) & (null > totals.w * number(1e-6))
    attempt = totals.select(
        *book.rows.keys,
        null_deviance=ibis.cases((totals.y > 0, null)),
        proved=(clear | (totals.y == 0)).fill_null(True),
    )
    return proved_or_exact(book.rows, attempt, lambda rows: _about_the_mean(rows, book, power))


def _about_the_mean(rows: Rows, book: Book, power: float) -> ir.Table:
    keys = list(rows.keys)
    totals = rows.totals(y=book.y, w=book.w)
    means = rows.session.keep(totals.select(*keys, mean=divide(totals.y, totals.w)))
    scan = rows.dialect.join(rows.scan(y=book.y, w=book.w), means, keys)
    found = scan.aggregate(
        by=keys,
        total=weighted_deviance(scan.y, scan.w, scan["mean"], power).sum(),
        w=scan.w.sum(),
        level=scan["mean"].max(),
    )
    # What rounding alone leaves when every row has the same rate.
    noise = _for_power(power, {0: lambda: number(1e-20)}, lambda: number(1e-12))
    floor = noise * found.w * found.level.nullif(0).pow(number(2 - power))
    nonzero = ibis.cases((found.total > floor, found.total))
    return rows.session.keep(found.select(*keys, null_deviance=nonzero))


def _takes_mean(mean: ir.Value, power: float) -> ir.Value | bool:
    return _either(power == 0, mean > 0)


def _takes_claims(y: ir.Value, power: float) -> ir.Value | bool:
    return _either(power < 2, y > 0)


def _either(exempt: ir.Value | bool, holds: ir.Value) -> ir.Value | bool:
    if isinstance(exempt, ir.Value):
        return exempt | holds
    return True if exempt else holds


def _for_power(
    power: float, special: dict[float, Callable[[], ir.Value]], otherwise: Callable[[], ir.Value]
) -> ir.Value:
    if isinstance(power, ir.Value):
        branches = [(power == number(value), build()) for value, build in special.items()]
        return ibis.cases(*branches, else_=otherwise())
    return special.get(power, otherwise)()
