import math
from collections import Counter

import ibis
import numpy as np
import pandas as pd
import pytest
from charts.drawing import Drawing
from pytest import approx
from reporting.pages import Page
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance, roc_auc_score

import azoic_sql as az
from azoic_sql.engine import drivers

HOSTILE = "</script><b>"


@pytest.fixture(scope="module")
def book():
    """`good` knows the risk but for one zone; `flat` is noise at half the right level."""
    rng, n = np.random.default_rng(0), 8000
    risk, exposure = rng.lognormal(0, 0.7, n), rng.uniform(0.2, 1, n)
    zone = rng.choice(["=1+1", HOSTILE, "plain", "dear"], n, p=[0.3, 0.3, 0.3, 0.1])
    frame = pd.DataFrame(
        {
            "claims": 100.0 * rng.poisson(0.4 * risk * exposure * np.where(zone == "dear", 2, 1)),
            "exposure": exposure,
            "good": 44 * risk,
            "flat": rng.uniform(25, 31, n),
            "today": 50.0,
            "zone": zone,
            "year": rng.choice([2024.0, 2025.0], n),
        }
    )
    frame.loc[0, ["claims", "exposure", "good"]] = [700, 0.5, np.nan]
    frame.loc[1, ["claims", "exposure"]] = [-5, 0.25]
    frame.loc[2:3, ["claims", "exposure"]] = [[300, 0], [0, 0]]
    frame.loc[4, ["claims", "exposure", "flat"]] = [900, 1, 0]
    frame.loc[5, ["claims", "exposure", "year", "zone"]] = [0, 0.001, np.nan, "tiny"]
    return frame


@pytest.fixture(scope="module")
def pricing(book, tmp_path_factory):
    """The page, and every statement that ran for it."""
    path, ran, execute = tmp_path_factory.mktemp("report") / "r.html", [], drivers.execute
    with pytest.MonkeyPatch.context() as patch, pytest.warns(az.DroppedRowsWarning) as warned:
        patch.setattr(drivers, "execute", lambda *a: ran.append(a[1]) or execute(*a))
        az.report(
            *(book, "claims", ["flat", "good"], "exposure"),
            path=path,
            features=["zone"],
            periods="year",
            base="today",
            on_invalid="drop",
            feature_psi=True,
            title=HOSTILE,
            source_label="postgresql://me:hunter2@db/book",
        )
    assert len(warned) == 1
    return Page(path), ran


def test_the_answer_names_the_winner_the_level_and_the_planted_segment(pricing):
    page, _ = pricing
    assert page.findings["Ranking"].startswith("good ranks best")
    assert "supports its lead over flat" in page.findings["Ranking"]
    assert "flat predicts too little" in page.findings["Level"]
    assert "good predicts" not in page.findings["Level"]
    assert "Under good: zone dear (O/P 1." in page.findings["Segments"]
    assert "a gain over today for good" in page.findings["Today's premium"]
    assert "no gain over today for flat" in page.findings["Today's premium"]
    assert page.alerts == {"Level", "Segments", "Data"}


def test_every_row_is_accounted_for(pricing, book):
    lines = pricing[0].table("Rows read, used and left out").set_index("Item").iloc[:, :3]
    total = np.array([len(book), book["exposure"].sum(), book["claims"].sum()])
    expected = {
        "Read": total,
        "Dropped: column 'claims' is negative": [1, 0.25, -5],
        "Dropped: column 'good' is NULL, NaN or infinite": [1, 0.5, 700],
        "Used": total - [2, 0.75, 695],
        "Of which: zero exposure": [2, 0, 300],
        "Of which: a prediction of zero or less": [1, 1, 900],
        "Of which: a base rate of zero or less": [0, 0, 0],
        "Of which: no period": [1, 0.001, 0],
    }
    assert list(lines.index) == list(expected)
    assert lines.to_numpy() == approx(np.array(list(expected.values())))


def test_awkward_rows_leave_only_the_exhibits_that_cannot_take_them(pricing, book):
    page, used = pricing[0], book["claims"][2:].sum()

    def claims(title):
        table = page.table(title)
        return (table[table["model"] == "good"] if "model" in table else table)[
            "claim_amount"
        ].sum()

    for title in ("The answer", "Lift", "One-way: zone", "Loss ratios on today"):
        assert claims(title) == approx(used)
    assert claims("Double lift: good against flat") == approx(used - 900)
    assert claims("Stability") == approx(used - 1200)
    assert page.table("Actual against predicted")["rows"].sum() == 4 * (len(book) - 5)
    fit = book[5:]
    arguments = {"sample_weight": fit["exposure"], "power": 1.5}
    for row in page.table("The answer").itertuples():
        pair = fit["claims"] / fit["exposure"], fit[row.model]
        assert row.deviance == approx(mean_tweedie_deviance(*pair, **arguments))
        assert row.d2 == approx(d2_tweedie_score(*pair, **arguments))


def test_psi_compares_each_period_with_the_first(pricing, book):
    dated = book[2:].dropna(subset="year")
    then, now = (
        part.groupby("zone")["exposure"].sum() / part["exposure"].sum()
        for _, part in dated.groupby("year")
    )
    table = pricing[0].table("Population stability index against 2024")
    assert list(table["variable"].unique()) == ["flat", "good", "zone"]
    found = table["psi"][table["variable"] == "zone"].sum()
    assert found == approx(((now - then) * np.log(now / then)).sum())


