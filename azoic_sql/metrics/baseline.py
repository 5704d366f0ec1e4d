"""The reference side of a PSI: each level's label and share, from data or from a saved table."""

import math
import os
import re
from collections.abc import Callable

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import opened, steady
from azoic_sql.engine.session import running_on
from azoic_sql.engine.values import constants, divide
from azoic_sql.errors import DataError
from azoic_sql.metrics import labels, segments
from azoic_sql.metrics.features import feature_bins, is_number, open_feature
from azoic_sql.rows.columns import Column, Named, OnInvalid
from azoic_sql.rows.standard import Rows
from azoic_sql.sources import Source, read

#: A bin's label holds its exact edges, so that a saved table can serve as the reference.
_BIN = r"^[(]([^,]+), ([^,]+).$"
_NUMBER = r"-?[0-9.]+([eE][-+]?[0-9]+)?"


def baseline_shares(
    feature: Column,
    sample_weight: Column | None,
    on_invalid: OnInvalid,
    n_bins: int,
    current: Named,
    reference: ir.Table,
) -> ir.Table:
    """`label` and `share` of each level or bin of the reference."""
    if _is_saved(reference):
        # A CSV file cannot tell empty text from no text.
        label = labels.exact_text(reference.level_label).fill_null("")
        saved = reference.select(label=label, share=reference.reference_share.cast("float64"))
        # A table with several groups repeats the same reference in each.
        return saved.filter(saved.share > 0).aggregate(by="label", share=ibis._.share.max())
    rows = Rows(reference, None, on_invalid)
    column, w = open_feature(rows, feature), rows.weight(sample_weight, "weight").value
    if _kind(column) != _kind(current):
        raise _mismatch(current, _kind(column))
    if is_number(column.value):
        bins = feature_bins(rows, column.value, {"w": w}, n_bins)
        order = ibis.window(group_by="missing", order_by="bin")
        text = labels.exact_text(bins.highest)
        t = bins.mutate(top=text, bottom=text.lag().over(order), next=bins.bin.lead().over(order))
        top = t.next.isnull().ifelse("inf)", t.top.concat("]"))
        span = ibis.literal("(").concat(t.bottom.fill_null("-inf"), ", ", top)
        label = t.missing.ifelse(labels.MISSING, t.unbinned.ifelse(t.top, span))
    else:
        t = segments.totals_by_level(rows, column, {"w": w})
        label = labels.or_missing(labels.exact_text(t.level))
    return t.select(label=label, share=divide(t.w, t.w.sum()))


def fetched_baseline(
    reference: Source, shares: Callable[[ir.Table], ir.Table], current: Named
) -> ir.Table:
    """The shares, computed where the reference lies and written into the data's statement."""
    try:
        with opened(reference, None) as table:
            if (
                _is_saved(table)
                and isinstance(reference, str | os.PathLike)
                and ".csv" in str(reference).lower()
            ):
                # Labels such as 01 and NA must come back as they were written.
                table = read(reference, text_columns=["level_label"], missing=[""])
            with running_on(table) as session:
                found = session.fetch(shares(steady(session, table))).to_pydict()
    except DataError as error:
        raise DataError(f"In the reference: {error}") from None
    if not math.isclose(math.fsum(filter(None, found["share"])), 1, abs_tol=1e-6):
        raise DataError(
            "The reference has no rows or no weight, or is an earlier psi_table that has lost "
            "rows or digits: its shares do not add up to 1."
        )
    # Undo the apostrophe that keeps a spreadsheet from running a label in our CSV files.
    names = [re.sub(r"^'(?=\s*[=+@-])", "", name) for name in found["label"]]
    numeric = f"{_BIN}|{_NUMBER}|{labels.MISSING}"
    if is_number(current.value) and not all(re.fullmatch(numeric, name) for name in names):
        raise _mismatch(current, "text")
    table = constants(label=names, share=found["share"])
    return table.select("label", share=table.share.cast("float64"))


def with_levels(baseline: ir.Table, column: Named) -> ir.Table:
    """Add each label's `level`, and for a number whether it is `binned` and up to which `edge`."""
    present = ibis.cases((baseline.label != labels.MISSING, baseline.label))
    if not is_number(column.value):
        return baseline.mutate(level=present)
    binned = baseline.label.startswith("(")
    top = binned.ifelse(present.re_extract(_BIN, 2).nullif("inf"), present)
    t = baseline.mutate(binned=binned, value=top.cast("float64"))
    place = ibis.row_number().over(group_by="binned", order_by=t.value.asc(nulls_first=False))
    t = t.mutate(
        level=t.binned.ifelse(place.cast("float64"), t.value), edge=ibis.cases((t.binned, t.value))
    )
    if not column.value.type().is_floating():
        return t
    # Engines spell one number differently, and the reference may come from another.
    return t.mutate(label=(t.binned | t.value.isnull()).ifelse(t.label, labels.exact_text(t.value)))


def _is_saved(table: ir.Table) -> bool:
    return {"level_label", "reference_share"} <= set(table.columns)


def _kind(column: Named) -> str:
    kind = column.value.type()
    if is_number(column.value):
        return "numbers"
    return "text" if kind.is_string() else f"{type(kind).__name__.lower()}s"


def _mismatch(current: Named, reference_kind: str) -> DataError:
    return DataError(
        f"Column {current.label!r} holds {_kind(current)} in the data but {reference_kind} in the "
        "reference, so no level would match. Cast one of them."
    )
