"""Paths, frames and URLs to Ibis tables."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import ibis
from ibis.expr.operations import DatabaseTable

from azoic_sql.engine.embedded import Embedded, connect
from azoic_sql.errors import DataError, UsageError
from azoic_sql.sources import files, s3
from azoic_sql.sources.databases import open_duckdb, open_url, without_credentials
from azoic_sql.sources.delimited import CsvOptions, open_csv
from azoic_sql.sources.delta import open_delta
from azoic_sql.sources.frames import library_of, open_frame
from azoic_sql.sources.parquet import open_parquet

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

__all__ = ["ENGINE_OPTIONS", "Source", "describe", "input_files", "open_table", "read"]

Source: TypeAlias = (
    "str | PathLike[str] | Sequence[str | PathLike[str]] | ibis.Table | pd.DataFrame"
    " | pl.DataFrame | pl.LazyFrame | pa.Table | Mapping[str, Any]"
)

ENGINE_OPTIONS = ("memory_limit", "threads", "temp_directory")
_CSV_OPTIONS = tuple(field.name for field in fields(CsvOptions))


class _Origin(NamedTuple):
    description: str
    paths: list[Path]


#: Where each table came from, for `describe` and `input_files` once it has been filtered.
_origins: WeakKeyDictionary[Embedded, _Origin] = WeakKeyDictionary()


def read(
    source: Source,
    *,
    table: str | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_directory: str | PathLike[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    header_line: int | None = None,
    totals_row: bool | None = None,
    missing: Sequence[str] | None = None,
    text_columns: Sequence[str] | None = None,
    s3_endpoint: str | None = None,
) -> ibis.Table:
    """Open data as an Ibis table, to filter it or to set options before computing a metric.

    Every metric takes these sources directly too. Files are only read. Parquet is scanned by
    each query; a CSV file is parsed here, once. A column that can be read two ways raises an
    error when it is used, and the other columns work.

    Args:
        source: A Parquet or CSV file, folder (hive partitions too), glob or list of these, on disk
            or at an `s3://` address; a Delta folder; a `.duckdb` file; a database URL; a pandas,
            Polars or Arrow table; a dict of arrays; or an Ibis table, which is returned as it is.
        table: The table in a database, as `name` or `schema.name`.
        memory_limit: The most memory that DuckDB may use, such as `"2GB"`. Beyond it, DuckDB
            spills to disk.
        threads: The number of DuckDB's threads. By default, one for each core.
        temp_directory: An existing folder for spilled data. By default, the system's temporary
            folder.
        encoding: A CSV file's encoding, such as `"cp1252"`, if it is not UTF-8 and has no
            byte-order mark.
        delimiter: Its separator, if not a comma, semicolon, tab or bar.
        decimal: Its decimal mark, `"."` or `","`. The other one then marks thousands.
        date_format: How it writes dates, such as `"%d/%m/%Y"`.
        header_line: The line that holds its column names, counted from 1.
        totals_row: True leaves out its last row; False takes every row as data. By default a row
            is left out if it is labelled as a total and is the sum of the others.
        missing: Its spellings of a missing value, such as `["-999"]`.
        text_columns: Its columns to keep as text, such as codes that look like numbers or dates.
        s3_endpoint: The URL of an S3-compatible server. Keys and region come from the usual AWS
            settings.

    Example:
        >>> from ibis import _
        >>> policies = az.read({"year": [2023, 2024, 2024], "exposure": [1.0, 0.5, 0.25]})
        >>> float(policies.filter(_.year == 2024).exposure.sum().execute())
        0.75
    """
    return open_table(columns=None, **locals())


def open_table(source: Source, columns: Collection[str] | None, **options: Any) -> ibis.Table:
    """`read`, converting only `columns`: names as the user typed them, or None for all."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, ibis.Table):
        _only(given, (), "an Ibis table, whose own connection runs the queries")
        return source
    addresses = _addresses(source)
    if addresses is None:
        _only(given, ENGINE_OPTIONS, "a table in memory")
        table = open_frame(_connect(given), source, columns)
    elif any(map(_is_database_url, addresses)):
        if len(addresses) > 1:
            raise UsageError("A list may hold paths and S3 addresses, but no other URL.")
        _only(given, ["table"], "a database, which runs the queries itself")
        return open_url(addresses[0], given.get("table"))
    else:
        table = _open_files(addresses, columns, given)
    inside = f", table {given['table']}" if "table" in given else ""
    _origins[table.op().source] = _Origin(describe(source) + inside, input_files(source))
    return table


