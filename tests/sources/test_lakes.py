import sys
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from ibis import _

import azoic_sql as az
from azoic_sql.errors import DataError, UsageError
from azoic_sql.sources import open_table, read


@pytest.fixture
def part(tmp_path):
    """Write a Parquet file below the test's folder."""

    def write(name, **columns):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)
        return path

    return write


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ([1], [2.5], [1, 2.5]),
        (pa.array([0.5], pa.float32()), [2**24 + 1], [0.5, 2**24 + 1]),
        (pa.array([0.5], pa.float32()), [0.7], [0.5, 0.7]),
        (pa.array([1], pa.int8()), [2**40], [1, 2**40]),
        ([Decimal("1.5")], [Decimal("2.125")], [1.5, 2.125]),
        ([True], [3], [1, 3]),
        (
            [date(2024, 1, 1)],
            [datetime(2024, 1, 2, 3)],
            [datetime(2024, 1, 1), datetime(2024, 1, 2, 3)],
        ),
        ([None], ["a"], [None, "a"]),
        (pa.array([None], pa.float64()), ["a"], [None, "a"]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), ["a", "b"]),
    ],
)
def test_types_that_differ_between_files_keep_every_value(part, fetch, first, second, values):
    files = [part("a.parquet", n=[1], x=first), part("b.parquet", X=second, n=[2])]
    assert fetch(read(files).order_by("n")) == {"n": [1, 2], "x": values}


def test_types_that_cannot_merge_block_only_their_column(part, fetch, tmp_path):
    part("a.parquet", y=[1], code=[1])
    part("b.parquet", y=[2], code=["01"])
    assert fetch(read(tmp_path).select("y").order_by("y")) == {"y": [1, 2]}
    with pytest.raises(DataError, match=r"'code' holds numbers in .*a\.parquet' but text in .*b\."):
        fetch(read(tmp_path))


def test_a_column_absent_from_some_files_is_missing_there(part, fetch, tmp_path):
    part("a.parquet", y=[1], s=[1])
    part("b.parquet", y=[2], s=[2], new=[7.0])
    assert fetch(read(tmp_path).order_by("y"))["new"] == [None, 7]
    with pytest.raises(DataError, match=r"1 of 2.*'new'"):
        az.gini(tmp_path, "y", "new")
    with pytest.raises(DataError, match="Did you mean 'new'"):
        open_table(tmp_path, ["y", "neww"])


def test_a_writers_leftovers_are_not_data(part, save, fetch, tmp_path):
    part("part-0.snappy.parquet", y=[1])
    part("000001_0", y=[2])
    part("none.parquet", y=pa.array([], pa.int64()))
    part("_temporary/0/part-9.parquet", y=[9])
    part(".part-0.parquet.swp", y=[9])
    for name in ["_SUCCESS", "000002_0", "sub_$folder$"]:
        save(b"", name)
    for name in [".part-0.crc", "part-0.crc", "README", "notes.txt", "schema.json"]:
        save(b"words", name)
    for source in (tmp_path, tmp_path / "*", tmp_path / "**"):
        assert fetch(read(source).order_by("y")) == {"y": [1, 2]}


def test_an_empty_parquet_file_is_left_out_aloud(part, save, fetch, tmp_path):
    part("a.parquet", y=[1])
    save(b"", "b.parquet")
    with pytest.warns(UserWarning, match=r"0 bytes.*b\.parquet"):
        assert fetch(read(tmp_path)) == {"y": [1]}


@pytest.mark.parametrize("name", ["cut.parquet", "part-cut"])
@pytest.mark.parametrize("kept", [2, 40])
def test_a_truncated_file_is_named(part, save, tmp_path, name, kept):
    save(part("a.parquet", y=[1]).read_bytes()[:kept], name)
    with pytest.raises(DataError, match=name):
        read(tmp_path)


def test_partition_values_keep_their_spelling_and_nulls(part, fetch, tmp_path):
    part("year=2023/month=01/day=2023-01-31/_area=a%2Fb c/p.parquet", y=[1])
    part("year=NULL/month=10/day=/_area=__HIVE_DEFAULT_PARTITION__/p.parquet", y=[2])
    part("year=2025/p.parquet", y=[3])
    assert fetch(read(tmp_path).order_by("y")) == {
        "y": [1, 2, 3],
        "year": [2023, None, 2025],
        "month": ["01", "10", None],
        "day": [date(2023, 1, 31), None, None],
        "_area": ["a/b c", None, None],
    }


def test_a_folder_name_never_replaces_a_files_own_column(part, fetch, tmp_path):
    part("exposure=1/year=2024/p.parquet", exposure=[0.5], file_index=[8])
    table = read(tmp_path / "exposure=1")
    assert fetch(table) == {"exposure": [0.5], "file_index": [8], "year": [2024]}


def test_a_filter_on_a_partition_skips_the_other_files(part, fetch, tmp_path):
    part("year=2023/p.parquet", y=[1])
    part("year=2024/p.parquet", y=[2])
    unread = part("year=2025/p.parquet", y=[3])
    table = read(tmp_path)
    unread.write_bytes(b"spoilt")
    assert fetch(table.filter(_.year <= 2024).order_by("y"))["y"] == [1, 2]


