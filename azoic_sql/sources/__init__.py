"""Paths, frames and URLs to Ibis tables."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import ibis

from azoic_sql.engine.duck import run
from azoic_sql.engine.embedded import connect
from azoic_sql.errors import DataError, without_secrets
from azoic_sql.sources.frames import open_frame
from azoic_sql.sources.view import choose, column_types, literal, publish, quoted

__all__ = ["Source", "describe", "input_files", "open_table", "read"]

Source: TypeAlias = Any


def read(source: Source, **options: Any) -> ibis.Table:
    """The Ibis table for a source."""
    return open_table(source, None, **options)


def open_table(
    source: Source, columns: Collection[str] | None, *, table: str | None = None, **options: Any
) -> ibis.Table:
    """The Ibis table with the named columns."""
    if isinstance(source, ibis.Table):
        return source
    backend = connect(*(options.get(key) for key in ("memory_limit", "threads", "temp_directory")))
    if not isinstance(source, str | PathLike):
        return open_frame(backend, source, columns)
    path = Path(source)
    if not path.exists() and "*" not in str(path):
        raise DataError(f"There is no file or folder {str(path)!r}.")
    if path.suffix == ".duckdb":
        run(backend.con, f"ATTACH {literal(str(path))} AS attached (READ_ONLY)")
        scan = f"attached.{quoted(table or '')}"
    elif path.suffix == ".csv":
        scan = f"read_csv({literal(str(path))}, sample_size=-1)"
    else:
        pattern = path / "**/*.parquet" if path.is_dir() else path
        scan = f"read_parquet({literal(str(pattern))}, can_have_nan=true)"
    names = list(column_types(backend, f"FROM {scan}"))
    chosen = {
        n: quoted(names[at]) if isinstance(at, int) else at
        for n, at in choose(names, columns).items()
    }
    return publish(backend, chosen, scan, columns)


def describe(source: Source) -> str:
    """One line that says what the source is, without credentials."""
    return (
        without_secrets(str(source))
        if isinstance(source, str | PathLike)
        else type(source).__name__
    )


def input_files(source: Source) -> list[Path]:
    """The local files that reading the source opens."""
    return [Path(source)] if isinstance(source, str | PathLike) else []
