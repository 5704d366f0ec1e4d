"""The one ranking formula, and the choice of the plan that feeds it.

`c` sums `w_low * y_high - y_low * w_high` over all pairs of rows with different scores. Gini is
`c / (w y)`; with non-events as `w` and events as `y`, AUC is `(1 + c / (w y)) / 2`. Every plan
gives one `(w, y, c)` row a group.
"""

import math
from itertools import pairwise

import ibis
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.session import LiveSession
from azoic_sql.engine.values import number
from azoic_sql.reduce import reuse, survey
from azoic_sql.reduce.cells import Cells, DenseCells, LogCells, even_cells
from azoic_sql.reduce.ranking import Ranking, with_cells

#: Pairing a row with more claims than this costs more than sorting it.
CROWDED = 12
CELLS_PER_CLAIM = 1.6
#: The cells are fitted to a sample of the claims.
_CLAIMS_ONE_IN = 32
#: With a larger share of claims among the rows, sorting them all is faster.
MAX_CLAIM_SHARE = 0.25
#: A slice is sized to be ranked in memory.
BYTES_PER_SORTED_ROW, BYTES_PER_CLAIM = 80, 200
#: Any more would crowd the most cells that an array may hold.
MAX_SLICE_CLAIMS = 5_000_000


def concordance(ranking: Ranking) -> ir.Table:
    """`(w, y, c)` by group, exactly."""
    pairs = ranking.only("w", "y")
    rows, session = ranking.rows, ranking.rows.session

    def compute() -> ir.Table:
        if ranking.sorts_all or rows.dialect.name != "duckdb":
            return ranking.keep(merge(ranking, ranking.blocks))
        if isinstance(session, LiveSession):
            return _in_slices(session, pairs)
        claims = _claims(pairs, pairs.scan())
        return _by_cells(pairs, None, claims, _cells_for(claims, pairs.keys))

    return session.once(("concordance", pairs.identity), compute)


def merge(ranking: Ranking, ranges: ir.Table, **extra: ir.Value) -> ir.Table:
    """Merge ranges, each with the `c` of its own pairs if it has any, into one a group."""
    t = ranking.running(ranges, w=ranges.w)
    # Each y times the weight below it less the weight above it, which is twice the former less all.
    twice_below = t.y * (2 * t.w_to - t.w)
    if "c" in t.columns:
        twice_below += t.c
    merged = t.aggregate(by=ranking.keys, w=t.w.sum(), y=t.y.sum(), c=twice_below.sum(), **extra)
    return merged.mutate(c=_.c - _.w * _.y)


def _in_slices(session: LiveSession, ranking: Ranking) -> ir.Table:
    """Rank as many slices of the scores as memory asks for, one after another."""
    row_count = survey.census(ranking.rows, ranking.within).rows
    edges = _slice_edges(session, ranking, row_count)
    if not edges:
        return _one_slice(session, ranking, None, row_count)
    if ranking.sample.distinct < survey.SORT_LIMIT:
        return session.keep(merge(ranking, ranking.blocks))
    # A slice's filter would hide a row with no score from the guard.
    ranking.rows.audit()
    scan, merged = ranking.scan(), []
    for index, (low, high) in enumerate(pairwise([-math.inf, *edges, math.inf])):
        with session.scratch() as spared:
            part = session.view(scan.filter(scan.s >= number(low), scan.s < number(high)))
            found = _one_slice(session, ranking, part, row_count / (len(edges) + 1))
            spared.append(found)
        merged.append(found.filter(found.y.notnull()).mutate(cell=ibis.literal(index, "int32")))
    return session.keep(merge(ranking, ibis.union(*merged)))


