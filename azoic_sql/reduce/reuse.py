"""Let curves and standard errors start from the histogram that the exact index has made."""

import math
from collections.abc import Hashable
from dataclasses import replace

import ibis.expr.operations as ops
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.session import LiveSession
from azoic_sql.reduce.cells import DenseCells, MergedCells
from azoic_sql.reduce.ranking import Ranking

#: How many times more rows may share a cell than would if the cells filled evenly.
_MAX_CROWDING = 4


def offer(ranking: Ranking, cells: DenseCells, histogram: ir.Table) -> None:
    """Note a stored histogram of `w` and `y` over all the ranking's rows."""
    ranking.rows.session.once(_key(ranking), lambda: (cells, histogram))


def merged_cells(ranking: Ranking, count: float) -> MergedCells | None:
    """About `count` cells a group, made of the offered ones, if there are any and they will do."""
    session, score = ranking.rows.session, ranking.score.op()
    flipped = isinstance(score, ops.Negate)
    upward = replace(ranking, score=score.arg.to_expr()) if flipped else ranking
    if not isinstance(session, LiveSession) or not (offered := session.known(_key(upward))):
        return None
    fine, histogram = offered
    if 2 * fine.count < count:
        return None
    cells = MergedCells(fine, max(0, round(math.log2(fine.count / count))), flipped)
    merged = histogram.mutate(cell=cells.of_cell(histogram.cell))
    merged = session.keep(ranking.only("w", "y").pool(merged, "cell"), dense=True)
    # The cells were fitted to the claims. Under a sharp model, the other rows lie far from those.
    sums = session.record(merged.aggregate(w=_.w.sum(), squares=(_.w * _.w).sum()))
    even = sums["squares"] * cells.count * ranking.groups <= _MAX_CROWDING * sums["w"] ** 2
    return replace(cells, histogram=merged) if even else None


def _key(ranking: Ranking) -> Hashable:
    return "histogram", ranking.only("w", "y").identity
