"""Bad input never gives a plausible number."""

import math

import ibis
import pyarrow as pa
import pytest
from conformance.books import CALLS
from conformance.surfaces import COLUMN_ARGUMENTS

import azoic_sql as az

ROWS = pa.table(
    {
        "y": [0.0, 1, 1, 0],
        "s": [0.1, 0.4, 0.5, 0.6],
        "w": [2.0, 1, 1, 1],
        "with_null": [1.0, 1, None, 1],
        "with_nan": [0.1, 0.4, math.nan, 0.6],
        "with_infinity": [1, 1, math.inf, 1],
        "with_minus_infinity": [1, 1, -math.inf, 1],
        "with_negative": [2.0, 1, -1, 1],
        "with_zero": [1.0, 1, 0, 1],
        "three_values": [0, 1, 2, 0],
        "text": ["good", "good", "bad", "bad"],
    }
)
GOOD = {"y_true": "y", "y_pred": "s", "sample_weight": "w"}


@pytest.mark.parametrize(
    ("name", "argument", "column"),
    [
        ("op_ratio", "y_true", "with_null"),
        ("op_ratio", "y_pred", "with_minus_infinity"),
        ("gini", "y_true", "with_negative"),
        ("gini", "y_true", "with_nan"),
        ("gini", "y_pred", "with_infinity"),
        ("calibration_table", "sample_weight", "with_null"),
        ("calibration_table", "sample_weight", "with_infinity"),
        ("deviance", "y_pred", "with_zero"),
        ("auc_rank", "y_pred", "with_nan"),
        ("auc_rank", "sample_weight", "with_negative"),
        ("auc_rank", "y_true", "three_values"),
    ],
)
def test_an_invalid_row_is_refused(surface, name, argument, column):
    surface.assert_refuses(name, ROWS, column, **GOOD | {argument: column})


ARGUMENTS = {name: arguments for name, _, arguments in CALLS.values()}
NO_ROWS = ROWS.slice(0, 0)


def scored_by(name, score):
    columns = {"y_true": "y", "y_pred": score, "pred_a": "s", "pred_b": score}
    return {
        argument: columns.get(argument, "w") if argument in COLUMN_ARGUMENTS else value
        for argument, value in ARGUMENTS[name].items()
        if argument not in ("by", "freq")
    }


@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_metric_refuses_a_nan_score(duckdb_surface, name):
    duckdb_surface.assert_refuses(name, ROWS, "with_nan", **scored_by(name, "with_nan"))


@pytest.mark.parametrize("name", ARGUMENTS)
def test_every_function_refuses_no_rows(name):
    for data in (NO_ROWS, az.read(ROWS).filter(ibis._.s > 1)):
        with pytest.raises(az.DataError, match="no rows"):
            getattr(az, name)(data, **scored_by(name, "with_zero"))


@pytest.mark.parametrize("name", ["gini", "calibration_table"])
def test_no_rows_is_refused(surface, name):
    surface.assert_refuses(name, NO_ROWS, "no rows", **GOOD)


def test_one_error_names_each_column_its_count_and_the_way_out(eager_surface):
    columns = {"y_true": "with_null", "y_pred": "with_nan", "sample_weight": "with_negative"}
    with pytest.raises(az.DataError) as caught:
        eager_surface.run("op_ratio", ROWS, **columns)
    for words in [*columns.values(), "1 row", "on_invalid"]:
        assert words in str(caught.value)


def test_a_dropped_row_leaves_every_sum(eager_surface):
    data = pa.table({"y": [10.0, None, 20], "s": [10.0, 10, 20]})
    with pytest.warns(az.DroppedRowsWarning, match="1 "):
        result = eager_surface.run("op_ratio", data, y_true="y", y_pred="s", on_invalid="drop")
    assert result.o_p_ratio.tolist() == [1]


def test_a_dropped_row_leaves_every_model(eager_surface):
    with pytest.warns(az.DroppedRowsWarning):
        result = eager_surface.run(
            "auc_rank", ROWS, y_true="y", y_pred=["with_nan", "w"], on_invalid="drop"
        )
    assert dict(zip(result.model, result.auc, strict=True)) == {"with_nan": 1 / 2, "w": 1 / 4}


def test_an_expression_drops_rows_on_request(open_surface):
    arguments = {"y_true": "y", "y_pred": "with_nan", "on_invalid": "drop"}
    assert open_surface("expr").run("auc_rank", ROWS, **arguments).auc.tolist() == [1 / 2]


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("gini", {"y_pred": "with_nun"}, "with_nan"),
        ("gini", {"y_true": "text"}, "text"),
        ("auc_rank", {"y_true": "text"}, "pos_label"),
        ("auc_rank", {"y_true": "three_values"}, "pos_label"),
        ("auc_interval", {}, "weight_kind"),
        ("binary_summary", {}, "weight_kind"),
    ],
)
def test_the_error_says_what_to_pass(eager_surface, name, changes, words):
    with pytest.raises(ValueError, match=words):
        eager_surface.run(name, ROWS, **GOOD | changes)


def test_the_event_class_is_the_one_named(eager_surface):
    result = eager_surface.run("auc_rank", ROWS, y_true="text", y_pred="s", pos_label="bad")
    assert result.auc.tolist() == [1]


THIN = pa.table({"g": ["fleet", "moped", "van"], "y": [5.0, 7, 1], "w": [1, 0.002, 1 / 366]})
THIN_CALL = {"y_true": "y", "y_pred": "y", "sample_weight": "w", "groups": "g"}


def test_a_thin_segment_is_named(eager_surface):
    eager_surface.assert_refuses("calibration_table", THIN, "moped", **THIN_CALL)


def test_a_thin_segment_can_keep_its_totals(surface):
    table = surface.run("calibration_table", THIN, **THIN_CALL, on_thin="keep")
    assert table.claim_amount.tolist() == [5, 7, 1]
    assert table.observed_pure_premium.tolist() == pytest.approx([5, math.nan, 366], nan_ok=True)
