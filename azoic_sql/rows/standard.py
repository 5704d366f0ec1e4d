"""Standard rows: the user's columns in their roles, as float64, checked as they are scanned."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir
from ibis import _

from azoic_sql import limits
from azoic_sql.engine import session as sessions
from azoic_sql.engine.session import LiveSession
from azoic_sql.engine.values import number
from azoic_sql.errors import DataError, UsageError
from azoic_sql.rows import validity
from azoic_sql.rows.columns import (
    Column,
    Keys,
    Models,
    Named,
    OnInvalid,
    is_one,
    resolve,
    resolve_all,
)
from azoic_sql.rows.validity import NOT_FINITE, Rule


class Rows:
    """A table with its group keys. Name each column's role first, then `scan`.

    Keys are called `k0`, `k1`, ... until the result is named, so no user's name can collide.
    """

    def __init__(self, table: ir.Table, by: Keys, on_invalid: OnInvalid) -> None:
        limits.check_choice("on_invalid", on_invalid, ("raise", "drop"))
        self.session = sessions.current()
        self.dialect = self.session.dialect
        self.table = table
        self.rules: list[Rule] = []
        self.dropping = on_invalid == "drop"
        self.several_models = False
        self.unit_weights = True
        self.reported: dict[str, ir.Value] = {}
        self._gate: ir.Value | None = None
        self._scans = itertools.count()
        self._audited: bool | None = None
        named = {} if by is None else resolve_all(table, by, "by")
        self.key_names = {f"k{index}": name for index, name in enumerate(named)}
        self.keys = {key: self.level(named[name]).value for key, name in self.key_names.items()}

    def named(self, column: Column | Named) -> Named:
        return column if isinstance(column, Named) else resolve(self.table, column)

    def number(self, column: Column | Named) -> Named:
        """Any finite number."""
        label, value = self.named(column)
        kind = value.type()
        if kind.is_boolean():
            value = value.cast("int32")  # PostgreSQL has no cast from boolean to float.
        elif not (kind.is_numeric() or kind.is_null()):
            raise validity.not_numbers(self.session, self.table, label, value)
        found = Named(label, value.cast("float64"))
        self.require(found, self.dialect.is_finite(found.value), NOT_FINITE)
        # NaN sorts above every number, so a cap would turn it into a claim of just that size.
        for capped in value.op().find(ops.Clip, filter=ops.Value):
            if capped.arg.dtype.is_floating():
                nan = self.dialect.is_nan(capped.arg.to_expr().cast("float64"))
                self.require(found, ~nan.fill_null(False), "NaN before it is clipped")
        return found

    def amount(self, column: Column, total: str | None = None) -> Named:
        """A number that is never negative. What is dropped of it is reported as `total`."""
        found = self.number(column)
        self.require(found, found.value >= 0, "negative")
        if total:
            self.report_dropped(total, found.value)
        return found

    def report_dropped(self, total: str, value: ir.Value) -> None:
        self.reported[total] = value

    def weight(self, column: Column | None, total: str = "exposure") -> Named:
        if column is None:
            return Named("sample_weight", number(1))
        self.unit_weights = False
        return self.amount(column, total)

    def positive(self, column: Named) -> Named:
        self.require(column, column.value > 0, "zero or negative")
        return column

    def models(self, columns: Models) -> dict[str, Named]:
        found = resolve_all(self.table, columns, "y_pred")
        if not 1 <= len(found) <= limits.MAX_MODELS:
            raise UsageError(f"y_pred takes 1 to {limits.MAX_MODELS} models, not {len(found)}.")
        self.several_models = not is_one(columns)
        return {label: self.number(column) for label, column in found.items()}

    def level(self, column: Column | Named) -> Named:
        """A value to group on. NaN is missing, as NULL is."""
        label, value = self.named(column)
        if value.type().is_nested():
            raise DataError(f"Column {label!r} holds {value.type()}, which cannot be grouped on.")
        if value.type().is_null():
            value = value.cast("string")
        if value.type().is_floating():
            value = ibis.cases((~self.dialect.is_nan(value.cast("float64")), value))
        return Named(label, value)

    def require(
        self, column: Named, holds: ir.Value, breach: str, remedy: str | None = None
    ) -> None:
        assert self._audited is None, "every rule comes before the first scan"
        self.rules.append(Rule(f"column {column.label!r}", column.value, holds, breach, remedy))

    @property
    def identity(self) -> Hashable:
        """Equal for two sets of the same rows in the same groups."""
        self._needs_guard()
        kept = [rule.holds for rule in self.rules] if self.dropping else []
        values = [self.table, *self.keys.values(), *kept, self._gate]
        return tuple(self.keys), tuple(None if value is None else value.op() for value in values)

    def passed_guard(self) -> None:
        """Note that every row went through a scan that was kept, so later ones need no guard."""
        if self._audited is False:
            self._audited = True

    def gated(self, condition: ir.Value) -> Rows:
        """These rows if a scalar `condition` is true, else none. DuckDB then skips the scan."""
        gated = copy.copy(self)
        gated._gate = condition
        return gated

    def scan(self, **columns: ir.Value) -> ir.Table:
        """One pass over the keys and `columns` of the valid rows."""
        return self.session.view(self._select(columns, guard=True))

    def rescan(self, **columns: ir.Value) -> ir.Table:
        """A scan to join to the result of another. DuckDB ends that first, so its guard will do."""
        return self.session.view(self._select(columns, guard=self.dialect.name != "duckdb"))

    def glance(self, **columns: ir.Value) -> ir.Table:
        """An unguarded scan, from which to choose a plan."""
        return self._select(columns, guard=False)

    def _select(self, columns: dict[str, ir.Value], guard: bool) -> ir.Table:
        guard = self._needs_guard() and guard
        rules = self.rules if guard or self.dropping else []
        if self.dropping and rules:
            # An optimiser may run a later step before the filter: give it nothing to trip on.
            valid = validity.all_hold(rules)
            columns = {name: ibis.cases((valid, value)) for name, value in columns.items()}
        names = [*self.keys, *columns]
        if not (self.session.eager or is_volatile(self.table)):
            # Ibis makes a CTE of any relation used twice, and DuckDB would store all its rows.
            columns["scan"] = ibis.literal(next(self._scans))
        table = self._checked({**self.keys, **columns}, rules, guard).select(names)
        return table if self._gate is None else table.filter(self._gate)

    def totals(
        self, keys: Sequence[str] = (), counted: Sequence[str] = (), **columns: ir.Value
    ) -> ir.Table:
        """`rows`, and the sum of each column but `keys`, by group and `keys`.

        A `counted` column may be NULL on a valid row. Its sum is then NULL, not that of the rest.
        """
        scan = self.scan(**columns)
        by = [*self.keys, *keys]
        sums = {name: scan[name].sum() for name in columns if name not in keys}
        for name in counted:
            sums[name] = ibis.cases((scan[name].count() == scan.count(), sums[name]))
        totals = scan.aggregate(by=by, rows=scan.count(), **sums)
        # Without the projection, Ibis would run the aggregate a second time inside the filter.
        return totals if by else totals.select(totals.columns).filter(_.rows > 0)

    def audit(self) -> validity.Audit:
        """Check every row now. Invalid ones raise, or are reported as dropped."""
        session = self.session
        assert isinstance(session, LiveSession)
        found = validity.audit(session, self.table, self.rules, self.reported)
        found.refuse(self.dropping)
        if found.invalid_rows and not self._audited:
            found.warn_of_dropped()
        if not found.invalid_rows:
            session.verified.update(rule.holds.op() for rule in self.rules)
        if not session.embedded:
            watched = (session, self.table, self.rules, self.reported)
            session.unchanged.setdefault(self.table.op(), lambda: validity.still_matches(*watched))
        self.dropping = found.invalid_rows > 0
        self._audited = True
        return found

    def _needs_guard(self) -> bool:
        """Settle, at the first scan, whether rows are checked within it or by a pass before."""
        session = self.session
        if not isinstance(session, LiveSession) or not self.rules:
            return bool(self.rules)
        if self._audited is None:
            self._audited = False
            # A failed query would end the user's own transaction, so their data is audited first.
            if all(rule.holds.op() in session.verified for rule in self.rules):
                self._audited, self.dropping = True, False
            elif session.embedded and not (self.dropping or self.several_models or session.shared):
                session.diagnoses.append(self.audit)
            else:
                self.audit()
        # PostgreSQL's answer is one statement on a later snapshot than the audit's.
        return not self._audited or (self.dialect.name == "postgres" and not session.shared)

    def _checked(self, columns: dict[str, Any], rules: Sequence[Rule], guard: bool) -> ir.Table:
        drop = [rule for rule in rules if self.dropping and not rule.remedy]
        insist = [rule for rule in rules if guard and rule not in drop]
        if drop:
            columns["wanted"] = validity.all_hold(drop)
        if insist:
            columns["valid"] = validity.all_hold(insist, by_comparison=self.session.compares_nan)
            if drop:
                columns["valid"] |= ~columns["wanted"].fill_null(False)
            # An eager call learns the cause from an audit, which also counts the rows.
            reason = "invalid rows" if self.session.eager else validity.first_breach(insist)
            columns["reason"] = ibis.literal(reason) if isinstance(reason, str) else reason
        table = self.table.select(**columns)
        if insist:
            table = table.filter(self.dialect.insist(table.valid, table.reason))
        return table.filter(table.wanted) if drop else table


def is_volatile(table: ir.Table) -> bool:
    """Whether two scans may see different rows: a sample, a limit, a random number."""
    return bool(table.op().find((ops.Sample, ops.Limit, ops.RandomScalar, ops.RandomUUID)))