def _slice_edges(session: LiveSession, ranking: Ranking, row_count: int) -> list[float]:
    """The scores at which to cut, so that each slice's claims, or its sort, fit in memory."""
    memory = session.memory_bytes()
    most_rows = memory / BYTES_PER_SORTED_ROW
    # Group keys widen every cell, and take up room in the array of cells.
    most_claims = min(memory / BYTES_PER_CLAIM, MAX_SLICE_CLAIMS) / (3 if ranking.keys else 1)
    if row_count <= min(most_rows, most_claims / MAX_CLAIM_SHARE):
        return []
    claims = _claims(ranking, ranking.rescan())
    count, quantiles = survey.spread(ranking.rows, claims, claims.claim_s, one_in=_CLAIMS_ONE_IN)
    sorts = count > MAX_CLAIM_SHARE * row_count
    slices = math.ceil(row_count / most_rows if sorts else count / most_claims)
    cuts = range(1, slices if quantiles else 0)
    return sorted({quantiles[len(quantiles) * cut // slices] for cut in cuts})


def _one_slice(
    session: LiveSession, ranking: Ranking, part: ir.Table | None, row_count: float
) -> ir.Table:
    """Rank a `part` of the rows, or else all."""
    claims = session.keep(_claims(ranking, ranking.rescan() if part is None else part))
    count, quantiles = survey.spread(ranking.rows, claims, claims.claim_s, one_in=_CLAIMS_ONE_IN)
    if count > MAX_CLAIM_SHARE * row_count:
        return _sorted(ranking, ranking.scan() if part is None else part)
    cells = even_cells(quantiles, (1 + count) * CELLS_PER_CLAIM / ranking.groups)
    return session.keep(_by_cells(ranking, part, claims, cells))


def _cells_for(claims: ir.Table, keys: list[str]) -> LogCells:
    """In one statement: cells for the usual spread of scores, and the largest group's claims."""
    sizes = claims.aggregate(by=keys, n=claims.count())
    return LogCells(sizes.aggregate(n=sizes.n.max()).n.as_scalar().fill_null(0) * number(0.6))


def _sorted(ranking: Ranking, scan: ir.Table) -> ir.Table:
    found = _by_ranks(ranking, scan) if ranking.counted else merge(ranking, ranking.pool(scan, "s"))
    return ranking.rows.session.keep(found)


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


def _by_cells(ranking: Ranking, part: ir.Table | None, claims: ir.Table, cells: Cells) -> ir.Table:
    """Pairs across cells from a histogram; pairs within one by joining its rows to its claims."""
    rows, keys = ranking.rows, ranking.keys
    session, join, by_cell = rows.session, rows.dialect.join, [*keys, "cell"]

    def celled() -> ir.Table:
        table = ranking.rescan() if part is None else part
        return table.mutate(cell=cells.of(table.s).cast(claims.cell.type()))

    claims = claims.mutate(cell=cells.to_group_on(claims.claim_s))
    claimed = claims.aggregate(by=by_cell, y=_.claim.sum(), claims=_.count())
    # Each further sum would slow this histogram by a third, so the claims are summed apart.
    table = ranking.scan() if part is None else part
    exposure = with_cells(table, cells).aggregate(by=by_cell, w=_.w.sum())
    ranges = join(exposure, claimed, keys, ["cell"], how="left").mutate(y=_.y.fill_null(0))
    ranges = session.keep(ranges, dense=isinstance(cells, DenseCells))
    rows.passed_guard()
    if part is None and isinstance(cells, DenseCells):
        reuse.offer(ranking, cells, ranges)
    most = ranges.aggregate(claims=_.claims.max())
    if not isinstance(session, LiveSession) or (session.record(most)["claims"] or 0) > CROWDED:
        marked = ranges.mutate(detail=_.claims.fill_null(0) > CROWDED)
        ranges = ranking.opened(marked, celled())
        paired = marked.filter(_.claims <= CROWDED).select(by_cell)
        claims = join(claims, paired, keys, ["cell"])
    across = merge(ranking, ranges)
    pairs = join(celled().drop("y"), claims, keys, ["cell"])
    side = (pairs.claim_s - pairs.s).sign()
    inner = pairs.aggregate(by=keys, c=(pairs.claim * pairs.w * side).sum())
    nothing = ibis.null("float64")
    both = across.union(inner.mutate(w=nothing, y=nothing).select(across.columns))
    return both.aggregate(by=keys, w=_.w.sum(), y=_.y.sum(), c=_.c.sum())
