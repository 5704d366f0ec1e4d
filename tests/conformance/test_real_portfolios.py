"""On real data, the figures that azoic, scikit-learn and pROC give."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from conformance.compare import assert_same

PRICING = {"y_true": "claim_amount", "sample_weight": "exposure"}


@pytest.fixture(scope="session")
def policies(shared_data):
    return pq.read_table(shared_data / "bemtpl97.parquet")


@pytest.fixture(scope="session")
def expected(shared_data):
    return json.loads((shared_data / "bemtpl97_expected.json").read_text())


@pytest.fixture(scope="session")
def patients(shared_data):
    table = pyarrow.csv.read_csv(shared_data / "asah.csv")
    return table.append_column("poor", pc.equal(table["outcome"], pa.scalar("Poor")))


@pytest.mark.parametrize(("name", "column"), [("gini", "gini"), ("op_ratio", "o_p_ratio")])
def test_scalars(surface, policies, expected, name, column):
    models = list(expected[name])
    result = surface.run(name, policies, **PRICING, y_pred=models)
    assert_same(result, {"model": models, column: list(expected[name].values())})


def test_the_oracle(surface, policies, expected):
    summary = surface.run("summary_table", policies, **PRICING, y_pred="gbm")
    figures = {"gini": [expected["gini"]["gbm"]], "oracle_gini": [expected["oracle_gini"]]}
    assert_same(summary, figures)


def test_lorenz_curves_carry_the_exact_gini(eager_surface, policies, expected):
    curves = eager_surface.run("lorenz", policies, **PRICING, y_pred=["glm"], oracle=True)
    ginis = {"glm": expected["gini"]["glm"], "oracle": expected["oracle_gini"]}
    assert set(curves.model) == set(ginis)
    for model, curve in curves.groupby("model"):
        assert len(curve) <= 1000
        assert curve.gini.tolist() == pytest.approx([ginis[model]] * len(curve), rel=1e-9)
        assert curve[["exposure_pct", "claims_pct"]].iloc[[0, -1]].to_numpy().tolist() == [
            [0, 0],
            [1, 1],
        ]


TABLES = {
    "calibration_table gbm, claim_count": {"y_pred": "gbm", "claim_count": "claim_count"},
    "calibration_table glm, groups=coverage": {"y_pred": "glm", "groups": "coverage"},
    "one_way_table gbm, feature=driver_age, n_bins=10": {"y_pred": "gbm", "feature": "driver_age"},
    "one_way_table gbm, feature=fuel": {"y_pred": "gbm", "feature": "fuel"},
    "double_lift_table gbm against glm (mean_ratio left out)": {"pred_a": "gbm", "pred_b": "glm"},
    "stability_table gbm, periods=bonus_malus": {"y_pred": "gbm", "periods": "bonus_malus"},
}


@pytest.mark.parametrize("title", TABLES)
def test_tables(surface, policies, expected, title):
    arguments = {name: v for name, v in TABLES[title].items() if name not in surface.lacks}
    result = surface.run(title.split()[0], policies, **PRICING, **arguments)
    assert_same(
        result, pd.DataFrame(expected[title]).drop(columns=[*surface.lacks], errors="ignore")
    )
    if "level_label" in result:
        assert result.level_label.tolist() == [row["level_label"] for row in expected[title]]


def test_binary_figures(surface, policies, expected):
    result = surface.run("binary_summary", policies, y_true="has_claim", y_pred=["p_glm", "p_gbm"])
    for model, figures in expected["binary"].items():
        row = result.set_index("model").loc[model]
        assert row[list(figures)].to_dict() == pytest.approx(figures, rel=1e-9)


def test_no_expected_figure_is_left_out(expected):
    assert set(expected) == {"made_with", "gini", "oracle_gini", "op_ratio", "binary", *TABLES}


def test_delong_variances(surface_or_reference, patients):
    models = ["wfns", "s100b"]
    result = surface_or_reference.run("auc_interval", patients, y_true="poor", y_pred=models)
    variances = {"model": models, "variance": [0.00146991470882363, 0.00266868245717244]}
    assert_same(result.assign(variance=result.se**2), variances)


def test_delong_test(surface_or_reference, patients):
    columns = {"y_true": "poor", "pred_a": "wfns", "pred_b": "s100b"}
    figures = {
        "lower": 0.0104061769564846,
        "upper": 0.174214419249478,
        "z": 2.20898359144091,
        "p_value": 0.0271757822291882,
    }
    assert_same(surface_or_reference.run("auc_test", patients, **columns), [figures])
