"""A totals row would count every claim twice. Leave it out when that is proved; else ask."""

import re
from collections.abc import Sequence
from itertools import groupby
from math import isclose, isfinite
from typing import NamedTuple

from azoic_sql.engine.duck import run
from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import DataError
from azoic_sql.sources.delimited.options import option
from azoic_sql.sources.delimited.text import TextFile

_LAST_ROWS = "SELECT max(rowid) FROM cells GROUP BY file"
_NAN = "'NaN'::DOUBLE"


class _Rows(NamedTuple):
    """Rows of one file that are alike in being labelled as a total, and in being the last."""

    file: int
    is_last: bool
    label: str | None
    size: int
    first: int
    fewest_filled: int
    most_filled: int
    sums: list[float]
    nonzero: list[int]


def remove_totals(
    backend: Embedded, files: Sequence[TextFile], numbers: Sequence[str], totals_row: bool | None
) -> None:
    """`numbers` is SQL for the values of some number columns of the table `cells`."""
    if totals_row is None:
        by_file = groupby(_summarise(backend, numbers), key=lambda rows: rows.file)
        found = [_totals_row(files[file].name, list(parts)) for file, parts in by_file]
        if positions := [position for position in found if position is not None]:
            run(backend.con, f"DELETE FROM cells WHERE rowid IN (SELECT unnest({positions}))")
    elif totals_row:
        run(backend.con, f"DELETE FROM cells WHERE rowid IN ({_LAST_ROWS})")


def _summarise(backend: Embedded, numbers: Sequence[str]) -> list[_Rows]:
    values = [f"v{at}" for at in range(len(numbers))]
    summary = run(
        backend.con,
        f"""
        SELECT file, position IN ({_LAST_ROWS}) AS is_last, max(label) AS label, count(*) AS size,
            min(position) AS first, min(filled) AS fewest_filled, max(filled) AS most_filled,
            [{", ".join(f"coalesce(sum(nullif({value}, {_NAN})), 0)" for value in values)}] AS sums,
            [{", ".join(f"count(nullif({value}, 0))" for value in values)}] AS nonzero
        FROM (SELECT {", ".join(["file", "filled", "label", "rowid", *numbers])} FROM cells)
            AS parsed({", ".join(["file", "filled", "label", "position", *values])})
        GROUP BY file, is_last, parsed.label IS NULL ORDER BY file, is_last""",
    )
    return [_Rows(**rows) for rows in summary.to_pylist()]


def _totals_row(name: str, parts: list[_Rows]) -> int | None:
    """The row that is both labelled as a total and equal to one. One sign alone is an error."""
    keep = f"if every row is data, pass {option('totals_row', False)}"
    *above, last = parts
    labelled = [rows for rows in parts if rows.label]
    plain = [rows for rows in parts if not rows.label]
    size = sum(rows.size for rows in labelled)
    if size == 1 and sum(rows.size for rows in plain) > 1 and _adding_up(labelled, plain):
        return labelled[0].first
    at_end = last.label and last.first - labelled[0].first < size <= 3
    if labelled and plain and not at_end and _are_subtotals(labelled, plain):
        raise DataError(
            f"{name!r} has rows such as {labelled[-1].label!r} that seem to add up others. "
            f"Delete the subtotals and totals or, {keep}."
        )
    # In a few rows of small whole numbers, the last may be their sum by chance.
    terms = [sum(rows.nonzero[at] for rows in above) for at in _adding_up([last], above)]
    sparse = all(last.fewest_filled < rows.fewest_filled for rows in above)
    if plain and at_end:
        sign = f"is labelled {last.label!r}, but is not the sum of the rows above"
    elif sum(count for count in terms if count > 1) >= (2 if sparse else 8):
        sign = "holds the sum of the rows above"
    else:
        return None
    raise DataError(
        f"The last row of {name!r} {sign}. To leave it out, pass {option('totals_row', True)}; "
        f"{keep}."
    )


def _are_subtotals(labelled: list[_Rows], plain: list[_Rows]) -> bool:
    """As against rows of a level that is called "Total" or "Average"."""
    return (
        any(re.match("(?i)sub|grand", rows.label or "") for rows in labelled)
        or max(rows.most_filled for rows in labelled) < max(rows.most_filled for rows in plain)
        # Subtotals at one or two levels, with a grand total, add up to a multiple of the data.
        or any(_adding_up(labelled, plain, times) for times in (1, 2, 3))
    )


def _adding_up(totals: list[_Rows], data: list[_Rows], times: int = 1) -> list[int]:
    """The columns in which `totals` add up `data`. A sheet adds more digits than it saves."""
    matching = []
    for at in range(len(totals[0].sums)):
        total, parts = (sum(rows.sums[at] for rows in some) for some in (totals, data))
        if total and isfinite(total) and isclose(total, times * parts, rel_tol=1e-4):
            matching.append(at)
    return matching
