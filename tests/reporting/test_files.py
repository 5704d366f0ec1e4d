import csv
import io
import os

import pandas as pd
import pytest

from azoic_sql.errors import UsageError
from azoic_sql.files import atomic_write, csv_text, refuse_input_as_output


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    assert os.listdir(tmp_path) == ["out.txt"]


def test_a_new_file_has_normal_permissions_and_an_old_one_keeps_its_own(tmp_path):
    plain, target = tmp_path / "plain", tmp_path / "out"
    plain.touch()
    with atomic_write(target) as draft:
        draft.write_text("one")
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o600)
    with atomic_write(target) as draft:
        draft.write_text("two")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("two", 0o600)


@pytest.mark.parametrize(("name", "message"), [("absent/out", "Cannot write"), ("", "is a folder")])
def test_a_bad_output_path_fails_before_the_work(tmp_path, name, message):
    with pytest.raises(UsageError, match=message), atomic_write(tmp_path / name):
        pytest.fail("the work began")


@pytest.mark.parametrize(
    ("output", "source", "refused"),
    [
        ("a.csv", "a.csv", True),
        ("link.csv", "a.csv", True),
        ("lake/../a.csv", "a.csv", True),
        ("lake/year=1/out.csv", "lake", True),
        ("lake/out.parquet", "lake/*.parquet", True),
        ("lake/x/y/out.parquet", "lake/**/*.parquet", True),
        ("lake/year=1/out.csv", "lake/year=*", True),
        ("lake/out.html", "lake/*.parquet", False),
        ("lake/out.parquet", "*.parquet", False),
        ("lake2.csv", "lake", False),
        ("b.csv", "a.csv", False),
    ],
)
def test_an_output_may_not_land_on_an_input(tmp_path, monkeypatch, output, source, refused):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lake").mkdir()
    (tmp_path / "a.csv").touch()
    (tmp_path / "link.csv").symlink_to("a.csv")
    inputs = [{"y": [1]}, "s3://bucket/lake", source]
    if refused:
        with pytest.raises(UsageError, match="input"):
            refuse_input_as_output(output, inputs)
    else:
        assert refuse_input_as_output(output, inputs) is None


def test_formulas_stay_text_and_numbers_stay_numbers():
    labels = ["=1+1", "-2+3", "@x", "-5", "a\r=1", None]
    frame = pd.DataFrame({"=head": pd.Categorical(labels), "figure": [-1.5] * 6})
    rows = list(csv.reader(io.StringIO(csv_text(frame), newline="")))
    assert [row[0] for row in rows] == ["'=head", "'=1+1", "'-2+3", "'@x", "-5", "a\r=1", ""]
    assert {row[1] for row in rows[1:]} == {"-1.5"}
    assert frame["=head"][0] == "=1+1"
