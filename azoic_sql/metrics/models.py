"""Judge one model or several, on the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ibis.expr.types as ir

from azoic_sql.reduce import survey
from azoic_sql.rows.columns import Named
from azoic_sql.rows.results import result
from azoic_sql.rows.standard import Rows


@dataclass(frozen=True)
class Predicted:
    """Rows, and each model's prediction for them."""

    rows: Rows
    models: dict[str, Named]

    def each_model(
        self, table_of: Callable[[ir.Value], ir.Table], order: Sequence[str] = ()
    ) -> ir.Table:
        """The result, from the table for each model's prediction."""
        survey.refuse_many_groups(self.rows)
        tables = {label: table_of(model.value) for label, model in self.models.items()}
        return result(self.rows, tables, order)
