"""A totals row would count every claim twice. Leave it out when that is proved; else ask."""

from collections.abc import Sequence
from math import isclose
from typing import Any

from azoic_sql.engine.duck import run
from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import DataError
from azoic_sql.sources.delimited.options import option
from azoic_sql.sources.delimited.text import TextFile

_LAST_ROWS = "SELECT file, max(rowid) AS last FROM cells GROUP BY file"


def remove_totals(
    backend: Embedded, files: Sequence[TextFile], numbers: Sequence[str], totals_row: bool | None
) -> None:
    """`numbers` is SQL for the values of each number column in the table `cells`."""
    if totals_row is None:
        found = [_totals_row(files[row["file"]], row) for row in _evidence(backend, numbers)]
        if rows := [row for row in found if row is not None]:
            run(backend.con, f"DELETE FROM cells WHERE rowid IN (SELECT unnest({rows}))")
    elif totals_row:
        run(backend.con, f"DELETE FROM cells WHERE rowid IN (SELECT last FROM ({_LAST_ROWS}))")


def _evidence(backend: Embedded, numbers: Sequence[str]) -> list[dict[str, Any]]:
    values = "".join(f", {sql} AS v{at}" for at, sql in enumerate(numbers))
    sums = ", ".join(
        f"[sum(v{at}), sum(v{at}) FILTER (label IS NOT NULL), sum(v{at}) FILTER (position = last), "
        f"count(nullif(v{at}, 0))]"
        for at in range(len(numbers))
    )
    return run(
        backend.con,
        f"""
        SELECT file, count(*) AS rows, count(label) AS labelled, max(label) AS label,
            min(position) FILTER (label IS NOT NULL) AS first_labelled, max(position) AS last_row,
            max(filled) FILTER (position = last) < min(filled) FILTER (position < last) AS sparse,
            [{sums}]::DOUBLE[][] AS sums
        FROM (SELECT file, filled, label, rowid AS position {values} FROM cells)
        JOIN ({_LAST_ROWS}) USING (file) GROUP BY file ORDER BY file""",
    ).to_pylist()


def _totals_row(file: TextFile, seen: dict[str, Any]) -> int | None:
    """The row that is both labelled as a total and equal to one. One sign alone is an error."""
    keep = f"if every row is data, pass {option('totals_row', False)}"
    labelled, label = seen["labelled"], seen["label"]
    sums = [[value or 0.0 for value in column] for column in seen["sums"]]
    # Subtotals at one or two levels, with a grand total, add up to a multiple of the data.
    adds_up = any(
        _equal(marked, times * (whole - marked))
        for whole, marked, _, _ in sums
        for times in (1, 2, 3)
    )
    if labelled == 1 and seen["rows"] > 2 and any(_equal(m, whole - m) for whole, m, _, _ in sums):
        return seen["first_labelled"]
    if labelled > 1 and adds_up:
        raise DataError(
            f"{file.name!r} has {labelled} rows such as {label!r} that add up the others. "
            f"Delete the subtotals and totals or, {keep}."
        )
    matches = [terms for whole, _, last, terms in sums if terms > 2 and _equal(last, whole - last)]
    if 0 < labelled <= 3 and seen["last_row"] - seen["first_labelled"] < labelled < seen["rows"]:
        sign = f"is labelled {label!r}, but was not found to be the sum of the rows above"
    elif matches and (
        seen["sparse"] or max(matches) > 10 or (len(matches) > 1 and max(matches) > 4)
    ):
        sign = "holds the sum of the rows above"
    else:
        return None
    raise DataError(
        f"The last row of {file.name!r} {sign}. To leave it out, pass "
        f"{option('totals_row', True)}; {keep}."
    )


def _equal(total: float, parts: float) -> bool:
    """Equal but for rounding: a sheet adds up more digits than it saves."""
    return total != 0 and abs(total) != float("inf") and isclose(total, parts, rel_tol=1e-4)
