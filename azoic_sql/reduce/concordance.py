"""The one ranking formula, and the plans that feed it.

`c` sums `w_low * y_high - y_low * w_high` over all pairs of rows with different scores. Gini is
`c / (w y)`; with non-events as `w` and events as `y`, AUC is `(1 + c / (w y)) / 2`. Every plan
gives one `(w, y, c)` row a group.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import ibis
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.dialects import number
from azoic_sql.engine.session import LiveSession
from azoic_sql.reduce import survey
from azoic_sql.reduce.cells import MAX_FINENESS, cell_of
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.standard import Rows

#: Pairing a row with more claims than this costs more than sorting it.
CROWDED = 12
ROWS_PER_CELL = 12
#: A slice is sized to be ranked in memory.
BYTES_PER_ROW = 80
MAX_SLICE_ROWS = 40_000_000
_BLIND_FINENESS = 2.0**19


def concordance(ranking: Ranking, *, counts_rows: bool = False) -> ir.Table:
    """Exactly. `counts_rows` promises that `w`, or else `w + y`, is 1 on every row."""
    pairs = ranking.only("w", "y")
    rows, session = ranking.rows, ranking.rows.session

    def compute() -> ir.Table:
        if ranking.sorts_all or rows.dialect.name != "duckdb":
            return session.keep(merge(ranking, ranking.blocks))
        if isinstance(session, LiveSession):
            return _surveyed(session, pairs, counts_rows)
        return _by_cells(pairs, pairs.scan, _BLIND_FINENESS / ranking.groups)

    return session.once(("concordance", pairs.scan().op()), compute)


def concordance_within(
    ranking: Ranking, tolerance: float | ir.Value | None, *, counts_rows: bool = False
) -> ir.Table:
    """With `c / (w y)` proved to be within `tolerance`, from one histogram where possible."""
    session = ranking.rows.session
    if tolerance is None or ranking.sorts_all:
        return concordance(ranking, counts_rows=counts_rows)

    def attempt(fineness: float | ir.Value, ranking: Ranking) -> ir.Table:
        cells = ranking.cells(fineness)
        # Only pairs within a cell are left out, and they cannot add up to more than this.
        doubt = _.w * _.y
        if ranking.extremes:
            doubt = (_.lowest < _.highest).ifelse(doubt, 0)
        found = merge(ranking, cells, doubt=doubt.sum())
        return found.mutate(excess=_.doubt / (_.w * _.y * number(tolerance)).nullif(0)).drop(
            "doubt"
        )

    if not isinstance(session, LiveSession):
        first = attempt(number(1.5) / number(tolerance), replace(ranking, extremes=True))
        return proved_or_exact(
            ranking.rows,
            first.mutate(proved=_.excess.fill_null(0) <= 1).drop("excess"),
            lambda rows: concordance(replace(ranking, rows=rows)),
        )
    fineness, tried = 1.5 / tolerance, ranking
    # A histogram with nearly as many cells as rows would cost more than the exact answer.
    affordable = ranking.groups / tolerance < survey.census(ranking.rows, ranking.within).rows / 20
    for _attempt in range(3 if affordable else 0):
        found = session.keep(attempt(fineness, tried))
        excess = session.record(found.aggregate(excess=_.excess.max()))["excess"] or 0
        if excess <= 1:
            return found.drop("excess")
        fineness = min(fineness * 2 ** math.ceil(math.log2(excess * 1.5)), MAX_FINENESS)
        tried = replace(ranking, extremes=True)
    return concordance(ranking, counts_rows=counts_rows)


def proved_or_exact(rows: Rows, attempt: ir.Table, exact: Callable[[Rows], ir.Table]) -> ir.Table:
    """The attempt if every group's `proved` is true. Only otherwise is `exact` run."""
    session = rows.session
    attempt = session.keep(attempt)
    failures = attempt.aggregate(failures=attempt.count(where=~attempt.proved))
    if isinstance(session, LiveSession):
        return exact(rows) if session.record(failures)["failures"] else attempt.drop("proved")
    failed = (failures.failures > 0).as_scalar()
    return attempt.filter(~failed).drop("proved").union(exact(rows.gated(failed)).filter(failed))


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


