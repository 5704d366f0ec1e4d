"""Many small portfolios in one table, so that one call with `by="book"` tries them all.

Columns: `y` claims, `event` whether there are any, `s` and `b` two models, `w` exposure, `base`
today's rate, and some features.
"""

import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXTBOOK_Y = [1, 1, 0, 1, 0, 0, 1, 0, 0, 0]
TEXTBOOK_S = np.array([0.9, 0.8, 0.7, 0.6, 0.55, 0.5, 0.4, 0.3, 0.2, 0.1])

# Small inputs whose answers are known by hand: see test_known_answers.py.
WORKED = {
    "textbook": {"y": TEXTBOOK_Y, "s": TEXTBOOK_S},
    "textbook, divided": {"y": TEXTBOOK_Y, "s": TEXTBOOK_S / 10},
    "textbook, bent": {"y": TEXTBOOK_Y, "s": TEXTBOOK_S**0.2},
    "tie": {"y": [0, 1, 0, 1], "s": [1, 2, 2, 3]},
    "tie, reordered": {"y": [1, 0, 1, 0], "s": [3, 2, 2, 1]},
    "all tied": {"y": [0, 1, 0, 1], "s": [2, 2, 2, 2]},
    "exposure axis": {"y": [1, 1], "s": [1, 2], "w": [3, 1]},
    "tenths": {"y": [1] * 10, "s": range(1, 11), "w": [0.1] * 10},
    "duplicate edges": {"y": [1] * 5, "s": [1, 1, 2, 2, 2]},
    "big tie": {"y": [1] * 100, "s": [0] * 95 + [1, 2, 3, 4, 5]},
    "zero weight": {"y": [1] * 4, "s": [1, 2, 3, 100], "w": [1, 1, 1, 0]},
    "both classes": {"y": [0, 1], "s": [1, 2]},
    "one class": {"y": [0, 0], "s": [1, 2]},
    "claim above": {"y": [4], "s": [1]},
    "no claim, four": {"y": [0], "s": [4]},
    "no claim, two": {"y": [0], "s": [2]},
    "gini error": {"y": [0, 1, 0, 3], "s": [1, 2, 2, 3], "b": [2, 1, 3, 4]},
    "gini error, weighted": {"y": [0, 1, 0, 3], "s": [1, 2, 2, 3], "w": [2, 1, 1, 4]},
    "kind of weight": {"y": [0, 1, 0, 1], "s": [1, 2, 3, 4], "w": [1, 3, 1, 1]},
    "level error": {"y": [0, 3, 0, 5], "s": [1, 1, 2, 2]},
}

