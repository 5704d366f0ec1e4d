"""What every pricing metric starts from: claims, exposure and predicted rates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ibis
import ibis.expr.types as ir

from azoic_sql.engine.dialects import divide, number
from azoic_sql.reduce import survey
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, Named, OnInvalid
from azoic_sql.rows.results import result
from azoic_sql.rows.standard import Rows


@dataclass(frozen=True)
class Book:
    """A book of policies, with its models' predictions."""

    rows: Rows
    claims: Named
    exposure: Named
    models: dict[str, Named]
    #: Today's rate, if the models are judged against it.
    base: Named | None = None

    @property
    def y(self) -> ir.Value:
        return self.claims.value

    @property
    def w(self) -> ir.Value:
        return self.exposure.value

    def ranking(self, rate: ir.Value, **measures: ir.Value) -> Ranking:
        """Claims against exposure by rate; with a base, against premium by relativity."""
        if self.base is None:
            measures = {"w": self.w, "y": self.y, **measures}
            return Ranking(
                self.rows, rate, measures, counted="w" if self.rows.unit_weights else None
            )
        base = self.base.value
        return Ranking(self.rows, divide(rate, base), {"w": self.w * base, "y": self.y, **measures})

    def each_model(
        self, table_of: Callable[[ir.Value], ir.Table], order: Sequence[str] = ()
    ) -> ir.Table:
        """The result, from the table for each model's predicted rate."""
        survey.refuse_many_groups(self.rows)
        tables = {label: table_of(model.value) for label, model in self.models.items()}
        return result(self.rows, tables, order)


def open_book(
    data: ir.Table,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None,
    by: Keys,
    on_invalid: OnInvalid,
    base: Column | None = None,
) -> Book:
    rows = Rows(data, by, on_invalid)
    exposure = rows.weight(sample_weight)
    claims = rows.amount(y_true, total="claims")
    today = None if base is None else rows.positive(rows.number(base))
    return Book(rows, claims, exposure, rows.models(y_pred), today)


def over_positive(numerator: ir.Value, divisor: ir.Value) -> ir.Value:
    """The ratio, which is undefined unless the divisor is positive."""
    return numerator / ibis.cases((divisor > 0, divisor))


def gini_of(pairs: ir.Table) -> ir.Value:
    """The Gini index from a concordance table: 0 with no claims or no exposure."""
    scale = pairs.w * pairs.y
    return (scale == 0).ifelse(number(0), within(divide(pairs.c, scale), -1, 1))


def within(value: ir.Value, low: int, high: int) -> ir.Value:
    """Clip, and keep NULL, which `greatest` and `least` would skip."""
    return ibis.cases((value < low, number(low)), (value > high, number(high)), else_=value)
