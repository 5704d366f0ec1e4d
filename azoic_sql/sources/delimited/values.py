"""Turn a column of text cells into numbers, dates or labels, without guessing.

A reading is SQL that gives a cell's value, or NULL if the cell is not written that way. A column
takes the reading that fits all its cells. If two fit and differ, it is refused.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from azoic_sql.engine.duck import run
from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import QueryError, UsageError
from azoic_sql.sources.delimited.layout import is_numeric
from azoic_sql.sources.delimited.options import CsvOptions, option
from azoic_sql.sources.view import Column, Refused, literal, literals

#: Missing in any column. The second list, in any letter case, is missing among numbers and dates.
_MISSING = ("NA", ".", "NULL", "#N/A", r"\N", "<NA>")
_NO_VALUE = (*_MISSING, "N/A", "NAN", "NAT", "NONE")
_GAPS = " \u00a0\u202f'\u2019"
_UNITS = "€$£¥%"
_NUMBERS = {
    decimal: rf"[-+]?(([1-9]\d{{0,2}}([{thousands}{_GAPS}]\d{{3}})+|[1-9]\d?([{thousands}]\d\d)+"
    rf"[{thousands}]\d{{3}}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    for decimal, thousands in (".,", ",.")
}
_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
_DATE = re.compile(
    r"(?i)(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}"
    r"|\d\d?([-/ ]?)[a-z]{3,9}\5(\d\d){1,2}|[a-z]{3,9} \d\d?, \d{4})([ T:]\d\d?:.*)?"
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ":%H:%M:%S")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: `0,5` proves one, `12.500` none."""
    patterns = {mark: re.compile(pattern) for mark, pattern in _NUMBERS.items()}
    marked = {cell for cell in cells if "." in cell or "," in cell}
    fitting = ([mark for mark in patterns if patterns[mark].fullmatch(cell)] for cell in marked)
    return {marks[0] for marks in fitting if len(marks) == 1}


def as_number(cell: str, decimal: str, unit: str = "") -> str:
    """The reading with this decimal mark, thousands marks, a unit, and (12.50) for a negative."""
    text = f"regexp_replace(replace({cell}, '\u2212', '-'), '^\\((.*)\\)$', '-\\1')"
    if unit:
        text = f"regexp_replace({text}, '[ \u00a0\u202f]*[{unit}][ \u00a0\u202f]*', '')"
    thousands = "," if decimal == "." else "."
    bare = f"replace(regexp_replace({text}, {literal(f'[{thousands}{_GAPS}]')}, '', 'g'), ',', '.')"
    if unit == "%":
        bare = f"{bare} || CASE WHEN contains({cell}, '%') THEN 'e-2' END"
    spelled = (
        f"CASE WHEN regexp_full_match({text}, {literal(_NUMBERS[decimal])}) "
        f"THEN try_cast({bare} AS DOUBLE) END"
    )
    if unit == "%":
        return f"coalesce({spelled}, CASE WHEN {cell} = '0' THEN 0 END)"
    # Most cells need no pattern. DuckDB's own cast would take 2024_01 for a number.
    plain = cell if decimal == "." else f"replace({cell}, ',', '.')"
    return (
        f"coalesce(CASE WHEN NOT contains({cell}, '_') AND NOT contains({cell}, '{thousands}') "
        f"THEN try_cast({plain} AS DOUBLE) END, {spelled})"
    )