SCORES = {
    "distinct": lambda rng, n: rng.lognormal(5, 0.5, n),
    "probabilities": lambda rng, n: rng.beta(2, 8, n),
    "logits": lambda rng, n: rng.normal(0.4, 2, n),
    "negative": lambda rng, n: -rng.lognormal(0, 1, n),
    "signed zeros": lambda rng, n: rng.choice([-1.0, -0.0, 0.0, 2.5], n),
    "zero": lambda rng, n: np.zeros(n),
    "constant": lambda rng, n: np.full(n, 0.3),
    "tied": lambda rng, n: rng.choice([80.0, 95.5, 120.1, 300.0], n, p=[0.6, 0.2, 0.15, 0.05]),
    "tiny": lambda rng, n: rng.lognormal(0, 1, n) * 1e-12,
    "huge": lambda rng, n: rng.lognormal(0, 3, n) * 1e60,
    "crowded": lambda rng, n: np.append(1 + rng.uniform(0, 1e-9, n - 1), 1e9),
    "adjacent doubles": lambda rng, n: 1 + rng.integers(0, 40, n) * 2.0**-52,
    "clusters": lambda rng, n: rng.choice([1e-6, 1e6], n) * rng.uniform(1, 1.001, n),
}
OUTCOMES = {
    "some claims": lambda rng, n: (rng.random(n) < 0.3) * rng.pareto(1.5, n) * 1000,
    "no claims": lambda rng, n: np.zeros(n),
    "one claim": lambda rng, n: np.eye(1, n, n // 2)[0] * 5000,
    "all claims": lambda rng, n: rng.gamma(2, 500, n),
}
WEIGHTS = {
    "partial": lambda rng, n: np.minimum(rng.integers(2, 700, n) / 365, 1),
    "unit": lambda rng, n: np.ones(n),
    "some zero": lambda rng, n: rng.choice([0, 0.5, 1, 1], n),
    "lopsided": lambda rng, n: 0.01 + rng.pareto(0.7, n),
}


def shape(rng, n, scores="distinct", outcomes="some claims", weights="partial"):
    return {
        "y": OUTCOMES[outcomes](rng, n),
        "s": SCORES[scores](rng, n),
        "b": SCORES["distinct"](rng, n).round(-1) + 10,
        "w": WEIGHTS[weights](rng, n),
        "base": rng.choice([64.0, 100.0, 150.0], n),
        "value": rng.choice([None, np.nan, *rng.normal(0, 9, 18).round(2)], n),
        "doors": rng.integers(2, 6, n),
        "area": rng.choice(["A2", "A10", "A1", None], n),
        "start": np.datetime64("2023-11-01") + rng.integers(0, 240, n),
    }


def book(name, columns):
    n = len(columns["y"])
    filler = {"b": 1, "w": 1, "base": 1, "value": 1, "doors": 4, "area": "A1"}
    filler |= {"start": datetime.date(2026, 4, 1), "book": name}
    columns = {key: [value] * n for key, value in filler.items()} | columns
    columns["event"] = np.asarray(columns["y"]) > 0
    columns["claims"] = columns["event"].astype(int)
    columns = {key: np.asarray(values).tolist() for key, values in columns.items()}
    schema = dict.fromkeys(["y", "s", "b", "w", "base", "value"], pa.float64())
    schema |= {"book": pa.string(), "area": pa.string(), "event": pa.bool_()}
    schema |= {"claims": pa.int32(), "doors": pa.int16(), "start": pa.date32()}
    return pa.table(columns, schema=pa.schema(schema))


def all_books():
    rng = np.random.default_rng(20)
    shapes = {name: shape(rng, 70, scores=name) for name in SCORES}
    shapes |= {name: shape(rng, 70, outcomes=name) for name in OUTCOMES}
    shapes |= {name: shape(rng, 70, weights=name) for name in WEIGHTS}
    shapes["tied, some zero"] = shape(rng, 70, scores="tied", weights="some zero")
    shapes[None] = shape(rng, 70)
    table = pa.concat_tables(book(name, columns) for name, columns in (WORKED | shapes).items())
    return table.take(rng.permutation(len(table)))


BOOKS = all_books()
# The books that a deviance can take.
_unfit = BOOKS.filter((pc.field("s") <= 0) | (pc.field("w") <= 0))["book"]
POSITIVE_BOOKS = BOOKS.filter(pc.invert(pc.is_in(BOOKS["book"], _unfit)))

RANKING = {"y_true": "y", "y_pred": "s", "sample_weight": "w", "by": "book"}
BINARY = RANKING | {"y_true": "event"}
PAIR = {"y_true": "y", "pred_a": "s", "pred_b": "b", "sample_weight": "w", "by": "book"}
BINARY_PAIR = PAIR | {"y_true": "event"}
UNWEIGHTED = {"y_true": "y", "y_pred": "s", "by": "book"}

# Calls that run on every surface, by a short name.
CALLS = {
    "gini": ("gini", BOOKS, RANKING | {"y_pred": ["s", "b"]}),
    "lorenz": ("lorenz", BOOKS, RANKING),
    "op_ratio": ("op_ratio", BOOKS, RANKING),
    "tweedie": ("deviance", POSITIVE_BOOKS, RANKING),
    "poisson": ("deviance", POSITIVE_BOOKS, RANKING | {"power": 1}),
    "deciles": ("calibration_table", BOOKS, RANKING),
    "halves": ("calibration_table", BOOKS, RANKING | {"n_bins": 2}),
    "groups": ("calibration_table", BOOKS, RANKING | {"groups": "area"}),
    "binned one-way": ("one_way_table", BOOKS, RANKING | {"feature": "value", "n_bins": 5,
                                                          "on_thin": "keep"}),
    "double lift": ("double_lift_table", BOOKS, PAIR | {"n_bins": 4}),
    "loss ratios": ("loss_ratio_table", BOOKS, RANKING | {"base": "base", "n_bins": 3}),
    "periods": ("stability_table", POSITIVE_BOOKS, RANKING | {"periods": "doors"}),
    "gini_interval": ("gini_interval", BOOKS, RANKING),
    "gini_test": ("gini_test", BOOKS, PAIR),
    "summary": ("summary_table", POSITIVE_BOOKS, RANKING),
    "roc": ("roc_points", BOOKS, BINARY),
    "auc": ("auc_rank", BOOKS, BINARY),
    "accuracy_ratio": ("accuracy_ratio", BOOKS, BINARY),
    "thresholds": ("threshold_table", BOOKS, BINARY | {"thresholds": [0.6, 120.1]}),
    "precision": ("pr_points", BOOKS, BINARY),
    "gains": ("gains_table", BOOKS, BINARY | {"n_bins": 4}),
    "frequency": ("auc_interval", BOOKS, BINARY | {"weight_kind": "frequency"}),
    "sampling": ("binary_summary", POSITIVE_BOOKS, BINARY | {"weight_kind": "sampling"}),
    "auc_test": ("auc_test", POSITIVE_BOOKS, BINARY_PAIR | {"weight_kind": "sampling"}),
}  # fmt: skip

# Other options of the same statements, which are not worth a server's time.
DUCKDB_CALLS = {
    "unweighted gini": ("gini", BOOKS, UNWEIGHTED),
    "unweighted halves": ("calibration_table", BOOKS, UNWEIGHTED | {"n_bins": 2}),
    "unweighted summary": ("binary_summary", BOOKS, UNWEIGHTED | {"y_true": "event"}),
    "unweighted test": ("auc_test", BOOKS, {"y_true": "event", "pred_a": "s", "pred_b": "b",
                                            "by": "book", "confidence": 0.8}),
    "ordered gini": ("gini", BOOKS, RANKING | {"base": "base"}),
    "ordered lorenz": ("lorenz", BOOKS, RANKING | {"base": "base"}),
    "ordered interval": ("gini_interval", BOOKS, RANKING | {"base": "base", "confidence": 0.99}),
    "squared error": ("deviance", POSITIVE_BOOKS, RANKING | {"power": 0}),
    "one bin": ("double_lift_table", BOOKS, PAIR | {"n_bins": 1}),
    "many bins": ("calibration_table", BOOKS, RANKING | {"n_bins": 250}),
    "few values": ("one_way_table", BOOKS, RANKING | {"feature": "doors"}),
    "category": ("one_way_table", BOOKS, RANKING | {"feature": "area"}),
    "every value": ("one_way_table", BOOKS, RANKING | {"feature": "value", "n_bins": None,
                                                       "on_thin": "keep"}),
    "two keys": ("gini", BOOKS, RANKING | {"by": ["book", "area"]}),
}  # fmt: skip


# Options that change the columns, which a macro cannot do.
PYTHON_CALLS = {
    "counts": ("calibration_table", BOOKS, RANKING | {"claim_count": "claims", "confidence": 0.9}),
    "quarters": ("stability_table", POSITIVE_BOOKS, RANKING | {"periods": "start", "power": 1.2,
                                                               "freq": "quarter",
                                                               "confidence": 0.95}),
}  # fmt: skip


def answer(surface, call, book):
    """One book's rows of a call's result."""
    name, data, arguments = (CALLS | DUCKDB_CALLS | PYTHON_CALLS)[call]
    result = surface.run(name, data, **arguments)
    if "model" in result:
        result = result[result.model == "s"]
    return result[result.book == book].reset_index(drop=True)
