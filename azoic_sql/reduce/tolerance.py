"""Cheaper answers that stand only where the data proves them close enough."""

import math
from collections.abc import Callable
from dataclasses import replace

import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.session import LiveSession
from azoic_sql.engine.values import divide, number
from azoic_sql.reduce import survey
from azoic_sql.reduce.cells import MAX_FINENESS, Cells, LogCells
from azoic_sql.reduce.concordance import concordance, merge
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.rows.standard import Rows

#: Cells for each factor of e, times the tolerance. Enough for the usual spread of predictions.
_FIRST_TRY = 1.0
_TRIES = 3
#: A histogram with fewer rows a cell than this would cost as much as the exact answer.
ROWS_PER_CELL = 20


def concordance_within(ranking: Ranking, tolerance: float | ir.Value | None) -> ir.Table:
    """`(w, y, c)` by group, with `c / (w y)` within `tolerance`: one histogram, if that will do."""
    session = ranking.rows.session
    ranking = replace(ranking, read_once=True)
    if tolerance is None or ranking.sorts_all:
        return concordance(ranking)
    with_extremes = replace(ranking, extremes=True)
    if not isinstance(session, LiveSession):
        fineness = number(_FIRST_TRY) / number(tolerance).clip(lower=number(1e-9))
        found = _attempt(with_extremes, LogCells(fineness), tolerance)
        return proved_or_exact(
            ranking.rows,
            found.mutate(proved=_.excess.fill_null(0) <= 1).drop("excess"),
            lambda rows: concordance(replace(ranking, rows=rows)),
        )
    row_count = survey.census(ranking.rows, ranking.within).rows
    if ranking.groups / tolerance * ROWS_PER_CELL >= row_count:
        return concordance(ranking)
    fineness = _FIRST_TRY / tolerance
    guess = ranking.guessed_cells(3 * fineness)
    for _tried in range(_TRIES + bool(guess)):
        counted, cells = (ranking, guess) if guess else (with_extremes, LogCells(fineness))
        found = session.keep(_attempt(counted, cells, tolerance))
        excess = session.record(found.aggregate(excess=_.excess.max()))["excess"] or 0
        if excess <= 1:
            return found.drop("excess")
        if not guess:
            fineness = min(fineness * 2 ** math.ceil(math.log2(excess * 1.5)), MAX_FINENESS)
        guess = None
    return concordance(ranking)


def proved_or_exact(rows: Rows, attempt: ir.Table, exact: Callable[[Rows], ir.Table]) -> ir.Table:
    """The attempt if every group's `proved` is true. Only otherwise is `exact` run."""
    session = rows.session
    attempt = session.keep(attempt)
    failures = attempt.aggregate(failures=attempt.count(where=~attempt.proved))
    if isinstance(session, LiveSession):
        return exact(rows) if session.record(failures)["failures"] else attempt.drop("proved")
    failed = (failures.failures > 0).as_scalar()
    fallback = exact(rows.gated(failed))
    return attempt.filter(~failed).drop("proved").union(fallback.filter(failed))


def _attempt(ranking: Ranking, cells: Cells, tolerance: float | ir.Value) -> ir.Table:
    """The merged cells, and by what factor, `excess`, their error bound exceeds the tolerance."""
    # Only pairs within a cell are left out, and they cannot add up to more than this.
    doubt = _.w * _.y
    if ranking.extremes:
        doubt = (_.lowest < _.highest).ifelse(doubt, 0)
    found = merge(ranking, ranking.cells(cells), doubt=doubt.sum())
    allowed = found.w * found.y * number(tolerance)
    return found.mutate(excess=divide(found.doubt, allowed)).drop("doubt")
