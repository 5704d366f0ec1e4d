"""CSV files as people save them: decode, find the header, parse once, then type each column."""

from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import ibis
from pyarrow.fs import FileInfo

from azoic_sql.engine.duck import run
from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import DataError
from azoic_sql.names import fold, match_column
from azoic_sql.sources.delimited.cells import load_cells
from azoic_sql.sources.delimited.layout import is_numeric
from azoic_sql.sources.delimited.options import CsvOptions
from azoic_sql.sources.delimited.text import TextFile, prepare
from azoic_sql.sources.delimited.totals import remove_totals
from azoic_sql.sources.delimited.values import TextColumn, as_number, decimal_marks
from azoic_sql.sources.files import Store
from azoic_sql.sources.partitions import find_partitions
from azoic_sql.sources.view import Column, Refused, choose, publish, slot

__all__ = ["CsvOptions", "open_csv"]


def open_csv(
    backend: Embedded,
    store: Store,
    listed: Sequence[FileInfo],
    wanted: Collection[str] | None,
    options: CsvOptions,
    temp_directory: str | None,
) -> ibis.Table:
    """The wanted columns, typed and stored in the database, so that later passes parse nothing."""
    paths = [file.path for file in listed]
    with TemporaryDirectory(prefix="azoic_sql-", dir=temp_directory) as scratch:
        files = [
            prepare(store, file, Path(scratch, f"{at}.csv"), options)
            for at, file in enumerate(listed)
        ]
        names = _all_names(files)
        partitions = {
            key: partition
            for key, partition in find_partitions(paths).items()
            if fold(key) not in map(fold, names)
        }
        chosen = _choose([*names, *partitions], wanted, files[0])
        used = [at for at in chosen.values() if isinstance(at, int) and at < len(names)]
        decimal = options.decimal or _proved_decimal(files)
        numeric = _number_columns(files[0])
        # A totals row is known by its sums, so some number column is parsed even if none is used.
        summed = [at for at in numeric if at in used][:8] or numeric[:8]
        load_cells(backend, files, names, sorted({*used, *summed}))
    if store.states(paths) != [(file.size, file.mtime_ns) for file in listed]:
        raise DataError(
            "The files changed while they were being read. Try again once they are written."
        )
    numbers = [as_number(slot(at), decimal or ".") for at in summed]
    remove_totals(backend, files, numbers, options.totals_row)

    as_text = {
        fold(match_column(name, [*names, *partitions])) for name in options.text_columns or ()
    }
    columns: dict[str, Column] = {}
    stored = ["true AS present"]  # A table needs a column, even if every one is refused.
    for name, at in chosen.items():
        if isinstance(at, Refused):
            column: Column = at
        elif at >= len(names):
            column = partitions[name].by_position(paths, "file")
        else:
            cells = TextColumn(backend, name, slot(at), options, decimal)
            column = cells.labels() if fold(name) in as_text else cells.typed()
        columns[name] = column if isinstance(column, Refused) else slot(len(stored))
        if not isinstance(column, Refused):
            stored.append(f"{column} AS {columns[name]}")
    run(backend.con, f"CREATE TABLE parsed AS SELECT {', '.join(stored)} FROM cells")
    run(backend.con, "DROP TABLE cells")
    return publish(backend, columns, "parsed", wanted)


def _all_names(files: Sequence[TextFile]) -> list[str]:
    """The first file's columns, then those that only later files have."""
    names = list(files[0].layout.names)
    for file in files:
        own = [fold(name) for name in file.layout.names if name]
        if file.layout.names != files[0].layout.names and len(set(own)) < len(own):
            raise DataError(
                f"{file.name!r} repeats a column name, so the files cannot be lined up."
            )
        known = set(map(fold, names))
        names += [name for name in file.layout.names if fold(name) not in known]
    return names


def _choose(
    names: Sequence[str], wanted: Collection[str] | None, file: TextFile
) -> dict[str, int | Refused]:
    """An unknown column may be a sign of the wrong header or separator, so say which we took."""
    try:
        return choose(names, wanted)
    except DataError as error:
        if len(file.layout.names) == 1:
            raise DataError(
                f"{error} If there are several, pass delimiter (--delimiter)."
            ) from None
        raise DataError(
            f"{error} The names are from line {file.layout.header_end} of {file.name!r}; "
            "header_line (--header-line) picks another."
        ) from None


def _proved_decimal(files: Sequence[TextFile]) -> str | None:
    """The one decimal mark that the first rows prove, in any column."""
    proved: dict[str, str] = {}
    rows = max(20, 2000 // len(files))
    for file in files:
        marks = decimal_marks(cell for row in file.layout.sample[:rows] for cell in row)
        if len(marks) == 2:
            return None
        proved |= dict.fromkeys(marks, file.name)
    if len(proved) == 2:
        raise DataError(
            f"{proved['.']!r} has decimal points and {proved[',']!r} decimal commas. Save them alike."
        )
    return next(iter(proved), None)


def _number_columns(file: TextFile) -> list[int]:
    rows = file.layout.sample[:50]
    return [
        at
        for at in range(len(file.layout.names))
        if any(row[at:] and is_numeric(row[at]) for row in rows)
    ]
