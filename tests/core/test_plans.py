"""Every fast plan gives what the obvious one gives. Limits are shrunk so small tables take them."""

import numpy as np
import pyarrow as pa
import pytest
from conformance import books
from conformance.compare import assert_same

import azoic_sql as az
from azoic_sql.engine import drivers, shared_work
from azoic_sql.engine import session as sessions
from azoic_sql.reduce import influence, survey, tolerance

ROWS = 3000
SHAPES = (
    [{"scores": name} for name in books.SCORES]
    + [{"outcomes": name} for name in books.OUTCOMES if name != "some claims"]
    + [
        {"weights": "some zero"},
        {"weights": "lopsided"},
        {"scores": "tied", "weights": "some zero"},
    ]
)


def portfolio(name="book", rows=ROWS, **shape):
    rng = np.random.default_rng(7)
    columns = books.shape(rng, rows, **shape)
    if "outcomes" not in shape:
        columns["y"] *= rng.random(rows) < 0.3
    return books.book(name, columns)


ALL = pa.concat_tables(portfolio(str(shape), 800, **shape) for shape in SHAPES)


@pytest.fixture
def fast(monkeypatch):
    for name, value in {"HEAD": 1, "SORT_LIMIT": 0, "SMALL_GROUP": 0, "SAMPLE_ONE_IN": 2}.items():
        monkeypatch.setattr(survey, name, value)
    monkeypatch.setattr(sessions, "FEW_ROWS", 0)
    monkeypatch.setattr(tolerance, "ROWS_PER_CELL", 0)
    return monkeypatch


def obvious(function, data, **arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(survey, "sorts_cheaply", lambda *_: True)
        return function(data, **arguments)


def statements(function, data, **arguments):
    table = az.read(data)
    with shared_work(table) as session:
        session.shared = False
        return function(table, **arguments), "\n".join(session.statements)


FAST_CALLS = {
    name: books.CALLS[name][::2]
    for name in ("gini", "deciles", "binned one-way", "double lift", "thresholds", "gains", "auc")
} | {
    "ranks": ("gini", books.UNWEIGHTED),
    "event ranks": ("auc_rank", books.UNWEIGHTED | {"y_true": "event"}),
    "counted summary": ("binary_summary", books.UNWEIGHTED | {"y_true": "event"}),
    "thinned lorenz": ("lorenz", books.RANKING | {"max_points": 17}),
    "thinned roc": ("roc_points", books.BINARY | {"max_points": 40}),
    "thinned precision": ("pr_points", books.BINARY | {"max_points": 9}),
    "psi": ("psi_table", {"feature": "s", "reference": portfolio(), "by": "book"}),
}


@pytest.mark.parametrize("call", FAST_CALLS)
def test_fast_plan_equals_the_obvious_one(fast, call):
    name, arguments = FAST_CALLS[call]
    answer, sql = statements(getattr(az, name), ALL, **arguments)
    assert '"cell"' in sql or "CUME_DIST" in sql
    assert_same(answer, obvious(getattr(az, name), ALL, **arguments), "book")


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "-".join(shape.values()))
def test_cells_fitted_to_each_shape(fast, shape):
    data, arguments = portfolio(**shape), {"y_true": "y", "y_pred": "s", "sample_weight": "w"}
    expected = obvious(az.gini, data, **arguments)
    assert az.gini(data, **arguments) == pytest.approx(expected, abs=1e-12)
    assert abs(az.gini(data, **arguments, tolerance=0.01) - expected) <= 0.01