def test_awkward_paths_and_globs(part, fetch, tmp_path):
    folder = 'it\'s a "lake" [v1] (é)'
    exact = part(f"{folder}/a[1].parquet", y=[1])
    part(f"{folder}/a1.parquet", y=[2])
    part(f"{folder}/deep/er/b*.parquet", y=[4])
    part(f"{folder}/deep/er/bb.parquet", y=[8])

    def total(source):
        return sum(fetch(read(source))["y"])

    root = tmp_path / folder
    assert total(exact) == 1
    assert total(root / "deep/er/b*.parquet") == 4
    assert total(root / "a?.parquet") == 2
    assert total(root / "*.parquet") == 3
    assert total(root / "**/*.parquet") == total(root) == 15
    assert total([root, exact, root / "deep"]) == 15


def test_files_are_listed_once_and_changes_show(part, fetch, tmp_path):
    part("a.parquet", y=[1])
    part("b.parquet", y=[2])
    table = read(tmp_path)
    (fingerprint,) = table.get_backend().fingerprints
    before = fingerprint()
    part("c.parquet", y=[4])
    assert (sum(fetch(table)["y"]), fingerprint()) == (3, before)
    part("b.parquet", y=[2, 3])
    assert fingerprint() != before
    part("b.parquet", y=[2.5])
    with pytest.raises(DataError, match=r"columns of .*b\.parquet' changed"):
        fingerprint()


def test_nan_is_seen_despite_statistics(part, fetch):
    table = read(part("a.parquet", s=[0.1, float("nan"), 0.6]))
    assert len(fetch(table.filter(_.s > 1))["s"]) == 1


def test_names_that_differ_only_in_case(part, fetch):
    path = part("a.parquet", gbm=[1], GBM=[2])
    assert fetch(open_table(path, ["GBM"])) == {"GBM": [2]}
    with pytest.raises(DataError, match="Several columns"):
        fetch(read(path).select("gbm"))


def test_pandas_and_polars_types_survive_parquet(fetch, tmp_path):
    pd.DataFrame(
        {
            "band": pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True),
            "quarter": pd.PeriodIndex(["2024Q2", "2023Q4"], freq="Q"),
            "at": pd.to_datetime(["2024-04-01 00:30", None]).tz_localize("Europe/Paris"),
        }
    ).to_parquet(tmp_path / "a.parquet")
    assert fetch(read(tmp_path / "a.parquet").order_by("band")) == {
        "band": ["low", "high"],
        "quarter": ["2023Q4", "2024Q2"],
        "at": [None, datetime(2024, 4, 1, 0, 30)],
    }
    bands = pl.Series(["high", "low"], dtype=pl.Enum(["low", "high"]))
    pl.DataFrame({"band": bands}).write_parquet(tmp_path / "b.parquet")
    assert (
        fetch(read(tmp_path).select("band").order_by("band"))["band"] == ["low"] * 2 + ["high"] * 2
    )


def test_orders_that_disagree_give_plain_text(part, fetch, tmp_path):
    part("a.parquet", band=pd.Categorical(["z"], ["z", "a"], ordered=True))
    part("b.parquet", band=pd.Categorical(["b"], ["b"], ordered=True))
    assert fetch(read(tmp_path).order_by("band")) == {"band": ["b", "z"]}


def test_a_mixed_or_empty_folder_is_refused(part, save, tmp_path):
    with pytest.raises(DataError, match="no Parquet or CSV file"):
        read(tmp_path)
    with pytest.raises(DataError, match="no Parquet or CSV file"):
        read(tmp_path / "*.parquet")
    part("a.parquet", y=[1])
    save("y\n1\n", "a.csv")
    with pytest.raises(DataError, match=r"not all Parquet or all CSV.*glob"):
        read(tmp_path)


def test_iceberg_is_not_read_as_plain_files(part, save, tmp_path):
    part("data/a.parquet", y=[1])
    save("{}", "metadata/v1.metadata.json")
    with pytest.raises(DataError, match="in Iceberg format"):
        read(tmp_path)


@pytest.fixture
def delta(tmp_path):
    path = tmp_path / "my delta"
    write_deltalake(path, pa.table({"y": [9.0], "s": [9], "m": ["01"]}), partition_by=["m"])
    current = pa.table({"y": [0.0, 4.0], "s": [1, 2], "m": ["01", None]})
    write_deltalake(path, current, mode="overwrite")
    return path


def test_delta_is_read_at_its_current_version(delta, fetch):
    table = read(delta)
    write_deltalake(delta, pa.table({"y": [5.0], "s": [0], "m": ["02"]}), mode="append")
    assert fetch(table.order_by("s")) == {"y": [0, 4], "s": [1, 2], "m": ["01", None]}
    assert az.op_ratio(delta, "y", "s") == 3


@pytest.mark.parametrize("inside", ["m=01", "**/*.parquet", ".."])
def test_a_delta_tables_files_are_not_read_as_a_lake(delta, inside):
    with pytest.raises(DataError, match="my delta' is a table in Delta format"):
        read(delta / inside)


def test_delta_features_that_arrow_cannot_apply_are_refused(tmp_path):
    settings = {"delta.enableDeletionVectors": "true"}
    write_deltalake(tmp_path, pa.table({"y": [1]}), configuration=settings)
    with pytest.raises(DataError, match="deletion vectors"):
        read(tmp_path)


def test_delta_without_its_extra_names_the_command(delta, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[delta\]"'):
        read(delta)
