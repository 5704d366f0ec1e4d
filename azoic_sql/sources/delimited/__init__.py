"""CSV files as people save them: decode, find the header, parse once, then type each column."""

import re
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
from azoic_sql.sources.delimited.spellings import warn_of_respellings
from azoic_sql.sources.delimited.text import LARGE_BYTES, TextFile, prepare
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
    # This optimiser would run the slow branches of our CASEs for every cell.
    run(backend.con, "SET disabled_optimizers = 'common_subexpressions'")
    with TemporaryDirectory(prefix="azoic_sql-", dir=temp_directory) as scratch:
        files = store.map(
            lambda at: prepare(store, listed[at], Path(scratch, f"{at}.csv"), options),
            range(len(listed)),
        )
        names = _all_names(files)
        partitions = {
            key: partition.by_position(paths, "file")
            for key, partition in find_partitions(paths).items()
            if fold(key) not in map(fold, names)
        }
        chosen = _choose([*names, *partitions], wanted, files[0])
        as_text = {match_column(name, names) for name in options.text_columns or ()}
        decimal = options.decimal or _proved_decimal(files)
        used = [at for at in chosen.values() if isinstance(at, int) and at < len(names)]
        summed = _columns_to_sum(files[0], used, sum(file.size for file in listed))
        load_cells(backend, files, names, sorted({*used, *summed}))
    if store.states(paths) != [(file.size, file.mtime_ns) for file in listed]:
        raise DataError("The files changed while they were being read. Repeat the call.")
    if not run(backend.con, "SELECT 1 FROM cells LIMIT 1"):
        raise DataError(f"{files[0].name!r} has a header, but no rows.")
    numbers = [as_number(slot(at), decimal or ".") for at in summed]
    remove_totals(backend, files, numbers, options.totals_row)

    def typed(name: str, at: int | Refused) -> Column:
        if isinstance(at, Refused):
            return at
        if at >= len(names):
            return list(partitions.values())[at - len(names)]
        cells = TextColumn(backend, name, slot(at), options, decimal)
        return cells.labels() if names[at] in as_text else cells.typed()

    columns = _store(backend, {name: typed(name, at) for name, at in chosen.items()})
    run(backend.con, "RESET disabled_optimizers")
    table = publish(backend, columns, "parsed", wanted)
    for name in table.columns if wanted else ():
        if table[name].type().is_string():
            warn_of_respellings(backend, name)
    return table


def _store(backend: Embedded, columns: dict[str, Column]) -> dict[str, Column]:
    """Replace the table `cells` with `parsed`, and say where each column is in that."""
    slots = {name: slot(at) for at, name in enumerate(columns) if isinstance(columns[name], str)}
    selected = ", ".join(f"{columns[name]} AS {slots[name]}" for name in slots)
    run(backend.con, f"CREATE TABLE parsed AS SELECT {selected or 1} FROM cells")
    run(backend.con, "DROP TABLE cells")
    return {**columns, **slots}


def _all_names(files: Sequence[TextFile]) -> list[str]:
    """The first file's columns, then those that only later files have."""
    names = list(files[0].layout.names)
    for file in files:
        own = [fold(name) for name in file.layout.names if name]
        if file.layout.names != files[0].layout.names and len(set(own)) < len(own):
            raise DataError(f"{file.name!r} repeats a column name, so it cannot join the others.")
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
            f"{proved['.']!r} has decimal points and {proved[',']!r} decimal commas. "
            "Save them alike."
        )
    return next(iter(proved), None)


def _columns_to_sum(file: TextFile, used: Sequence[int], size: int) -> list[int]:
    """A totals row is known by its sums. In a large file, those of the used columns must do."""
    amounts = [
        at
        for at in range(len(file.layout.names))
        if any(
            is_numeric(cell) and not re.search(r"\d[-/:]", cell) for cell in file.layout.column(at)
        )
    ]
    parsed_anyway = [at for at in amounts if at in used]
    return parsed_anyway if parsed_anyway and size >= LARGE_BYTES else amounts