@pytest.mark.parametrize("by", [None, "half"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("lorenz", {"y_true": "y", "y_pred": "s", "sample_weight": "w", "max_points": 30}),
        ("roc_points", {"y_true": "event", "y_pred": "s", "max_points": 30}),
        ("gini_interval", {"y_true": "y", "y_pred": "s", "sample_weight": "w"}),
        ("auc_interval", {"y_true": "event", "y_pred": "s"}),
        ("gini_test", {"y_true": "y", "pred_a": "s", "pred_b": "b", "sample_weight": "w"}),
    ],
)
def test_the_histogram_of_the_index_is_reused(fast, name, arguments, by):
    for constant in ("EXACT_UP_TO", "FINENESS", "PAIRED_FINENESS"):
        fast.setattr(influence, constant, 0 if constant == "EXACT_UP_TO" else 4000)
    rng, rows = np.random.default_rng(3), 60_000
    data = {name: rng.lognormal(0, 0.3, rows) for name in "sbw"} | {"half": np.arange(rows) % 2}
    data["event"] = rng.random(rows) < data["s"] / 5
    data["y"] = data["event"] * rng.gamma(2, 1, rows)
    answer, sql = statements(getattr(az, name), data, **arguments, by=by)
    assert '"cell" >> ' in sql
    expected = obvious(getattr(az, name), data, **arguments, by=by)
    for column in set(expected) - {"p_value", "lower", "upper"}:
        close = 1e-3 if column in ("se", "z") else 1e-9
        assert answer[column].tolist() == pytest.approx(expected[column].tolist(), rel=close)


def test_cells_of_the_claims_are_not_reused_far_from_them(fast):
    event = np.arange(20_000) % 5 == 0
    data = {"y": event, "s": np.random.default_rng(3).lognormal(0, 0.3, 20_000) * (1e-9 + event)}
    answer, sql = statements(az.roc_points, data, y_true="y", y_pred="s", max_points=30)
    assert " >> " in sql and " >> " not in sql.splitlines()[-1]
    assert_same(answer, obvious(az.roc_points, data, y_true="y", y_pred="s", max_points=30))


def test_a_small_table_takes_one_statement(monkeypatch):
    ran, execute = [], drivers.execute
    table = az.read(portfolio())
    monkeypatch.setattr(drivers, "execute", lambda *given: ran.append(given) or execute(*given))
    az.calibration_table(table, "y", "s", "w", by="book")
    assert len(ran) == 1


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    "data", [portfolio(), portfolio(outcomes="all claims"), ALL], ids=["one", "dense", "all shapes"]
)
def test_slices_merge_to_the_whole(fast, data, weight):
    fast.setattr(sessions.LiveSession, "memory_bytes", lambda self: len(data) * 10)
    arguments = books.RANKING | {"sample_weight": weight}
    answer, sql = statements(az.gini, data, **arguments)
    assert "-Infinity" in sql
    assert_same(answer, obvious(az.gini, data, **arguments), "book")


@pytest.mark.parametrize("sliced", [False, True])
@pytest.mark.parametrize("bad", [None, np.nan, np.inf])
def test_fast_plans_notice_an_invalid_score(fast, bad, sliced):
    if sliced:
        fast.setattr(sessions.LiveSession, "memory_bytes", lambda self: ROWS * 10)
    clean = portfolio()
    row = clean.slice(0, 1).to_pylist()[0] | {"s": bad, "y": 0.0}
    data = pa.concat_tables([clean, pa.Table.from_pylist([row], clean.schema)])
    with pytest.raises(az.DataError, match=r"'s' is \w+ in 1 row"):
        az.gini(data, "y", "s", "w")
    with pytest.warns(az.DroppedRowsWarning):
        dropped = az.gini(data, "y", "s", "w", on_invalid="drop")
    assert dropped == pytest.approx(
        obvious(az.gini, clean, y_true="y", y_pred="s", sample_weight="w")
    )


