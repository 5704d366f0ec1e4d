"""Bins of equal exposure that never split a tie, and buckets between given edges."""

from dataclasses import replace

import ibis
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.values import divide, number
from azoic_sql.reduce.ranking import MARGIN, Ranking

#: A cumulative share this close to a boundary is on it.
ON_BOUNDARY = 1e-11
_CELLS_PER_BIN = 500


def binned(ranking: Ranking, n_bins: int | ir.Value, *, keep_few: bool = False) -> ir.Table:
    """The measures by group and `bin`, numbered from 0 without gaps.

    With `keep_few`, a group with at most `n_bins` distinct scores gets a bin for each, and
    `unbinned` says so.
    """
    ranking = replace(ranking, read_once=True)

    def straddling(cells: ir.Table) -> ir.Table:
        cells = _cumulated(ranking, cells, keep_few)
        # A cell's leading blocks may have no exposure. They follow the block before them, whose
        # bin can differ, so the cell after a boundary is opened too.
        exposed = ibis.window(group_by=[*ranking.keys, cells.w > 0], order_by="cell")
        cells = cells.mutate(previous=cells.w.lag().over(exposed).fill_null(0))
        low = divide(cells.w_to - cells.w - cells.previous, cells.w_total) - number(MARGIN)
        high = divide(cells.w_to, cells.w_total) + number(MARGIN)
        detail = ((high * n_bins).floor() > (low * n_bins).floor()).fill_null(False)
        return cells.mutate(detail=detail | (cells.n_total <= n_bins) if keep_few else detail)

    cells = ranking.fitted_cells(_CELLS_PER_BIN * (16 if isinstance(n_bins, ir.Value) else n_bins))
    ranges = _cumulated(ranking, ranking.ranges(cells, straddling), keep_few)

    def boundary_after(exposure: ir.Value) -> ir.Value:
        return ((divide(exposure, ranges.w_total) - number(ON_BOUNDARY)) * n_bins).ceil()

    own = ibis.least(boundary_after(ranges.w_to - ranges.w), boundary_after(ranges.w_to) - 1)
    own = ibis.cases((ranges.w > 0, ibis.greatest(own, 0)), else_=0)
    flags = {}
    if keep_few:
        flags["unbinned"] = ranges.n_total <= n_bins
        own = flags["unbinned"].ifelse(ranges.n_to, own)
    # Pool each bin, but leave the ranges without exposure apart. A running maximum over this
    # small table then takes each of those into the bin before it.
    order = [name for name in ("cell", "s") if name in ranges.columns]
    apart = {f"apart_{name}": ibis.cases((ranges.w == 0, ranges[name])) for name in order}
    ranges = ranges.mutate(own=own, **flags, **apart)
    firsts = {name: ranges[name].min() for name in order}
    pooled = ranking.pool(ranges, "own", *flags, *apart, **firsts)
    bins = ranking.pool(ranking.running(pooled, "max", bin=pooled.own), "bin_to", *flags)
    position = ibis.row_number().over(group_by=ranking.keys, order_by="bin_to")
    return bins.mutate(bin=position.cast("int64")).drop("bin_to")


def bucketed(ranking: Ranking, edges: ir.Table, *, edge_starts_bucket: bool) -> ir.Table:
    """The measures by group and `bucket`: how many of the distinct `edges.edge` lie below.

    A score equal to an edge counts it as below if `edge_starts_bucket`. Each bucket gives the
    `edge` that it holds.
    """
    keys, cell_map = ranking.keys, ranking.log_cells(4_096)

    def on_an_edge(cells: ir.Table) -> ir.Table:
        # Not isin(): sqlglot hoists the list's UNNEST out of such a subquery for some warehouses.
        holding = edges.select(cell=cell_map.of(edges.edge), holds=ibis.literal(True)).distinct()
        marked = ranking.rows.dialect.join(cells, holding, [], ["cell"], how="left")
        return marked.mutate(detail=marked.holds.notnull())

    ranges = ranking.rows.session.keep(ranking.ranges(cell_map, on_an_edge))
    markers = edges.select(s=edges.edge.cast(ranges.s.type()), marker=ibis.literal(1, "int64"))
    if "cell" in ranges.columns:
        markers = markers.mutate(cell=cell_map.of(markers.s))
    if keys:
        markers = ranges.select(keys).distinct().cross_join(markers)
    markers = markers.mutate(**{name: number(0) for name in ranking.measures})
    ranges = ranges.mutate(marker=ibis.literal(0, "int64"))
    both = ranges.union(markers.select(ranges.columns))
    order = [name for name in ("cell", "s") if name in both.columns]
    sums = {name: both[name].sum() for name in (*ranking.measures, "marker")}
    merged = both.aggregate(by=[*keys, *order], **sums)
    merged = ranking.running(merged, marker=merged.marker)
    bucket = _.marker_to if edge_starts_bucket else _.marker_to - _.marker
    return merged.aggregate(
        by=[*keys, bucket.cast("int64").name("bucket")],
        edge=merged.s.max(where=merged.marker > 0),
        **{name: merged[name].sum() for name in ranking.measures},
    )


def _cumulated(ranking: Ranking, ranges: ir.Table, counted: bool) -> ir.Table:
    if not counted:
        return ranking.running(ranges, w=ranges.w)
    ranges = ranges.mutate(n=ibis.literal(1, "int64"))
    return ranking.running(ranges, w=ranges.w, n=ranges.n)
