"""Rules that rows must keep: a guard inside the scan, and an audit that counts the breaches."""

import inspect
import math
import operator
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import ibis
import ibis.expr.types as ir

from azoic_sql.engine import drivers
from azoic_sql.engine.dialects import Dialect
from azoic_sql.engine.session import LiveSession, Session
from azoic_sql.engine.values import as_text, number
from azoic_sql.errors import DataError, DroppedRowsWarning
from azoic_sql.names import counted

NO_ROWS = "The data has no rows. Check the source and any filter."
NOT_FINITE = "NULL, NaN or infinite"


@dataclass(frozen=True, eq=False)
class Rule:
    """What one column must satisfy."""

    column: str
    value: ir.Value
    holds: ir.Value
    #: Completes "column 'x' is ...".
    breach: str
    #: Set where leaving the rows out would hide a mistake: what to do instead.
    remedy: str | None = None


@dataclass(frozen=True)
class Audit:
    """How many rows break each rule, and how much of each total they hold."""

    rows: int
    invalid_rows: int
    breaches: list[str]
    totals: dict[str, float]
    invalid_totals: dict[str, float]

    def refuse(self, dropping: bool) -> None:
        """Raise for invalid rows, unless they are to be dropped and others are left."""
        breaches = "; ".join(self.breaches)
        if self.invalid_rows and not dropping:
            raise DataError(
                f"Invalid rows ({self.invalid_rows:,} of {self.rows:,}): {breaches}. Mend them, "
                'or pass on_invalid="drop" (--on-invalid drop) to leave them out.'
            ) from None
        if self.invalid_rows == self.rows:
            raise DataError(f"No rows are left once the invalid ones are dropped: {breaches}.")

    def warn_of_dropped(self) -> None:
        lost = "".join(
            f", {name} {self.invalid_totals[name]:,.2f} of {total:,.2f}"
            for name, total in self.totals.items()
        )
        dropped = f"{counted(self.invalid_rows, 'row')} of {self.rows:,}{lost}"
        message = f"Dropped {dropped}: {'; '.join(self.breaches)}."
        warnings.warn(DroppedRowsWarning(message), stacklevel=_user_stack_level())


def all_hold(rules: Sequence[Rule], *, by_comparison: bool = False) -> ir.Value:
    """True on a valid row; false or NULL on any other.

    `by_comparison` is for a guard only. As a filter it could reach Arrow, which keeps NaN rows.
    """
    largest = sys.float_info.max
    tests = (
        rule.value.between(number(-largest), number(largest))
        if by_comparison and rule.breach == NOT_FINITE
        else rule.holds
        for rule in rules
    )
    return reduce(operator.and_, tests)


def first_breach(rules: Sequence[Rule]) -> ir.Value:
    """The message for a row that is known to be invalid."""
    return ibis.cases(
        *(
            (
                ~rule.holds.fill_null(False),
                f"a row of {rule.column} is {rule.breach}. "
                + (rule.remedy or "Mend or filter out such rows."),
            )
            for rule in rules
        ),
        else_="a row is invalid.",
    )


def audit(
    session: LiveSession, table: ir.Table, rules: Sequence[Rule], totals: Mapping[str, ir.Value]
) -> Audit:
    """Scan once to count the invalid rows, and again to tell them apart only if there are any."""
    found = session.record(_census(session.dialect, table, rules, totals))
    rows, invalid_rows = found["rows"], found["invalid"] or 0
    if rows == 0:
        raise DataError(NO_ROWS)
    return Audit(
        rows,
        invalid_rows,
        _breaches(session, table, rules) if invalid_rows else [],
        {name: found[f"all_{index}"] or 0.0 for index, name in enumerate(totals)},
        {name: found[f"lost_{index}"] or 0.0 for index, name in enumerate(totals)},
    )


