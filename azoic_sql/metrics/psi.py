"""Has the population moved? The population stability index."""

from __future__ import annotations

from functools import partial

import ibis
import ibis.expr.types as ir

from azoic_sql.calls import metric
from azoic_sql.engine import session as sessions
from azoic_sql.engine.values import divide, number
from azoic_sql.metrics import labels, options, segments
from azoic_sql.metrics.baseline import baseline_shares, fetched_baseline, with_levels
from azoic_sql.metrics.features import is_number, open_feature
from azoic_sql.reduce import survey
from azoic_sql.reduce.bins import bucketed
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.columns import Column, Keys, Named, OnInvalid
from azoic_sql.rows.results import result
from azoic_sql.rows.standard import Rows
from azoic_sql.sources import Source

SHARE_FLOOR = 1e-6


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

    shares = partial(baseline_shares, feature, sample_weight, on_invalid, n_bins, column)
    backend = sessions.backend_of(data)
    if (
        not session.eager
        and isinstance(reference, ir.Table)
        and sessions.backend_of(reference) is backend
    ):
        baseline = shares(reference)
    else:
        baseline = fetched_baseline(reference, shares, column)
    survey.refuse_many_groups(rows)
    baseline = session.keep(with_levels(baseline, column))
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
