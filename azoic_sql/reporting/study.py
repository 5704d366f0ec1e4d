"""The rows under review: which are valid, which exhibit can take which, and a way to measure."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import ibis
import ibis.expr.types as ir
import pandas as pd

from azoic_sql.charts import model_colors
from azoic_sql.engine.session import LiveSession
from azoic_sql.names import counted
from azoic_sql.reporting import wording
from azoic_sql.reporting.content import Exhibit, Result
from azoic_sql.rows import validity
from azoic_sql.rows.columns import Named
from azoic_sql.rows.standard import Rows


@dataclass(frozen=True)
class Settings:
    """The report's options that are not columns."""

    n_bins: int
    confidence: float
    freq: str | None
    feature_psi: bool


@dataclass(frozen=True, eq=False)
class Exclusion:
    """Valid rows that some exhibits cannot take."""

    reason: str
    applies: ir.Value
    exhibits: tuple[str, ...]


class Study:
    """The valid rows, with a tally of what was read, dropped, and kept from some exhibits.

    `rows` already holds every rule. `amount` is each row's claims, or its weight if it is an event.
    """

    def __init__(
        self,
        rows: Rows,
        settings: Settings,
        *,
        amount: ir.Value,
        weight: ir.Value,
        models: Mapping[str, Named],
        features: Mapping[str, Named],
        period: Named | None,
        exclusions: list[Exclusion],
    ) -> None:
        assert isinstance(rows.session, LiveSession)
        self.session, self.settings, self.period = rows.session, settings, period
        self.amount = amount
        self.weight = None if rows.unit_weights else weight
        self.models = {name: column.value for name, column in models.items()}
        self.features = {name: column.value for name, column in features.items()}
        self.colors = model_colors(self.models)
        #: The charts' words for a rate and a weight, where they are not those of pricing.
        self.words: dict[str, str] = {}
        self._exclusions = exclusions

        start = len(self.session.statements)
        dropping = rows.audit().invalid_rows > 0
        self._rules = [rule for rule in rows.rules if dropping and not rule.remedy]
        self.table = rows.table.filter(validity.all_hold(self._rules)) if dropping else rows.table
        self._tally = self.session.fetch(self._tally_of(rows, weight)).to_pandas()
        self._tally[["w", "y"]] = self._tally[["w", "y"]].astype(float).fillna(0)
        self._valid = self._tally[self._tally["breach"] < 0]
        self._tally_sql = self.session.statements[start:]

    def _tally_of(self, rows: Rows, weight: ir.Value) -> ir.Table:
        """Totals by the first rule that a row breaks (-1 for none) and by each exclusion."""
        broken = [(~rule.holds.fill_null(False), i) for i, rule in enumerate(self._rules)]
        flags = {f"x{i}": e.applies.fill_null(False) for i, e in enumerate(self._exclusions)}
        breach = ibis.cases(*broken, else_=-1) if broken else ibis.literal(-1)
        t = rows.table.select(breach=breach, **flags, w=weight, y=self.amount)
        sums = {name: t[name].sum(where=rows.dialect.is_finite(t[name])) for name in ("w", "y")}
        return t.aggregate(by=["breach", *flags], rows=t.count(), **sums)

    def run(self, metric: Callable[..., Any], *args: Any, **options: Any) -> Result:
        """Call a public metric, and keep the SQL that it ran."""
        start = len(self.session.statements)
        table = metric(*args, **options)
        table.attrs |= {"confidence": self.settings.confidence, **self.words}
        return Result(table, self.session.statements[start:])

    def rows_for(self, exhibit: str) -> ir.Table | None:
        """The rows that an exhibit can take, or None if there are none."""
        if self.totals_for(exhibit)["rows"] == 0:
            return None
        found = [self._exclusions[i].applies for i in self._excluding(exhibit)]
        return self.table.filter(~reduce(operator.or_, found)) if found else self.table

    def totals_for(self, exhibit: str) -> pd.Series:
        """`rows`, `w` and `y` of the rows that an exhibit can take."""
        left_out = self._valid[[f"x{i}" for i in self._excluding(exhibit)]].any(axis=1)
        return self._valid.loc[~left_out, ["rows", "w", "y"]].sum()

    def notes_for(self, exhibit: str) -> list[str]:
        """What an exhibit leaves out, if anything."""
        count = int(self._valid["rows"].sum() - self.totals_for(exhibit)["rows"])
        reasons = "; ".join(self._exclusions[i].reason.lower() for i in self._excluding(exhibit))
        return [f"Leaves out {counted(count, 'row')} ({reasons})."] if count else []

    def _excluding(self, exhibit: str) -> list[int]:
        return [
            i
            for i, exclusion in enumerate(self._exclusions)
            if exhibit in exclusion.exhibits and self._valid[f"x{i}"].any()
        ]

    def dropped_rows(self) -> int:
        return int(self._tally["rows"].sum() - self._valid["rows"].sum())

    def reconciliation(self, weight_name: str, amount_name: str) -> Exhibit:
        """Rows, weight and amount: read, dropped by reason, used, and kept from some exhibits."""
        lines = [("Read", self._tally, "")]
        for breach, part in self._tally[self._tally["breach"] >= 0].groupby("breach"):
            rule = self._rules[breach]
            lines.append((f"Dropped: {rule.column} is {rule.breach}", part, "Everything"))
        lines.append(("Used", self._valid, ""))
        for i, exclusion in enumerate(self._exclusions):
            part = self._valid[self._valid[f"x{i}"]]
            where = wording.listed(exclusion.exhibits) if len(part) else ""
            lines.append((f"Of which: {exclusion.reason.lower()}", part, where))
        table = pd.DataFrame(
            [
                (name, *(part[c].sum() for c in ("rows", "w", "y")), out)
                for name, part, out in lines
            ],
            columns=["Item", "Rows", weight_name, amount_name, "Left out of"],
        )
        shown = table.assign(
            **{name: table[name].map(wording.amount) for name in table.columns[1:4]}
        )
        return Exhibit(
            "Rows read, used and left out",
            Result(table, self._tally_sql),
            reading="Read less dropped equals used. A dropped row counts once, under the first "
            "rule that it breaks, and a value that is not a finite number adds nothing to a total. "
            "The lines below Used stay in the totals, and may overlap.",
            display=shown,
        )
