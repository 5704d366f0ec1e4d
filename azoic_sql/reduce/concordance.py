"""The one ranking formula, and the choice of the plan that feeds it.

`c` sums `w_low * y_high - y_low * w_high` over all pairs of rows with different scores. Gini is
`c / (w y)`; with non-events as `w` and events as `y`, AUC is `(1 + c / (w y)) / 2`. Every plan
gives one `(w, y, c)` row a group.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import ibis
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.dialects import number
from azoic_sql.engine.session import LiveSession
from azoic_sql.reduce import survey
from azoic_sql.reduce.cells import CellMap, cell_of
from azoic_sql.reduce.ranking import Ranking

#: Pairing a row with more claims than this costs more than sorting it.
CROWDED = 12
CELLS_PER_CLAIM = 2
#: With a larger share of claims among the rows, sorting them all is faster.
MAX_CLAIM_SHARE = 0.25
#: A slice is sized to be ranked in memory.
BYTES_PER_ROW = 80
BYTES_PER_COUNTED_ROW = 50
MAX_SLICE_ROWS = 50_000_000
#: Suits some ten million rows, when the statement is built without seeing them.
_BLIND_FINENESS = 2.0**18

Scan = Callable[[], ir.Table]


def concordance(ranking: Ranking) -> ir.Table:
    """`(w, y, c)` by group, exactly."""
    pairs = ranking.only("w", "y")
    rows, session = ranking.rows, ranking.rows.session

    def compute() -> ir.Table:
        if ranking.sorts_all or rows.dialect.name != "duckdb":
            return session.keep(merge(ranking, ranking.blocks))
        if isinstance(session, LiveSession):
            return _in_slices(session, pairs)
        cell = partial(cell_of, fineness=_BLIND_FINENESS)
        return _by_cells(pairs, pairs.scan, _claims(pairs, pairs.scan()), cell)

    return session.once(("concordance", pairs.identity), compute)


def merge(ranking: Ranking, ranges: ir.Table, **extra: ir.Value) -> ir.Table:
    """Merge ranges, each with the `c` of its own pairs if it has any, into one a group."""
    ranges = ranking.running(ranges, w=ranges.w)
    if "c" in ranges.columns:
        extra["inner"] = ranges.c.sum()
    merged = ranges.aggregate(
        by=ranking.keys,
        w=ranges.w.sum(),
        y=ranges.y.sum(),
        # The weight below a range less the weight above it.
        c=(ranges.y * (2 * ranges.w_to - ranges.w - ranges.w_total)).sum(),
        **extra,
    )
    return merged.mutate(c=_.c + _.inner).drop("inner") if "inner" in extra else merged


def _in_slices(session: LiveSession, ranking: Ranking) -> ir.Table:
    """Rank as many slices of the scores as memory asks for, one after another."""
    row_count = survey.census(ranking.rows, ranking.within).rows
    row_bytes = BYTES_PER_COUNTED_ROW if ranking.counted else BYTES_PER_ROW
    slices = math.ceil(row_count / min(session.memory_bytes() / row_bytes, MAX_SLICE_ROWS))
    if slices == 1 and ranking.counted:
        return session.keep(_by_ranks(ranking, ranking.scan()))
    sample = ranking.sample
    if sample.distinct < survey.SORT_LIMIT:
        return session.keep(merge(ranking, ranking.blocks))
    if slices == 1:
        return _one_slice(session, ranking, ranking.scan, row_count, sample)
    # A slice's filter would hide a row with no score from the guard.
    ranking.rows.audit()
    scan, quantiles = ranking.scan(), sample.quantiles
    edges = sorted({quantiles[len(quantiles) * index // slices] for index in range(1, slices)})
    merged = []
    for index, (low, high) in enumerate(pairwise([-math.inf, *edges, math.inf])):
        part = scan.filter(scan.s >= number(low), scan.s < number(high))
        with session.scratch() as spared:
            if ranking.counted:
                found = session.keep(_by_ranks(ranking, part))
            else:
                stored, own = partial(session.keep, part), sample.between(low, high)
                found = _one_slice(session, ranking, stored, row_count / slices, own)
            spared.append(found)
        merged.append(found.filter(found.y.notnull()).mutate(cell=ibis.literal(index, "int32")))
    return session.keep(merge(ranking, ibis.union(*merged)))


def _one_slice(
    session: LiveSession, ranking: Ranking, scan: Scan, row_count: float, sample: survey.Sample
) -> ir.Table:
    claims = session.keep(_claims(ranking, scan()))
    count = session.record(claims.aggregate(claims=claims.count()))["claims"]
    if count > MAX_CLAIM_SHARE * row_count:
        return session.keep(merge(ranking, ranking.pool(scan(), "s")))
    cell = sample.even_cells((1 + count) * CELLS_PER_CLAIM / ranking.groups)
    return session.keep(_by_cells(ranking, scan, claims, cell))


def _claims(ranking: Ranking, scan: ir.Table) -> ir.Table:
    return scan.filter(scan.y > 0).select(*ranking.keys, claim_s=scan.s, claim=scan.y)


def _by_ranks(ranking: Ranking, scan: ir.Table) -> ir.Table:
    """Where rows are counted, ranks replace running sums, and ties need no pooling.

    `c` is the same whether or not the count includes `y`: pairs within `y` cancel.
    """
    order = ibis.window(group_by=ranking.keys, order_by="s")
    ranked = scan.mutate(below=ibis.rank().over(order), share=ibis.cume_dist().over(order))
    t = ranked.aggregate(
        by=ranking.keys,
        n=ranked.count().cast("float64"),
        y=ranked.y.sum(),
        below=(ranked.y * ranked.below).sum(),
        above=(ranked.y * (1 - ranked.share)).sum(),
    )
    w = t.n if ranking.counted == "w" else t.n - t.y
    return t.select(*ranking.keys, w=w, y=t.y, c=t.below - t.above * t.n)


def _by_cells(ranking: Ranking, scan: Scan, claims: ir.Table, cell: CellMap) -> ir.Table:
    """Pairs across cells from a histogram; pairs within one by joining its rows to its claims."""
    rows, keys = ranking.rows, ranking.keys
    session, join, by_cell = rows.session, rows.dialect.join, [*keys, "cell"]

    def celled() -> ir.Table:
        table = scan()
        return table.mutate(cell=cell(table.s))

    # Each further sum would slow this histogram by a third, so the claims are summed apart.
    exposure = session.keep(celled().aggregate(by=by_cell, w=_.w.sum()))
    rows.passed_guard()
    claims = claims.mutate(cell=cell(claims.claim_s))
    claimed = session.keep(claims.aggregate(by=by_cell, y=_.claim.sum(), claims=_.count()))
    cells = join(exposure, claimed, keys, ["cell"], how="left").mutate(y=_.y.fill_null(0))
    most = claimed.aggregate(claims=_.claims.max())
    if not isinstance(session, LiveSession) or (session.record(most)["claims"] or 0) > CROWDED:
        cells = ranking.opened(cells.mutate(detail=_.claims.fill_null(0) > CROWDED), celled())
        claims = join(claims, claimed.filter(_.claims <= CROWDED).select(by_cell), keys, ["cell"])
    pairs = join(celled().drop("y"), claims, keys, ["cell"])
    side = (pairs.claim_s - pairs.s).sign()
    inner = pairs.aggregate(by=keys, c=(pairs.claim * pairs.w * side).sum())
    across = merge(ranking, cells)
    nothing = ibis.null("float64")
    both = across.union(inner.mutate(w=nothing, y=nothing).select(across.columns))
    return both.aggregate(by=keys, w=_.w.sum(), y=_.y.sum(), c=_.c.sum())