@dataclass
class TextColumn:
    """One column of the table `cells`."""

    backend: Embedded
    name: str
    cell: str
    options: CsvOptions
    #: The decimal mark that the file's other numbers prove, if any.
    decimal: str | None

    def __post_init__(self) -> None:
        if self.options.missing:
            listed = literals(self.options.missing)
            self.cell = f"(CASE WHEN {self.cell} NOT IN ({listed}) THEN {self.cell} END)"

    def typed(self) -> Column:
        """SQL for the column in the type that all its cells have."""
        sample = self._cells("true", limit=200)
        if not sample:
            return "NULL::DOUBLE"
        if self.options.date_format and self._fits(reading := self._given_date()):
            return self._date_or_time(reading)
        if _most(_DATE.fullmatch(cell) or re.fullmatch(_ISO, cell) for cell in sample):
            return self._dates(sample) or self.labels()
        if _most(map(is_numeric, sample)):
            return self._numbers(sample)
        if self._fits(f"CASE WHEN lower({self.cell}) IN ('true', 'false') THEN 1 END"):
            return f"try_cast({self.cell} AS BOOLEAN)"
        return self.labels()

    def labels(self) -> Column:
        """The column as text. Accents have one form, or equal-looking levels would be split."""
        text = f"nfc_normalize({self.cell})"
        if self.options.missing is not None:
            return text
        if self._na_may_be_a_code():
            return Refused(
                f"In column {self.name!r}, 'NA' may be a missing value or a code like the others. "
                f"Pass {option('missing', ['NA'])} if it is missing, or {option('missing', [''])} "
                "if only empty cells are."
            )
        return f"CASE WHEN {self.cell} NOT IN ({literals(_MISSING)}) THEN {text} END"

    def _na_may_be_a_code(self) -> bool:
        """NA is also Namibia, Naples and North America."""
        if not run(self.backend.con, f"SELECT 1 FROM cells WHERE {self.cell} = 'NA' LIMIT 1"):
            return False
        if self._cells(f"{self.cell} IN ('EU', 'EMEA', 'APAC', 'LATAM')"):
            return True
        return not self._cells(f"NOT regexp_full_match({self.cell}, '[A-Z][A-Z]')")

    def _numbers(self, sample: Sequence[str]) -> Column:
        cell = self.cell
        if self._cells(f"{cell} >= '00' AND {cell} < '0:'"):
            return self.labels()  # Codes with leading zeros.
        if not self._cells(f"NOT regexp_full_match({cell}, '[-+]?\\d+')"):
            too_long = self._cells(f"strlen({cell}) > 18")
            return self.labels() if too_long else f"try_cast({cell} AS BIGINT)"
        unit = next((unit for unit in _UNITS if any(unit in text for text in sample)), "")
        marks = self.options.decimal or ".,"
        readings = {mark: as_number(cell, mark, unit) for mark in marks}
        fitting = [mark for mark in marks if self._fits(readings[mark])]
        likely = self.options.decimal or self.decimal
        if len(fitting) == 2 and (differs := self._cells(" <> ".join(readings.values()))):
            if likely is None:
                return Refused(
                    f"In column {self.name!r}, the mark in {differs[0]!r} may set off decimals or "
                    f"thousands. Pass the file's decimal mark: {option('decimal', '.')} or "
                    f"{option('decimal', ',')}.",
                    "DOUBLE",
                )
            fitting = [likely]
        if fitting:
            return readings[fitting[0]]
        # Stray text. The good cells are spelled plainly, so that an error names only the bad ones.
        reading, labels = as_number(cell, likely or "."), self.labels()
        respelled = (
            f"CASE WHEN {reading} IS DISTINCT FROM try_cast({cell} AS DOUBLE) THEN {reading} END"
        )
        return (
            labels if isinstance(labels, Refused) else f"coalesce(({respelled})::VARCHAR, {labels})"
        )

    def _dates(self, sample: Sequence[str]) -> Column | None:
        cell = self.cell
        readings = {"%Y-%m-%d": _as_iso(cell)}
        if self._fits(readings["%Y-%m-%d"]):
            return self._date_or_time(readings["%Y-%m-%d"])
        if self.options.date_format:
            readings = {self.options.date_format: self._given_date()}
        else:
            example = next(filter(_DATE.fullmatch, sample), sample[0])
            readings |= {form: _as_date(cell, form) for form in _date_forms(example)}
        fitting = [form for form, reading in readings.items() if self._fits(reading)]
        for other in fitting[1:]:
            if differs := self._cells(f"{readings[fitting[0]]} <> {readings[other]}"):
                forms = " or ".join(option("date_format", form) for form in fitting)
                return Refused(
                    f"In column {self.name!r}, dates such as {differs[0]!r} can be read in more "
                    f"than one way. Pass {forms}.",
                    "DATE",
                )
        if fitting:
            return self._date_or_time(readings[fitting[0]])
        misfits = {
            form: self._cells(f"{sql} IS NULL", limit=1000) for form, sql in readings.items()
        }
        form = min(misfits, key=lambda form: len(misfits[form]))
        if not self.options.date_format and not self._cells(f"{readings[form]} IS NOT NULL"):
            return None
        return Refused(
            f"Column {self.name!r} holds dates, but {misfits[form][0]!r} is not one of the form "
            f"{form!r}. Mend it, or pass date_format (--date-format), "
            f"{option('missing', misfits[form][:1])} or {option('text_columns', [self.name])}.",
            "DATE",
        )

    def _given_date(self) -> str:
        reading = _as_date(self.cell, self.options.date_format or "")
        try:
            run(self.backend.con, f"SELECT {reading} FROM cells LIMIT 1")
        except QueryError as error:
            raise UsageError(f"date_format is not valid: {error}") from None
        return reading

    def _date_or_time(self, reading: str) -> str:
        return reading if self._cells(f"contains({self.cell}, ':')") else f"({reading})::DATE"

    def _fits(self, reading: str) -> bool:
        return not self._cells(f"({reading}) IS NULL")

    def _cells(self, condition: str, limit: int = 1) -> list[str]:
        """The first cells that meet the condition and are not missing. The scan stops there."""
        present = f"upper({self.cell}) NOT IN ({literals(_NO_VALUE)})"
        query = f"SELECT {self.cell} FROM cells WHERE CASE WHEN {condition} THEN {present} END"
        return run(self.backend.con, f"{query} LIMIT {limit}")[0].to_pylist()


