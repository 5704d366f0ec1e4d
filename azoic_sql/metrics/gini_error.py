"""An error bar on the Gini index, and a paired test of two models."""

from __future__ import annotations

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.values import divide, number
from azoic_sql.metrics import normal
from azoic_sql.metrics.pricing import Book, gini_of, open_book
from azoic_sql.reduce import influence
from azoic_sql.reduce.concordance import concordance
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source

#: From about this many effective claims, the interval is the normal one.
ENOUGH_CLAIMS = 50
_POLICIES = influence.Sampling(yy="yy", ww="ww", yw="yw", y_draws="draws", w_draws="draws")


@metric()
def gini_interval(
    data: Source,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    confidence: float = 0.95,
    base: Column | None = None,
) -> ir.Table:
    """How sure is the Gini index? Its standard error and interval.

    The variance is that of Frees, Meyers and Cummings, with ties. It assumes independent rows and
    scores fixed in advance. Below some 50 effective claims the interval is widened towards
    Student's t. With very heavy claims it is still too narrow: cap them.

    Unlike scikit-learn, `y_true` is the claim amount, `y_pred` a rate per unit of exposure, and
    `sample_weight` the exposure.

    Args:
        confidence: The interval's level.
        base: Today's rate. Ranks by prediction / base, and cumulates base premium for exposure.

    Returns:
        `gini`, `se`, `lower`, `upper`.

    Example:
        >>> book = {"claims": [0, 1, 0, 3], "rate": [1, 2, 2, 3]}
        >>> az.gini_interval(book, "claims", "rate").round(3)
            gini     se  lower  upper
        0  0.562  0.189   -1.0    1.0
    """
    z = normal.critical_value(confidence)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid, base)

    return book.each_model(lambda rate: gini_with_interval(book, rate, z))


@metric()
def gini_test(
    data: Source,
    y_true: Column,
    pred_a: Column,
    pred_b: Column,
    sample_weight: Column | None = None,
    *,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    confidence: float = 0.95,
) -> ir.Table:
    """Does one model really rank better than another? A paired test of their Gini indices.

    Two-sided. It assumes independent rows and scores fixed in advance.

    Unlike scikit-learn, `y_true` is the claim amount, each prediction a rate per unit of exposure,
    and `sample_weight` the exposure.

    Args:
        pred_a: The first model's predicted rate.
        pred_b: The second model's predicted rate.
        confidence: The level of the interval for the difference, A less B.

    Returns:
        `gini_a`, `gini_b`, `difference`, `se`, `lower`, `upper`, `z`, `p_value`.

    Example:
        >>> book = {"claims": [0, 1, 0, 3], "new": [1, 2, 2, 3], "old": [2, 1, 3, 4]}
        >>> az.gini_test(book, "claims", "new", "old")[["difference", "se", "p_value"]].round(3)
           difference     se  p_value
        0       0.188  0.259    0.469
    """
    z = normal.critical_value(confidence)
    book = open_book(data, y_true, pred_a, sample_weight, by, on_invalid)
    second = book.rows.number(pred_b).value
    keys, join = list(book.rows.keys), book.rows.dialect.join

    def of_model(first: ir.Value) -> ir.Table:
        rankings = _ranking(book, first), _ranking(book, second)
        a, b = (concordance(ranking) for ranking in rankings)
        both = join(a.select(*keys, gini_a=gini_of(a)), b.select(*keys, gini_b=gini_of(b)), keys)
        variance = influence.variance_of_difference(rankings, (a, b), _POLICIES)
        return normal.paired_test(join(both, variance, keys), "gini_a", "gini_b", z, widest=2)

    return book.each_model(of_model)


def gini_with_interval(book: Book, rate: ir.Value, z: ir.Value) -> ir.Table:
    """`gini`, `se`, `lower` and `upper`, by group."""
    ranking, keys = _ranking(book, rate), list(book.rows.keys)
    pairs = concordance(ranking)
    t = book.rows.dialect.join(pairs, influence.variance(ranking, pairs, _POLICIES), keys)
    # Kish's count: this many equal claims would carry as much information.
    t = t.select(*keys, gini=gini_of(t), se=t.variance.sqrt(), claims=divide(t.y * t.y, t.yy))
    # With few claims the standard error is itself a rough estimate, so z moves towards Student's t.
    excess = ibis.greatest(
        1 / ibis.greatest(t.claims - 1, number(1e-9)) - 1 / number(ENOUGH_CLAIMS), 0
    )
    widened = z * (
        1 + (z * z + 1) * excess / 4 + (5 * z**4 + 16 * z * z + 3) * excess * excess / 96
    )
    # A single claim says nothing of how claims vary, even if the formula gives an error of 0.
    reach = (t.se.notnull() & (t.claims < number(1 + 1e-6))).ifelse(2, widened * t.se)
    return t.select(*keys, "gini", "se", **normal.interval(t.gini, reach, number(1), -1, 1))


def _ranking(book: Book, rate: ir.Value) -> Ranking:
    w, y = book.ranking(rate).measures["w"], book.y
    return book.ranking(rate, yy=y * y, yw=y * w, ww=w * w, draws=number(1))
