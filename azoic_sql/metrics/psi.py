"""Has the population moved? The population stability index."""

from __future__ import annotations

import math

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import metric, opened, steady
from azoic_sql.engine import session as sessions
from azoic_sql.engine.dialects import constants, divide, number
from azoic_sql.errors import DataError
from azoic_sql.metrics import labels, options, segments
from azoic_sql.metrics.features import feature_bins, is_number, open_feature
from azoic_sql.reduce import survey
from azoic_sql.reduce.bins import bucketed
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Named, OnInvalid
from azoic_sql.rows.results import result
from azoic_sql.rows.standard import Rows
from azoic_sql.sources import Source

SHARE_FLOOR = 1e-6
#: A bin's label holds its exact edges, so that a saved table can serve as the reference.
_BIN = r"^[(]([^,]+), ([^,]+)[\])]$"


@metric()
def psi_table(
    data: Source,
    feature: Column,
    sample_weight: Column | None = None,
    *,
    reference: Source,
    by: Keys = None,
    on_invalid: OnInvalid = "raise",
    n_bins: int = 10,
) -> ir.Table:
    """Has the population moved since the reference? Each level's part of the PSI.

    The index is the sum of `psi`. Bins of equal weight come from the reference and are open at
    both ends; a number with at most `n_bins` values there keeps its levels. Missing and unseen
    levels count. Shares are floored at 1e-6 inside the logarithm only. With `by`, each group is
    compared with the whole reference.

    Args:
        feature: The column, or score, whose distribution is compared.
        reference: Data with the same columns, or an earlier result of this function.
        n_bins: How many bins for a number with more values than this.

    Returns:
        `level`, `level_label`, `reference_share`, `share`, `psi`.

    Example:
        >>> then, now = {"fuel": ["gas", "oil"]}, {"fuel": ["gas", "gas", "gas", "oil"]}
        >>> az.psi_table(now, "fuel", reference=then).round(3)
          level level_label  reference_share  share    psi
        0   gas         gas              0.5   0.75  0.101
        1   oil         oil              0.5   0.25  0.173
    """
    options.check_bins(n_bins)
    rows = Rows(data, by, on_invalid)
    column, w = open_feature(rows, feature), rows.weight(sample_weight, "weight").value
    keys, session = list(rows.keys), rows.session

    def shares(earlier: ir.Table) -> ir.Table:
        if {"level_label", "reference_share"} <= set(earlier.columns):
            return _saved_shares(earlier)
        return _reference_shares(earlier, feature, sample_weight, on_invalid, n_bins, column)

    beside = isinstance(reference, ir.Table) and sessions.backend_of(
        reference
    ) is sessions.backend_of(data)
    if beside and not session.eager:
        baseline = shares(reference)
    else:
        with opened(reference, None) as earlier, sessions.running_on(earlier) as elsewhere:
            baseline = _as_constants(
                elsewhere.fetch(shares(steady(elsewhere, earlier))).to_pydict()
            )
    survey.refuse_many_groups(rows)
    baseline = session.keep(_with_levels(baseline, column))
    now = session.keep(_weights(rows, column, w, baseline))

    then = baseline.select("level", "label", "share", w=number(0))
    if keys:
        then = now.select(keys).distinct().cross_join(then)
    both = then.union(now.mutate(share=number(0)).select(then.columns))
    t = both.aggregate(
        by=[*keys, "label"], level=both.level.min(), then=both.share.sum(), w=both.w.sum()
    )
    t = t.mutate(now=divide(t.w, t.w.sum().over(group_by=keys)))
    floored = [ibis.greatest(share, number(SHARE_FLOOR)) for share in (t.now, t.then)]
    table = t.select(
        *keys,
        "level",
        level_label=t.label,
        reference_share=t.then,
        share=t.now,
        psi=(t.now - t.then) * (floored[0] / floored[1]).ln(),
    )
    return result(rows, table, order=["level"])


def _saved_shares(earlier: ir.Table) -> ir.Table:
    label = labels.exact_text(earlier.level_label)
    saved = earlier.select(label=label, share=earlier.reference_share.cast("float64"))
    # A table with several groups repeats the same reference in each.
    return saved.filter(saved.share > 0).aggregate(by="label", share=ibis._.share.max())


def _reference_shares(
    reference: ir.Table,
    feature: Column,
    sample_weight: Column | None,
    on_invalid: OnInvalid,
    n_bins: int,
    current: Named,
) -> ir.Table:
    """`label` and `share` of each level or bin of the reference."""
    rows = Rows(reference, None, on_invalid)
    column, w = open_feature(rows, feature), rows.weight(sample_weight, "weight").value
    if _kind(column) != _kind(current):
        raise DataError(
            f"Column {column.label!r} holds {_kind(current)} in the data but {_kind(column)} in "
            "the reference, so no level would match. Cast one of them."
        )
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


def _as_constants(fetched: dict[str, list]) -> ir.Table:
    """The reference's few rows, written into the statement: the data may lie in another engine."""
    shares = fetched["share"]
    if None in fetched["label"] or not math.isclose(
        math.fsum(filter(None, shares)), 1, abs_tol=1e-6
    ):
        raise DataError(
            "The reference has no rows or no weight, or is an earlier psi_table that has lost "
            "rows, labels or digits: its shares do not add up to 1."
        )
    # Undo the apostrophe that keeps a spreadsheet from running a label in our CSV files.
    names = [
        name[1:] if name[:2] in ("'=", "'+", "'-", "'@") else name for name in fetched["label"]
    ]
    table = constants(label=names, share=shares)
    return table.select("label", share=table.share.cast("float64"))


def _with_levels(baseline: ir.Table, column: Named) -> ir.Table:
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


def _weights(rows: Rows, column: Named, w: ir.Value, baseline: ir.Table) -> ir.Table:
    """The data's weight `w` by group, `level` and `label`."""
    keys, value = list(rows.keys), column.value

    def by_level(rows: Rows) -> ir.Table:
        t = segments.totals_by_level(rows, column, {"w": w})
        label = labels.or_missing(labels.exact_text(t.level))
        level = (
            t.level.cast("float64") if is_number(value) else ibis.cases((t.level.notnull(), label))
        )
        return t.select(*keys, "w", level=level, label=label)

    def by_bin(rows: Rows) -> ir.Table:
        score = value.cast("float64").fill_null(0)
        ranking = Ranking(rows, score, {"w": w}, {"missing": value.isnull()})
        edges = baseline.filter(baseline.edge.notnull()).select("edge")
        t = bucketed(ranking, edges, edge_starts_bucket=False)
        t = t.select(*keys, "w", "missing", place=t.bucket.cast("float64"))
        bins = baseline.filter(baseline.binned).select("label", place=baseline.level)
        t = rows.dialect.join(t, bins, [], ["place"])
        level = ibis.cases((~t.missing, t.place))
        return t.select(*keys, "w", level=level, label=t.missing.ifelse(labels.MISSING, t.label))

    if not is_number(value):
        return by_level(rows)
    count = baseline.aggregate(bins=baseline.count(where=baseline.binned))
    if isinstance(rows.session, sessions.LiveSession):
        return by_bin(rows) if rows.session.record(count)["bins"] else by_level(rows)
    binned = (count.bins > 0).as_scalar()
    return by_bin(rows.gated(binned)).union(by_level(rows.gated(~binned)))


def _kind(column: Named) -> str:
    kind = column.value.type()
    return (
        "numbers" if is_number(column.value) else "text" if kind.is_string() else kind.name.lower()
    )
