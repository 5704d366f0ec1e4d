"""The vertices of a cumulative curve: all of them, or a few true ones spread along it."""

import math

import ibis
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.values import divide, number
from azoic_sql.reduce import survey
from azoic_sql.reduce.cells import Cells
from azoic_sql.reduce.ranking import MARGIN, Ranking
from azoic_sql.reduce.reuse import merged_cells

#: Progress this close to a grid line has reached it, so that rounding picks no vertex.
_REACHED = 1e-11


def vertices(ranking: Ranking, max_points: int | ir.Value | None, *, origin: bool) -> ir.Table:
    """`s`, the sums `w_to` and `y_to` up to each kept block, and `w_total` and `y_total`.

    Progress is the mean of the two cumulative shares. Thinning keeps the block that reaches each
    line of an even grid of progress. The start takes one point: the first block, or else the
    `origin`, which the caller adds.
    """
    if max_points is None:
        kept = _cumulated(ranking, ranking.blocks)
    else:
        steps, room = max_points - 1, max_points - int(origin)

        def crossing(table: ir.Table, before: float, after: float) -> ir.Value:
            low = _progress(table, table.w_to - table.w, table.y_to - table.y) + number(before)
            high = _progress(table, table.w_to, table.y_to) + number(after)
            return ((high * steps).floor() > (low * steps).floor()) | (table.n_total <= room)

        def near_a_line(cells: ir.Table) -> ir.Table:
            cells = _cumulated(ranking, cells)
            return cells.mutate(detail=crossing(cells, -MARGIN, MARGIN))

        ranges = _cumulated(ranking, ranking.ranges(_cells(ranking, max_points), near_a_line))
        wanted = crossing(ranges, _REACHED, _REACHED)
        kept = ranges.filter(wanted if origin else wanted | (ranges.n_to == 1))
    # Sums in different orders differ in the last digit. The running maximum never steps back,
    # and ends on exactly its total.
    order = [name for name in ("cell", "s") if name in kept.columns]
    kept = kept.select(*ranking.keys, *order, w=_.w_to, y=_.y_to)
    return ranking.running(kept, "max", w=kept.w, y=kept.y)


def _cells(ranking: Ranking, max_points: int | ir.Value) -> Cells:
    """As many cells as the opened ones will hold rows: both are sorted."""
    if not ranking.fits_cells:
        return ranking.fitted_cells(50 * (1000 if isinstance(max_points, ir.Value) else max_points))
    count = math.sqrt(2 * survey.census(ranking.rows, ranking.within).rows * max_points)
    return merged_cells(ranking, count / math.sqrt(ranking.groups)) or ranking.fitted_cells(count)


def _cumulated(ranking: Ranking, ranges: ir.Table) -> ir.Table:
    # A range with nothing in it would repeat the vertex before it.
    ranges = ranges.filter(ranges.w + ranges.y > 0).mutate(n=ibis.literal(1, "int64"))
    return ranking.running(ranges, w=ranges.w, y=ranges.y, n=ranges.n)


def _progress(table: ir.Table, w: ir.Value, y: ir.Value) -> ir.Value:
    along, up = divide(w, table.w_total), divide(y, table.y_total)
    return ibis.coalesce((along + up) / 2, along, up)


def event_steps(ranking: Ranking) -> ir.Table:
    """The tie blocks that hold some `y`, which is where precision and the KS gap can peak.

    Each has `y`, `w`, their `_to` sums and their `_total`s.
    """
    keys, session = ranking.keys, ranking.rows.session

    def compute() -> ir.Table:
        if ranking.sorts_all or ranking.counted != "w + y" or ranking.rows.dialect.distributed:
            blocks = ranking.running(ranking.blocks, w=ranking.blocks.w, y=ranking.blocks.y)
            return session.keep(blocks.filter(blocks.y > 0))
        # Counting rows by rank takes a quarter of the time of pooling and summing them.
        scan = ranking.scan()
        order = ibis.window(group_by=keys, order_by="s")
        whole = ibis.window(group_by=keys, order_by="s", rows=(None, None))
        ranked = scan.mutate(
            before=ibis.rank().over(order),
            share=ibis.cume_dist().over(order),
            n=scan.count().over(whole),
        )
        events = ranked.filter(ranked.y > 0)
        t = events.aggregate(by=[*keys, "s", "before", "share", "n"], y=events.y.sum())
        t = ranking.running(t.mutate(n_to=(t.share * t.n + number(0.5)).floor()), y=t.y)
        sums = {"w": t.n_to - t.before - t.y, "w_to": t.n_to - t.y_to, "w_total": t.n - t.y_total}
        return session.keep(t.mutate(**sums))

    return session.once(("event steps", ranking.identity), compute)
