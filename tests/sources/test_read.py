import subprocess
import sys
import zipfile
from pathlib import Path

import ibis
import pandas as pd
import pytest
from ibis import _

from azoic_sql.errors import DataError, UsageError
from azoic_sql.sources import describe, input_files, read


def test_an_ibis_table_passes_through():
    table = ibis.memtable({"y": [1]})
    assert read(table) is table
    with pytest.raises(UsageError, match="memory_limit cannot be set for an Ibis table"):
        read(table, memory_limit="1GB")


def test_engine_options_reach_the_database(tmp_path):
    backend = read(
        {"y": [1]}, threads=1, memory_limit="1GiB", temp_directory=tmp_path
    ).get_backend()
    assert (backend.settings["threads"], backend.settings["memory_limit"]) == ("1", "1.0 GiB")
    assert Path(backend.settings["temp_directory"]).parent == tmp_path


def test_a_csv_option_on_another_source_is_refused():
    with pytest.raises(UsageError, match="decimal cannot be set for a table in memory"):
        read({"y": [1]}, decimal=",")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"no file or folder .*absent\.parquet"):
        read(tmp_path / "absent.parquet")
    for nothing in ("", []):
        with pytest.raises(UsageError, match="No data was named"):
            read(nothing)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("book.XLSX", b"PK\x03\x04", 'a workbook.*Save the sheet as "CSV UTF-8"'),
        ("book.csv", b"\xd0\xcf\x11\xe0", "a workbook"),
        ("book.sas7bdat", b"\0" * 40, "SAS.*PROC EXPORT"),
        ("book.rds", b"\x1f\x8b", "write_parquet"),
        ("book.txt", b'{"y": 1}', "JSON.*CSV or Parquet"),
        ("book.feather", b"ARROW1", "read_table"),
        ("book.parquet", b"y,s\n1,2\n", "not Parquet"),
        ("book.bin", bytes(range(9)), "save it as CSV or Parquet"),
    ],
)
def test_an_unread_format_says_what_to_save_it_as(save, name, content, message):
    with pytest.raises(DataError, match=message):
        read(save(content, name))


def test_a_zip_under_another_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.csv", "w") as archive:
        archive.writestr("book.csv", "y\n1\n")
    with pytest.raises(DataError, match=r"zip archive.*Unpack"):
        read(tmp_path / "book.csv")


def test_describe_holds_no_credentials(save):
    path = save("y\n1\n")
    assert describe(path) == describe(read(path).filter(_.y > 0)) == str(path)
    assert describe(["a", "b", "c", "d", "e"]) == "a, b, c and 2 more"
    assert describe(pd.DataFrame()) == "pandas DataFrame"
    assert describe("postgres://ann:p@ss/w?rd@db:5432/book?password=x") == "postgres://db:5432/book"
    assert describe("trino://db/book?auth=hunter2") == "trino://db/book"


def test_input_files_are_known_through_a_filter(save, monkeypatch, tmp_path):
    path = save("y\n1\n")
    monkeypatch.chdir(tmp_path)
    assert input_files("book.csv") == input_files(read("book.csv").filter(_.y > 0)) == [path]
    assert input_files("s3://bucket/lake") == input_files({"y": [1]}) == []


@pytest.mark.engines
def test_parquet_loads_no_other_library(tmp_path):
    pd.DataFrame({"y": [1]}).to_parquet(tmp_path / "a.parquet")
    script = (
        "import sys; from azoic_sql.sources import read; read(sys.argv[1]);"
        "print(sorted({'polars', 'pyarrow.dataset', 'deltalake'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"