def _surveyed(session: LiveSession, ranking: Ranking, counts_rows: bool) -> ir.Table:
    """Choose a plan from the data, and run it in as many score slices as memory asks for."""
    row_count = survey.census(ranking.rows, ranking.within).rows
    slice_rows = min(session.memory_bytes() / BYTES_PER_ROW, MAX_SLICE_ROWS)
    slices = math.ceil(row_count / slice_rows)
    if counts_rows and slices == 1:
        return session.keep(_by_ranks(ranking, ranking.scan()))
    sample = ranking.sample
    if sample.distinct < survey.SORT_LIMIT:
        return session.keep(merge(ranking, ranking.blocks))
    cells = row_count / ROWS_PER_CELL / ranking.groups
    if slices == 1:
        return session.keep(_by_cells(ranking, ranking.scan, sample.fineness(cells)))
    # A slice's filter would hide a row with no score from the guard.
    ranking.rows.audit()
    scan, quantiles = ranking.scan(), sample.quantiles
    edges = sorted({quantiles[len(quantiles) * index // slices] for index in range(1, slices)})
    merged = []
    for index, (low, high) in enumerate(pairwise([-math.inf, *edges, math.inf])):
        part = scan.filter(scan.s >= number(low), scan.s < number(high))
        if counts_rows:
            found = session.keep(_by_ranks(ranking, part))
        else:
            with session.scratch() as spared:
                fineness = sample.fineness(cells, low, high)
                found = session.keep(_by_cells(ranking, partial(session.keep, part), fineness))
                spared.append(found)
        merged.append(found.filter(found.w.notnull()).mutate(cell=ibis.literal(index, "int32")))
    return session.keep(merge(ranking, ibis.union(*merged)))


def _by_ranks(ranking: Ranking, scan: ir.Table) -> ir.Table:
    """Where each row weighs 1, ranks replace running sums, and ties need no pooling.

    `c` is the same whether or not `w` includes `y`: pairs within `y` cancel.
    """
    order = ibis.window(group_by=ranking.keys, order_by="s")
    ranked = scan.mutate(below=ibis.rank().over(order), share=ibis.cume_dist().over(order))
    claims = ranked.aggregate(
        by=ranking.keys,
        n=ranked.count(),
        w=ranked.w.sum(),
        y=ranked.y.sum(),
        below=(ranked.y * ranked.below).sum(),
        above=(ranked.y * (1 - ranked.share)).sum(),
    )
    return claims.select(*ranking.keys, "w", "y", c=_.below - _.above * _.n)


def _by_cells(ranking: Ranking, scan: Callable[[], ir.Table], fineness: float) -> ir.Table:
    """Pairs across cells from a histogram; pairs within one by joining its rows to its claims."""
    session, join, keys = ranking.rows.session, ranking.rows.dialect.join, ranking.keys

    def celled() -> ir.Table:
        return scan().mutate(cell=cell_of(_.s, fineness))

    cells = session.keep(
        celled().aggregate(
            by=[*keys, "cell"], w=_.w.sum(), y=_.y.sum(), claims=(_.y > 0).cast("int32").sum()
        )
    )
    marked = cells.mutate(detail=cells.claims > CROWDED)
    claims = celled().filter(_.y > 0).select(*keys, "cell", claim_s=_.s, claim=_.y)
    ranges = cells
    crowded = cells.aggregate(most=cells.claims.max())
    if not isinstance(session, LiveSession) or (session.record(crowded)["most"] or 0) > CROWDED:
        ranges = ranking.opened(marked, celled())
        paired = cells.filter(cells.claims.between(1, CROWDED)).select(*keys, "cell")
        claims = join(claims, paired, keys, ["cell"])
    pairs = join(celled().drop("y"), session.keep(claims), keys, ["cell"])
    side = (pairs.claim_s - pairs.s).sign()
    inner = pairs.aggregate(by=keys, c=(pairs.claim * pairs.w * side).sum())
    across = merge(ranking, ranges)
    both = across.union(inner.mutate(w=number(0), y=number(0)).select(across.columns))
    return both.aggregate(by=keys, w=_.w.sum(), y=_.y.sum(), c=_.c.sum())
