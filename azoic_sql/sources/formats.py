"""Tell what a file holds, and say what to do with the formats that we do not read."""

from pathlib import PurePosixPath
from typing import Literal

from azoic_sql.errors import DataError

Format = Literal["parquet", "csv", "duckdb"]

SIGNATURE_BYTES = 40
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys([".parquet", ".parq", ".pq"], "parquet"),
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], "csv"),
    ".duckdb": "duckdb",
}
_SAVE = "Save the table as CSV or Parquet"
_SHEET = 'Save the sheet as "CSV UTF-8"'
_ARCHIVE = "Unpack it first; gzip, bzip2 and Zstandard files are read as they are"
#: What it is, the way out, its suffixes, and how its bytes begin.
_UNREAD: list[tuple[str, str, str, tuple[bytes, ...]]] = [
    ("a workbook", _SHEET, ".xlsx .xlsm .xlsb .xls .ods .numbers", (b"\xd0\xcf\x11\xe0",)),
    ("a zip archive or a workbook", f"Unpack it, or {_SHEET.lower()}", ".zip", (b"PK\x03\x04",)),
    ("an archive", _ARCHIVE, ".7z .rar .tar .tgz .xz", (b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ")),
    ("a SAS data set", "Save it as CSV with PROC EXPORT", ".sas7bdat .xpt", (b"HEADER RECORD*",)),
    ("an R data file", "Save it with arrow::write_parquet()", ".rds .rda .rdata", ()),
    ("a Stata or SPSS file", _SAVE, ".dta .sav .zsav", (b"<stata_dta>", b"$FL2")),
    (
        "an Arrow file",
        "Pass pyarrow.feather.read_table(path)",
        ".feather .arrow .ipc",
        (b"ARROW1",),
    ),
    ("an ORC or Avro file", _SAVE, ".orc .avro", (b"Obj\x01",)),
    ("JSON", _SAVE, ".json .jsonl .ndjson", (b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r")),
    ("a document", _SAVE, ".html .htm .xml .pdf", (b"%PDF", b"<?xml", b"<!DOCTYPE", b"<html")),
    ("a SQLite or Access database", _SAVE, ".sqlite .mdb .accdb", (b"SQLite format",)),
    ("a pickle, NumPy or HDF5 file", _SAVE, ".pkl .pickle .npy .npz .h5", (b"\x89HDF",)),
    ("a backup or an unfinished copy", "Rename or remove it", ".bak .tmp .crdownload", ()),
]


def suffix_of(name: str) -> str:
    """The suffix in lower case, behind any that marks compression."""
    path = PurePosixPath(name.lower())
    return path.with_suffix("").suffix if path.suffix in (".gz", ".bz2", ".zst") else path.suffix


def format_by_name(name: str) -> Format | None:
    """The format that the file's name declares, if any."""
    return _SUFFIXES.get(suffix_of(name))


def format_of(name: str, start: bytes) -> Format:
    """The format of a file whose bytes begin with `start`. They count for more than its name."""
    suffix = suffix_of(name)
    by_suffix = [entry for entry in _UNREAD if suffix in entry[2].split()]
    by_bytes = [entry for entry in _UNREAD if start.startswith(entry[3])]
    for what, way_out, _, _ in by_suffix + by_bytes:
        raise DataError(f"{name!r} is {what}, which azoic_sql does not read. {way_out}.")
    if start.startswith(b"PAR1"):
        return "parquet"
    return "duckdb" if start[8:12] == b"DUCK" else _SUFFIXES.get(suffix, "csv")