def test_the_source_is_named_without_its_password(pricing):
    assert "@db/book" in pricing[0].html and "hunter2" not in pricing[0].html


def test_a_thin_segment_is_kept_and_marked(pricing):
    table = pricing[0].table("One-way: zone")
    assert set(table["level_label"][table["thin"]]) == {"tiny"}
    assert "Thin segments: 1 of 5" in pricing[0].exhibits["One-way: zone"]


def test_the_users_text_stays_text(pricing):
    page, _ = pricing
    assert HOSTILE not in page.html
    assert {"'=1+1", HOSTILE} <= set(page.table("One-way: zone")["level_label"])
    assert {"=1+1", HOSTILE} <= set(Drawing(page.spec("One-way: zone")).texts)


def test_every_chart_has_marks_a_caption_and_sql_and_no_query_runs_twice(pricing):
    page, ran = pricing
    charts = [title for title in page.exhibits if page.spec(title)]
    assert len(charts) == 10
    for title in charts:
        assert Drawing(page.spec(title)).frames, title
        assert 'class="reading"' in page.exhibits[title] and "<pre>" in page.exhibits[title]
    bodies = Counter(sql.partition(" AS ")[2] if sql.startswith("CREATE") else sql for sql in ran)
    assert [sql for sql, count in bodies.items() if count > 1 and "GROUP BY" in sql] == []


def test_frequency_weights_give_the_report_of_the_cases_that_they_stand_for(tmp_path):
    grades = pd.DataFrame(
        {
            "status": ["bad", "good"] * 3,
            "pd": np.repeat([0.02, 0.1, 0.3], 2),
            "cases": [20, 980, 50, 450, 120, 80],
            "year": [1, 1, 2, 2, 2, 2],
        }
    ).assign(points=lambda t: 1000 * t["pd"])
    path = az.report(
        *(grades, "status", ["pd", "points"], "cases"),
        path=tmp_path / "r.html",
        task="binary",
        pos_label="bad",
        weight_kind="frequency",
        periods="year",
        thresholds=[0.1],
    )
    page, cases = Page(path), grades.loc[grades.index.repeat(grades["cases"])]
    auc = roc_auc_score(cases["status"] == "bad", cases["pd"])
    assert page.table("The answer")["auc"].tolist() == approx([auc, auc])
    assert "pd and points share the highest AUC" in page.findings["Ranking"]
    assert "points lie outside 0 to 1" in page.findings["Scale"]
    bins = page.table("Calibration")
    assert bins["model"].tolist() == ["pd"] * 3
    assert bins["event_rate"].tolist() == approx([0.02, 0.1, 0.6])
    assert bins["o_p_upper"][2] == approx(2 * math.exp(1.959964 * math.sqrt(0.4 / 120)))
    assert "prediction bin 2 (O/P 2.00)" in page.findings["Segments"]
    assert page.table("Operating points")["tp"].tolist() == [170, 190]
    assert page.table("Stability")["auc"][0] == 0.5
    assert "is large" in page.findings["Population"]


def test_findings_name_a_numbered_period_and_do_not_set_the_base_against_itself(book, tmp_path):
    rows = book[6:].assign(wave=book["year"] - 2023)
    options = {"periods": "wave", "base": "flat", "path": tmp_path / "r.html"}
    page = Page(az.report(rows, "claims", ["flat", "good"], "exposure", **options))
    assert "since wave 1" in page.findings["Population"]
    assert "over flat for good" in page.findings["Today's premium"]
    assert "for flat" not in page.findings["Today's premium"]


def test_a_book_without_claims_gets_no_verdict(tmp_path):
    book = {"y": [0, 0, 0], "a": [1, 2, 3]}
    page = Page(az.report(book, "y", "a", path=tmp_path / "r.html"))
    assert "do not vary enough" in page.findings["Ranking"]
    assert "cannot be tested" in page.findings["Level"]


def test_a_sample_is_drawn_once_for_all_exhibits(book, tmp_path):
    sample = az.read(book[6:]).filter(ibis.random() < 0.5)
    page = Page(az.report(sample, "claims", "good", "exposure", path=tmp_path / "r.html"))
    read = page.table("Rows read, used and left out")["Exposure"][0]
    assert page.table("Lift")["exposure"].sum() == approx(read)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, az.DataError, "on_invalid"),
        ({"features": ["zonee"]}, az.DataError, "Did you mean 'zone'"),
        ({"periods": "exposure"}, az.DataError, "more than 400 periods"),
        ({"freq": "year"}, az.UsageError, "needs periods"),
        ({"task": "binary", "base": "today"}, az.UsageError, "base does not apply"),
        ({"task": "binary"}, az.UsageError, "weight_kind"),
    ],
)
def test_a_refusal_leaves_the_old_file(book, tmp_path, options, error, message):
    path = tmp_path / "r.html"
    path.write_text("old")
    with pytest.raises(error, match=message):
        az.report(book, "claims", "good", "exposure", path=path, **options)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.html", "old")]


def test_a_report_may_not_land_in_its_own_lake(book, tmp_path):
    book.to_parquet(tmp_path / "part.parquet")
    with pytest.raises(az.UsageError, match="inside the input folder"):
        az.report(tmp_path, "claims", "good", path=tmp_path / "r.html")
