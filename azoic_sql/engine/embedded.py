"""The embedded DuckDB database that serves files and frames."""

import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path

import duckdb
from ibis.backends.duckdb import Backend

from azoic_sql.errors import UsageError


class Embedded(Backend):
    """An Ibis DuckDB backend that we opened, so its settings are ours to choose."""

    #: Each gives the present state of a source's files. A call compares before with after.
    fingerprints: list[Callable[[], object]]
    #: Releases its memory, its spill folder and any file lock now, and not at a later collection.
    close: Callable[[], object]


def connect(
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_directory: str | PathLike[str] | None = None,
) -> Embedded:
    """A new in-memory database, which spills to a folder of its own that goes when it does."""
    if temp_directory is not None and not Path(temp_directory).is_dir():
        raise UsageError(f"temp_directory {str(temp_directory)!r} is not an existing folder.")
    # DuckDB makes the folder at the first spill. Its default, ./.tmp, fails in a read-only folder.
    spill = Path(temp_directory or tempfile.gettempdir()) / f"azoic_sql-{uuid.uuid4().hex}"
    config: dict[str, str | bool | int | float | list[str]] = {
        "temp_directory": str(spill),
        "autoinstall_known_extensions": False,
    }
    if memory_limit is not None:
        config["memory_limit"] = memory_limit
    if threads is not None:
        config["threads"] = threads
    try:
        connection = duckdb.connect(config=config)
    except duckdb.Error as error:
        raise UsageError(
            f"memory_limit takes a size such as '2GB', and threads a positive number: {error}"
        ) from None
    # Each step of a plan would parse the footers again. DuckDB checks them against file times.
    connection.execute("SET parquet_metadata_cache = true")
    backend = Embedded.from_connection(connection)
    backend.fingerprints = []
    # Ibis tells backends apart by their arguments, so all of ours would count as one.
    backend.db_identity = spill.name
    # DuckDB must track progress for us to show it, and must not print its own bar among results.
    # In a notebook without ipywidgets it refuses both settings, and has no bar to print.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    backend.close = weakref.finalize(backend, _close, connection, spill)
    return backend


def _close(connection: duckdb.DuckDBPyConnection, spill: Path) -> None:
    connection.close()
    shutil.rmtree(spill, ignore_errors=True)