@pytest.mark.parametrize("layout", ["shuffled", "sorted", "a large tie"])
def test_cells_follow_the_first_rows_only_where_they_stand_for_all(fast, layout):
    fast.setattr(survey, "HEAD", 2000)
    rng = np.random.default_rng(1)
    score = rng.uniform(1, 2, 40_000) * (layout != "a large tie" or rng.random(40_000) < 0.5)
    data = {"y": rng.poisson(0.1, 40_000), "s": np.sort(score) if layout == "sorted" else score}
    arguments = {"y_true": "y", "y_pred": "s"}
    answer, sql = statements(az.calibration_table, data, **arguments)
    assert '"cell"' in sql and ("HASH" in sql) == (layout != "shuffled")
    assert_same(answer, obvious(az.calibration_table, data, **arguments))
    near = az.gini(data, **arguments, tolerance=1e-3)
    assert near == pytest.approx(obvious(az.gini, data, **arguments), abs=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_float_keeps_its_rank(fast, sign):
    """It is what np.nan_to_num leaves in place of infinity."""
    fast.setattr(survey, "HEAD", 1000)
    rng = np.random.default_rng(1)
    data = {"y": rng.poisson(0.1, 40_000), "s": sign * rng.lognormal(0, 0.5, 40_000)}
    data["y"][-100:], data["s"][-100:] = 0, sign * np.finfo(float).max
    arguments = {"y_true": "y", "y_pred": "s"}
    expected = obvious(az.gini, data, **arguments)
    assert az.gini(data, **arguments) == pytest.approx(expected, abs=1e-12)
    assert az.gini(data, **arguments, tolerance=1e-3) == pytest.approx(expected, abs=1e-3)


def test_tolerance_refines_where_one_cell_hides_the_ranking(fast):
    score = 1 + np.arange(ROWS) * 1e-9
    data = {"y": (np.arange(ROWS) > ROWS * 0.8) * 1.0, "s": score}
    assert az.auc_rank(data, "y", "s", tolerance=1e-3) == pytest.approx(1, abs=1e-3)
    lazy = az.expr.auc_rank(data, "y", "s", tolerance=1e-3).to_pandas()
    assert lazy.auc.tolist() == pytest.approx([1], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("gini_interval", {"y_true": "y", "y_pred": "s", "sample_weight": "w"}),
        ("gini_test", {"y_true": "y", "pred_a": "s", "pred_b": "b", "sample_weight": "w"}),
        ("auc_test", {"y_true": "event", "pred_a": "s", "pred_b": "b"}),
    ],
)
@pytest.mark.parametrize("scores", ["distinct", "crowded"])
def test_errors_from_cells_are_proved_or_redone(fast, name, arguments, scores):
    fast.setattr(influence, "EXACT_UP_TO", 0)
    data = portfolio(rows=40_000, scores=scores)
    data = data.set_column(
        data.column_names.index("b"), "b", data["s"].take(np.arange(40_000)[::-1])
    )
    expected = obvious(getattr(az, name), data, **arguments).se[0]
    answer, sql = statements(getattr(az, name), data, **arguments)
    assert answer.se[0] == pytest.approx(expected, rel=1e-3 if scores == "distinct" else 1e-9)
    assert "doubt" in sql
    if scores == "crowded":
        lazy = getattr(az.expr, name)(data, **arguments).to_pandas()
        assert lazy.se[0] == pytest.approx(expected, rel=1e-9)


def test_the_bootstrap_from_cells_agrees_with_that_from_blocks(fast):
    arguments = {"y_true": "event", "y_pred": "s", "method": "bootstrap"}
    expected = obvious(az.auc_interval, portfolio(), **arguments).se[0]
    assert az.auc_interval(portfolio(), **arguments).se[0] == pytest.approx(expected, rel=0.08)


def test_shared_work_ranks_a_model_once(fast):
    table = az.read(portfolio())
    with shared_work(table) as session:
        gini = az.gini(table, "y", "s", "w")
        done = len(session.statements)
        assert az.lorenz(table, "y", "s", "w").gini[0] == gini
        assert "claim_s" in "".join(session.statements[:done])
        assert "claim_s" not in "".join(session.statements[done:])


def test_every_pass_sees_the_same_sample(fast):
    table = az.read(portfolio()).mutate(one=1).sample(0.5)
    deciles = az.calibration_table(table, "one", "s")
    assert np.ptp(deciles.exposure) <= 1