def still_matches(
    session: LiveSession, table: ir.Table, rules: Sequence[Rule], totals: Mapping[str, ir.Value]
) -> bool:
    """Whether the rows and totals that the audit saw are still there."""
    census = _census(session.dialect, table, rules, totals)
    before = session.record(census)
    sql = drivers.compiled(session.backend, census)
    (after,) = drivers.execute(session.backend, sql, census.schema()).to_pylist()
    return all(math.isclose(before[key] or 0, after[key] or 0, rel_tol=1e-10) for key in before)


def _census(
    dialect: Dialect, table: ir.Table, rules: Sequence[Rule], totals: Mapping[str, ir.Value]
) -> ir.Table:
    amounts = {f"v{index}": value for index, value in enumerate(totals.values())}
    rows = table.select(invalid=~all_hold(rules).fill_null(False), **amounts)
    sums = {}
    for index, name in enumerate(amounts):
        finite = dialect.is_finite(rows[name])
        sums[f"all_{index}"] = rows[name].sum(where=finite)
        sums[f"lost_{index}"] = rows[name].sum(where=finite & rows.invalid)
    return rows.aggregate(rows=rows.count(), invalid=rows.count(where=rows.invalid), **sums)


def _breaches(session: LiveSession, table: ir.Table, rules: Sequence[Rule]) -> list[str]:
    dialect = session.dialect
    kinds: list[tuple[Rule, str, ir.Value]] = []
    for rule in rules:
        if rule.breach == NOT_FINITE:
            nan = dialect.is_nan(rule.value)
            kinds.append((rule, "NULL", rule.value.isnull()))
            kinds.append((rule, "NaN", nan))
            kinds.append((rule, "infinite", ~rule.holds & ~nan))
        else:
            # A value that is not finite is counted as that, and not as negative too.
            finite = [r for r in rules if r.breach == NOT_FINITE and r.value.equals(rule.value)]
            broken = all_hold(finite) & ~rule.holds if finite else ~rule.holds
            kinds.append((rule, rule.breach, broken))
    flags = table.select(**{f"b{index}": kind[2] for index, kind in enumerate(kinds)})
    counts = session.record(
        flags.aggregate(**{name: flags.count(where=flags[name]) for name in flags.columns})
    )
    lines = []
    for (rule, breach, _broken), count in zip(kinds, counts.values(), strict=True):
        if not count:
            continue
        line = f"{rule.column} is {breach} in {counted(count, 'row')}"
        if rule.remedy:
            seen = some_values(session, table, rule.value)
            raise DataError(f"{line}; it holds {seen}. {rule.remedy}")
        lines.append(line)
    return list(dict.fromkeys(lines))


def some_values(
    session: LiveSession, table: ir.Table, value: ir.Value, where: ir.Value | bool = True
) -> str:
    """A few of the column's values, for a message. Empty if there are none."""
    values = table.select(value=as_text(value), wanted=value.notnull() & where)
    few = values.filter(values.wanted).select("value").distinct().limit(6)
    found = sorted(session.fetch(few)["value"].to_pylist())
    return ", ".join(repr(text[:40]) for text in found[:5]) + (", ..." if found[5:] else "")


def not_numbers(session: Session, table: ir.Table, label: str, value: ir.Value) -> DataError:
    """The error for a column of another type, with some of the text that is in the way."""
    if not value.type().is_string():
        return DataError(f"Column {label!r} must hold numbers, but its type is {value.type()}.")
    examples = ""
    if isinstance(session, LiveSession):
        numeric = value.re_search(r"^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$")
        examples = some_values(session, table, value, ~numeric)
    return DataError(
        f"Column {label!r} must hold numbers, but holds text"
        + (f" such as {examples}" if examples else "")
        + f". Mend it, or pass _[{label!r}].try_cast('float64')."
    )


def _user_stack_level() -> int:
    """The `stacklevel` that points a warning at the first caller outside this package."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("azoic_sql"):
        frame, level = frame.f_back, level + 1
    return level
