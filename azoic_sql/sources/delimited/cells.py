"""Parse CSV files once, into a table of text cells that can spill to disk."""

import re
from collections.abc import Collection, Sequence
from glob import escape

from azoic_sql.engine.duck import run
from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import DataError, QueryError
from azoic_sql.names import fold
from azoic_sql.sources.delimited.layout import is_numeric
from azoic_sql.sources.delimited.options import option
from azoic_sql.sources.delimited.text import TextFile, undecodable
from azoic_sql.sources.view import literal, literals, slot

#: A lone cell that is plainly no row: a comment, a rule, "(300 rows)", "Source: x", a sentence.
_NOTE = r"^#|^```|^[-+=*_\s\x1a]*$|^\(\d+ \w+|^[^\d\s][^:]*: |[^\d\s]{2} \S+ \S"
_TOTAL = (
    r"(?i)^ *((grand |sub-? ?)?(totals?|totaal|totale)( .*)?|.* total|sum|summe|gesamt\w*|somme"
    r"|all|average|mean):? *$"
)
#: DuckDB records no more malformed lines than this, so reaching it is an error in itself.
_MOST_REJECTS = 10_000


def load_cells(
    backend: Embedded, files: Sequence[TextFile], names: Sequence[str], used: Collection[int]
) -> None:
    """Fill the table `cells` with the `used` positions of `names`, in file order.

    Beside them: `file`, the position in `files`; `filled`, how many of the row's cells are not
    blank; `label`, its cell that reads like "Total"; and `note`, whether it is a remark alone.
    """
    slots = "".join(f", {slot(position)} VARCHAR" for position in used)
    run(backend.con, f"CREATE TABLE cells (file INT, filled INT, label VARCHAR, note BOOL{slots})")
    alike: dict[object, list[int]] = {}
    for at, file in enumerate(files):
        alike.setdefault((file.layout.delimiter, file.layout.names), []).append(at)
    for members in alike.values():
        try:
            run(backend.con, _insert(files, members, names, used))
        except QueryError as error:
            if "invalid state" not in str(error):
                raise
            raise DataError(
                f"{files[members[0]].name!r} has a stray quote, or mixes kinds of line end. For "
                f"the latter, pass {option('encoding', 'utf-8')}, which evens them out."
            ) from None
        _refuse_malformed_rows(backend, files)
    run(
        backend.con,
        "DELETE FROM cells USING (SELECT file, max(rowid) AS last FROM cells WHERE NOT note "
        "GROUP BY file) AS data WHERE note AND cells.file = data.file AND cells.rowid > last",
    )


def _insert(
    files: Sequence[TextFile], members: list[int], names: Sequence[str], used: Collection[int]
) -> str:
    layout = files[members[0]].layout
    raw = [f"c{at}" for at in range(len(layout.names))]
    cells = list(map(_trimmed, raw))
    by_name = dict(zip(map(fold, layout.names), cells, strict=True))
    same = tuple(names[: len(cells)]) == layout.names
    picked = [
        cells[at] if same and at < len(cells) else by_name.get(fold(names[at]), "NULL")
        for at in used
    ]
    filled = " + ".join(f"({cell} IS NOT NULL)::INT" for cell in raw)
    worded = [cell for at, cell in enumerate(raw) if not all(map(is_numeric, layout.column(at)))]
    # Most rows start with a number, or with one of the worded columns.
    labels = " ".join(
        f"WHEN {test} regexp_matches({cell}, {literal(_TOTAL)}) THEN trim({cell})"
        for test, cell in [("lead >= 'A' AND", "lead"), *(("", cell) for cell in worded)]
    )
    note = f"filled = 1 AND regexp_matches(lead, {literal(_NOTE)})" if raw[1:] else "false"
    # Files that were joined end to end repeat their header, and SQL shells underline it.
    header = " AND ".join(
        f"coalesce({cell}, '') = {literal(name)}"
        for cell, name in zip(cells, layout.names, strict=True)
    )
    return f"""
        INSERT INTO cells
        SELECT {members}[file_index::BIGINT + 1], filled, CASE {labels} END,
            CASE WHEN {note} THEN true ELSE false END {"".join(f", {cell}" for cell in picked)}
        FROM (
            SELECT *, file_index, {filled} AS filled, coalesce({", ".join(cells)}) AS lead
            FROM read_csv([{literals(escape(files[at].path) for at in members)}],
                columns={{{", ".join(f"{cell}: 'VARCHAR'" for cell in raw)}}},
                delim={literal(layout.delimiter)}, quote='"', escape='"', header=true,
                auto_detect=false, hive_partitioning=false, compression='none',
                store_rejects=true, rejects_limit={_MOST_REJECTS}))
        WHERE CASE WHEN lead = {literal(next(filter(None, layout.names)))} THEN NOT ({header})
            WHEN prefix(lead, '-') THEN trim(concat({", ".join(raw)}), '- ') <> ''
            ELSE lead IS NOT NULL END"""


def _trimmed(cell: str) -> str:
    """Without outer spaces, and NULL if blank. Trimming is slow, so most cells go round it."""
    spaces = literal(" \t\u00a0\ufeff\x1a")
    return (
        f"CASE WHEN ascii({cell}) BETWEEN 33 AND 126 AND NOT suffix({cell}, ' ') "
        f"AND NOT suffix({cell}, '\u00a0') AND NOT suffix({cell}, '\t') THEN {cell} "
        f"ELSE nullif(trim({cell}, {spaces}), '') END"
    )


def _refuse_malformed_rows(backend: Embedded, files: Sequence[TextFile]) -> None:
    """A line that does not fit the header is an error, unless it is blank or a note."""
    rejected = run(
        backend.con,
        "SELECT file_path, line, error_type::VARCHAR AS fault, csv_line FROM reject_errors "
        "JOIN reject_scans USING (scan_id, file_id) ORDER BY file_id, line",
    ).to_pylist()
    by_path = {file.path: file for file in files}
    for count, row in enumerate(rejected, 1):
        file, text, fault = by_path[row["file_path"]], row["csv_line"].strip("\r\n"), row["fault"]
        layout, line = file.layout, row["line"] + file.layout.header_end - 1
        lone = text.strip(layout.delimiter + " ")
        # A line with any separator in it may be a row that was saved another way.
        separated = set(lone.strip()) & {layout.delimiter, *";|\t"}
        remark = lone.startswith("# ") or (re.search(_NOTE, lone) and not separated)
        if fault == "MISSING COLUMNS" and remark and count < _MOST_REJECTS:
            continue
        if fault in ("INVALID ENCODING", "INVALID UNICODE"):
            raise undecodable(file.name, "utf-8", f"line {line}")
        problem = {
            "MISSING COLUMNS": f"has fewer cells than the header's {len(layout.names)}",
            "TOO MANY COLUMNS": f"has more cells than the header's {len(layout.names)}",
            "UNQUOTED VALUE": 'has a quote that is not closed, or not doubled ("")',
        }.get(fault, "is too long or malformed")
        raise DataError(
            f"Line {line} of {file.name!r} {problem}: {text[:120]!r}. Mend or delete the line; a "
            f"value that holds {layout.delimiter!r} needs quotes. If the header is not line "
            f"{layout.header_end} or the separator not {layout.delimiter!r}, pass header_line "
            "(--header-line) or delimiter (--delimiter)."
        )