def describe(source: Source) -> str:
    """One line that says what the source is, without credentials."""
    if isinstance(source, ibis.Table):
        shown = [
            _origins[table.source].description
            if table.source in _origins
            else f"{table.name} on {table.source.name}"
            for table in source.op().find(DatabaseTable)
        ]
        return ", ".join(shown) or "Ibis table"
    addresses = _addresses(source)
    if addresses is None:
        kind = f"{library_of(source)} {type(source).__name__}".strip()
        return "dict of arrays" if isinstance(source, Mapping) else kind
    more = f" and {len(addresses) - 3} more" if len(addresses) > 3 else ""
    return ", ".join(map(without_credentials, addresses[:3])) + more


def input_files(source: Source) -> list[Path]:
    """The local files, folders and globs that the source names, which no output may touch."""
    if isinstance(source, ibis.Table):
        backends = [table.source for table in source.op().find(DatabaseTable)]
        return [path for one in backends if one in _origins for path in _origins[one].paths]
    return [
        Path(files.local_path(address))
        for address in _addresses(source) or []
        if not (s3.is_address(address) or _is_database_url(address))
    ]


def _open_files(
    addresses: list[str], columns: Collection[str] | None, given: dict[str, Any]
) -> ibis.Table:
    endpoint = given.get("s3_endpoint")
    store, paths = files.locate(addresses, endpoint)
    common = (*ENGINE_OPTIONS, "s3_endpoint") if store.prefix else ENGINE_OPTIONS
    backend = _connect(given)
    if len(paths) == 1 and files.is_delta(store, paths[0]):
        _only(given, common, "a Delta table")
        return open_delta(backend, store, paths[0], endpoint, columns)
    kind, listed = files.data_files(store, paths)
    if kind == "parquet":
        _only(given, common, "Parquet")
        return open_parquet(backend, store, [file.path for file in listed], columns)
    if kind == "csv":
        _only(given, (*common, *_CSV_OPTIONS), "CSV")
        options = CsvOptions(**{name: given.get(name) for name in _CSV_OPTIONS})
        return open_csv(backend, store, listed, columns, options, given.get("temp_directory"))
    if store.prefix:
        raise DataError("A DuckDB file cannot be read on S3. Download it first.")
    _only(given, (*common, "table"), "a DuckDB file")
    return open_duckdb(backend, listed[0].path, given.get("table"), columns)


def _connect(given: dict[str, Any]) -> Embedded:
    return connect(**{name: given.get(name) for name in ENGINE_OPTIONS})


def _addresses(source: object) -> list[str] | None:
    """The paths or URLs that the source consists of, or None if it is a frame."""
    items: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(item, str | PathLike) for item in items):
        return None
    if not items or "" in items:
        raise UsageError("No data was named: the path or the list of paths is empty.")
    # Path() leaves one slash after a URL's scheme, and a duckdb:// URL is only a path.
    texts = (re.sub(r"^(s3a?|postgres(?:ql)?):/(?!/)", r"\1://", os.fspath(item)) for item in items)
    return [text.removeprefix("duckdb://").removeprefix("file://") for text in texts]


def _is_database_url(address: str) -> bool:
    return bool(re.match(r"[^/]{2,}://", address)) and not s3.is_address(address)


def _only(given: Mapping[str, object], allowed: Collection[str], what: str) -> None:
    """An option that would be ignored is a mistake worth telling."""
    if stray := [name for name in given if name not in allowed]:
        raise UsageError(f"{' and '.join(stray)} cannot be set for {what}.")
