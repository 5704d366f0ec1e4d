"""What every pricing metric starts from: claims, exposure and predicted rates."""

from dataclasses import dataclass

import ibis.expr.types as ir

from azoic_sql.engine.values import divide, number, within
from azoic_sql.metrics.models import Predicted
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Models, Named, OnInvalid
from azoic_sql.rows.standard import Rows


@dataclass(frozen=True)
class Book(Predicted):
    """A book of policies, with its models' predictions."""

    claims: Named
    exposure: Named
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
    return Book(rows, rows.models(y_pred), claims, exposure, today)


def gini_of(pairs: ir.Table) -> ir.Value:
    """The Gini index from a concordance table: 0 with no claims or no exposure."""
    scale = pairs.w * pairs.y
    return (scale == 0).ifelse(number(0), within(divide(pairs.c, scale), -1, 1))
