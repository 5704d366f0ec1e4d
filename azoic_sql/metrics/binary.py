"""What every binary metric starts from: events, non-events and scores."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import ibis
import ibis.expr.types as ir
from ibis.common.annotations import ValidationError
from ibis.common.exceptions import IbisError

from azoic_sql import limits
from azoic_sql.engine.session import LiveSession
from azoic_sql.engine.values import as_text, divide, number, within
from azoic_sql.errors import DataError, UsageError
from azoic_sql.metrics.models import Predicted
from azoic_sql.reduce.influence import Sampling
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows import validity
from azoic_sql.rows.columns import Column, Keys, Models, Named, OnInvalid
from azoic_sql.rows.standard import Rows

Label: TypeAlias = str | int | float | bool
WeightKind: TypeAlias = Literal["frequency", "sampling"]

_NAME_THE_EVENT = (
    "Pass pos_label= (--pos-label) to name the event among two values, or pass a condition such "
    "as _.status == 'bad' as y_true."
)


@dataclass(frozen=True)
class Cases(Predicted):
    """Cases with their outcome, and the models' scores."""

    #: 1 for an event, else 0.
    event: ir.Value
    weight: ir.Value

    def ranking(self, score: ir.Value, **measures: ir.Value) -> Ranking:
        """Events (`y`) against non-events (`w`), by ascending score."""
        y, w = self.event, 1 - self.event
        if self.rows.unit_weights:
            return Ranking(self.rows, score, {"w": w, "y": y, **measures}, counted="w + y")
        return Ranking(self.rows, score, {"w": w * self.weight, "y": y * self.weight, **measures})

    def sampling(self, kind: WeightKind | None) -> tuple[Sampling, dict[str, ir.Value]]:
        """What a weight means for the variance, and the measures which that needs."""
        if kind is None and not self.rows.unit_weights:
            raise UsageError(
                "With sample_weight, a standard error depends on what the weights mean. Pass "
                "weight_kind='frequency' if a row stands for that many identical cases, or "
                "weight_kind='sampling' if it is one case, weighted by exposure or by a sample "
                "design (--weight-kind)."
            )
        limits.check_choice("weight_kind", kind or "frequency", ("frequency", "sampling"))
        if kind != "sampling" or self.rows.unit_weights:
            return Sampling(yy="y", ww="w", yw=None, y_draws="y", w_draws="w"), {}
        event, square = self.event, self.weight * self.weight
        measures = {"yy": event * square, "ww": (1 - event) * square, "ny": event, "nw": 1 - event}
        return Sampling(yy="yy", ww="ww", yw=None, y_draws="ny", w_draws="nw"), measures


def open_cases(
    data: ir.Table,
    y_true: Column,
    y_pred: Models,
    sample_weight: Column | None,
    by: Keys,
    on_invalid: OnInvalid,
    pos_label: Label | None,
) -> Cases:
    rows = Rows(data, by, on_invalid)
    weight = rows.weight(sample_weight, total="weight").value
    outcome = rows.named(y_true)
    event = _coded(rows, outcome) if pos_label is None else _labelled(rows, outcome, pos_label)
    rows.report_dropped("events", event)
    return Cases(rows, rows.models(y_pred), event, weight)


def auc_of(pairs: ir.Table) -> ir.Value:
    """The AUC from a concordance table: undefined with one class."""
    return (1 + within(divide(pairs.c, pairs.w * pairs.y), -1, 1)) / 2


def _coded(rows: Rows, outcome: Named) -> ir.Value:
    kind = outcome.value.type()
    if kind.is_boolean():
        rows.require(outcome, outcome.value.notnull(), "NULL")
        return outcome.value.cast("int32").cast("float64")
    if not (kind.is_numeric() or kind.is_null()):
        seen = ""
        if isinstance(rows.session, LiveSession):
            seen = f": it holds {validity.some_values(rows.session, rows.table, outcome.value)}"
        raise DataError(f"Column {outcome.label!r} is not boolean or 0/1{seen}. {_NAME_THE_EVENT}")
    coded = rows.number(outcome)
    rows.require(coded, (coded.value == 0) | (coded.value == 1), "not 0 or 1", _NAME_THE_EVENT)
    return coded.value


def _labelled(rows: Rows, outcome: Named, pos_label: Label) -> ir.Value:
    outcome = rows.level(outcome)
    value, kind = outcome.value, outcome.value.type()
    # The command line gives every label as text.
    try:
        if kind.is_boolean():
            is_event = (
                value
                == {"true": True, "1": True, "false": False, "0": False}[str(pos_label).lower()]
            )
        elif kind.is_numeric():
            is_event = value == number(float(pos_label)).cast(
                kind if kind.is_floating() else "float64"
            )
        else:
            is_event = as_text(value) == str(pos_label)
    except (KeyError, ValueError, TypeError, IbisError, ValidationError):
        raise UsageError(
            f"pos_label={pos_label!r} cannot be a value of column {outcome.label!r} ({kind})."
        ) from None
    rows.require(outcome, value.notnull(), "NULL")
    others = rows.table.select(label=as_text(value), event=is_event)
    other = others.aggregate(label=others.label.min(where=~others.event))
    rows.require(
        outcome,
        (is_event | (as_text(value) == other.label.as_scalar())).fill_null(True),
        f"neither {pos_label!r} nor the one other value",
        "A binary outcome has two values, and pos_label must be one of them. With more, pass a "
        "condition such as _.status == 'bad' as y_true.",
    )
    return ibis.ifelse(is_event, number(1), number(0))
