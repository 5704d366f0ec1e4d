"""An error bar on the Gini index, and a paired test of two models."""

from __future__ import annotations

import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine.dialects import number
from azoic_sql.metrics import normal
from azoic_sql.metrics.pricing import Book, gini_of, open_book
from azoic_sql.reduce import influence
from azoic_sql.reduce.concordance import concordance
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, OnInvalid
from azoic_sql.sources import Source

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
    scores fixed in advance. With few or very heavy claims the interval is too narrow.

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
        0  0.562  0.189  0.192  0.933
    """
    z = normal.critical_value(confidence)
    book = open_book(data, y_true, y_pred, sample_weight, by, on_invalid, base)

    def of_model(rate: ir.Value) -> ir.Table:
        found = gini_and_se(book, rate)
        return found.mutate(**normal.interval(found.gini, found.se, z, -1, 1))

    return book.each_model(of_model)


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


def gini_and_se(book: Book, rate: ir.Value) -> ir.Table:
    """`gini` and its `se`, by group."""
    ranking, keys = _ranking(book, rate), list(book.rows.keys)
    pairs = concordance(ranking)
    found = book.rows.dialect.join(pairs, influence.variance(ranking, pairs, _POLICIES), keys)
    return found.select(*keys, gini=gini_of(found), se=found.variance.sqrt())


def _ranking(book: Book, rate: ir.Value) -> Ranking:
    w, y = book.ranking(rate).measures["w"], book.y
    return book.ranking(rate, yy=y * y, yw=y * w, ww=w * w, draws=number(1))