def _most(tests: Iterable[object]) -> bool:
    passed = [bool(test) for test in tests]
    return 2 * sum(passed) >= len(passed)


def _date_forms(example: str) -> list[str]:
    """The orders of day, month and year that dates with this example's separator may have."""
    if example[0].isalpha():
        return ["%b %d, %Y"]
    gap = re.sub(r"^\d+([-/. ]?).*", r"\1", example)
    orders = (
        ["dbY", "dby"]
        if re.match(r"\d+\W?[A-Za-z]", example)
        else ["dmY", "mdY", "Ymd", "dmy", "mdy", "ymd"]
    )
    return [gap.join(f"%{part}" for part in order) for order in orders]


def _as_iso(cell: str) -> str:
    """A time is kept as written: its offset from UTC does not move it to another day."""
    local = rf"regexp_replace({cell}, '(:\d\d[.\d]*) ?[-+Z][\d:]*$', '\1')"
    return (
        f"CASE WHEN strlen({cell}) = 10 AND {cell} LIKE '____-__-__' "
        f"THEN try_cast({cell} AS TIMESTAMP) "
        f"WHEN regexp_full_match({cell}, {literal(_ISO)}) THEN try_cast({local} AS TIMESTAMP) END"
    )


def _as_date(cell: str, form: str) -> str:
    """With or without a time of day. DuckDB's %Y would take 24 for the year 24."""
    timed = re.search("%[HIcTX]", form)
    forms = dict.fromkeys(
        date + time
        for date in (form, form.replace("%b", "%B"))
        for time in ([""] if timed else _TIMES)
    )
    parsed = f"try_strptime({cell}, [{literals(forms)}])::TIMESTAMP"
    return f"nullif(greatest({parsed}, TIMESTAMP '1000-01-01'), TIMESTAMP '1000-01-01')"
