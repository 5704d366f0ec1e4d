"""Agreement with scikit-learn, with weights and ties."""

import numpy as np
import pandas as pd
import pytest
import reference
from conformance.books import SCORES, shape
from sklearn import metrics

import azoic_sql as az


def portfolio(n_rows, scores, outcomes="some claims"):
    rng = np.random.default_rng(list(SCORES).index(scores))
    columns = shape(rng, n_rows, scores, outcomes)
    frame = pd.DataFrame({name: columns[name] for name in "ysw"})
    return frame.assign(event=rng.random(n_rows) < frame.s.rank(pct=True) * 0.4 + 0.05, book=scores)


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.fixture(scope="module")
def books():
    return pd.concat([portfolio(250, scores) for scores in SCORES], ignore_index=True)


@pytest.mark.parametrize("weight", [None, "w"])
def test_curves(books, weight):
    roc = az.roc_points(books, "event", "s", weight, by="book").set_index("book")
    pr = az.pr_points(books, "event", "s", weight, by="book").set_index("book")
    for name, book in books.groupby("book"):
        given = {"y_true": book.event, "y_score": book.s, "sample_weight": book.get(weight)}
        fpr, tpr, thresholds = metrics.roc_curve(**given, drop_intermediate=False)
        ours = roc.loc[[name]]
        assert ours.threshold.tolist() == thresholds.tolist()
        assert (ours.fpr.tolist(), ours.tpr.tolist()) == (close(list(fpr)), close(list(tpr)))
        assert ours.auc.iloc[0] == close(metrics.roc_auc_score(**given))

        precision, recall, thresholds = metrics.precision_recall_curve(**given)
        ours = pr.loc[[name]].iloc[::-1]
        assert ours.threshold.tolist() == thresholds.tolist()
        assert ours.precision.tolist() == close(list(precision[:-1]))
        assert ours.recall.tolist() == close(list(recall[:-1]))
        assert ours.average_precision.iloc[0] == close(metrics.average_precision_score(**given))


@pytest.mark.parametrize("weight", [None, "w"])
def test_auc_by_trapezoids_by_ranks_and_by_counting_pairs(books, weight):
    curves = az.roc_points(books, "event", "s", weight, by="book").groupby("book")
    ranks = az.auc_rank(books, "event", "s", weight, by="book").set_index("book").auc
    for name, book in books.groupby("book"):
        curve = curves.get_group(name)
        pairs = reference.auc_rank(list(book.event), list(book.s), weight and list(book.w))
        assert ranks[name] == close(pairs)
        assert az.auc_trapezoid(curve.fpr, curve.tpr) == close(pairs)


@pytest.mark.parametrize("scores", ["probabilities", "logits", "tied", "tiny", "crowded"])
def test_a_large_table(scores):
    book = portfolio(150_000, scores)
    given = {"y_true": book.event, "y_score": book.s, "sample_weight": book.w}
    assert az.auc_rank(book, "event", "s", "w") == close(metrics.roc_auc_score(**given))
    curve = az.pr_points(book, "event", "s", "w")
    assert curve.average_precision.iloc[0] == close(metrics.average_precision_score(**given))


def test_probability_scores():
    book = portfolio(2000, "probabilities")
    given = book.event, book.s
    [summary] = az.binary_summary(book, "event", "s", "w", weight_kind="sampling").itertuples()
    assert summary.brier == close(metrics.brier_score_loss(*given, sample_weight=book.w))
    assert summary.log_loss == close(metrics.log_loss(*given, sample_weight=book.w))

    threshold = book.s[0]
    [row] = az.threshold_table(book, "event", "s", "w", thresholds=[threshold]).itertuples()
    matrix = metrics.confusion_matrix(book.event, book.s >= threshold, sample_weight=book.w)
    assert [row.tn, row.fp, row.fn, row.tp] == close(list(matrix.ravel()))


@pytest.mark.parametrize("power", [0, 1, 1.01, 1.5, 1.99, 2, 3])
def test_deviance(power):
    book = portfolio(2000, "distinct", "all claims" if power >= 2 else "some claims")
    given = {"y_true": book.y / book.w, "y_pred": book.s, "sample_weight": book.w, "power": power}
    [summary] = az.summary_table(book, "y", "s", "w", power=power).itertuples()
    assert az.deviance(book, "y", "s", "w", power=power) == close(summary.deviance)
    assert summary.deviance == close(metrics.mean_tweedie_deviance(**given))
    assert summary.d2 == close(metrics.d2_tweedie_score(**given))


@pytest.mark.parametrize(("power", "y", "s"), [(2, 0, 1), (1, 1, 0), (1.5, 1, -1), (0.5, 1, 1)])
def test_deviance_refuses_what_scikit_learn_refuses(power, y, s):
    with pytest.raises(ValueError):
        metrics.mean_tweedie_deviance([y], [s], power=power)
    with pytest.raises((az.DataError, az.UsageError)):
        az.deviance({"y": [y], "s": [s]}, "y", "s", power=power)
