"""The sampling variance of `c / (w y)`, and of its difference between two rankings.

A row's influence is `alpha * y + beta * w`, where `alpha` and `beta` depend only on its range.
Gini's standard error and DeLong's are both sums of its square.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import ibis
import ibis.expr.types as ir
from ibis import _

from azoic_sql.engine.values import divide, number
from azoic_sql.reduce import survey
from azoic_sql.reduce.cells import Cells, LogCells
from azoic_sql.reduce.ranking import Ranking
from azoic_sql.reduce.reuse import merged_cells
from azoic_sql.reduce.tolerance import proved_or_exact
from azoic_sql.rows.standard import Rows

#: Standard errors are exact up to a million distinct scores. The rest is room for the estimate.
EXACT_UP_TO = 1_150_000
RELATIVE_ERROR = 1e-3
#: Cells for each factor of e, with which the proof usually passes: for an index, and a difference.
FINENESS, PAIRED_FINENESS = 2.0**13, 2.0**15


@dataclass(frozen=True, eq=False)
class Sampling:
    """How rows were drawn: the measures that hold each side's squares and number of draws."""

    yy: str
    ww: str
    yw: str | None
    y_draws: str
    w_draws: str

    def variance(self, table: ir.Table, alpha: ir.Value, beta: ir.Value) -> ir.Value:
        """An aggregate over ranges or rows."""

        def unbiased(draws: str) -> ir.Value:
            count = table[draws].sum()
            return count / ibis.cases((count > 1, count - 1))

        on_y = (alpha * alpha * table[self.yy]).sum() * unbiased(self.y_draws)
        on_w = (beta * beta * table[self.ww]).sum() * unbiased(self.w_draws)
        if self.yw is None:
            return on_y + on_w
        return sum_of_squares(
            on_y + on_w, 2 * (alpha * beta * table[self.yw]).sum() * unbiased(self.y_draws)
        )


def sum_of_squares(squares: ir.Value, cross: ir.Value) -> ir.Value:
    """An expanded sum of squares. Where it cancels it is 0: the root of rounding would show."""
    return ibis.cases((squares + cross < squares * number(1e-14), number(0)), else_=squares + cross)


def variance(ranking: Ranking, pairs: ir.Table, sampling: Sampling) -> ir.Table:
    """`variance`, and the sum `yy`, by group. `pairs` is the ranking's exact concordance."""

    def exact(rows: Rows) -> ir.Table:
        own = ranking if rows is ranking.rows else replace(ranking, rows=rows)
        placed = _placed(own, own.blocks, pairs)
        found = sampling.variance(placed, placed.alpha, placed.beta)
        return placed.aggregate(by=ranking.keys, variance=found, yy=placed[sampling.yy].sum())

    def from_cells() -> ir.Table:
        placed = _placed(ranking, ranking.cells(_cells(ranking, FINENESS)), pairs)
        return placed.aggregate(
            by=ranking.keys,
            variance=sampling.variance(placed, placed.alpha, placed.beta),
            yy=placed[sampling.yy].sum(),
            doubt=sampling.variance(placed, placed.alpha_doubt, placed.beta_doubt),
        )

    return _cheapest([ranking], from_cells, exact)


def variance_of_difference(
    rankings: tuple[Ranking, Ranking], pairs: tuple[ir.Table, ir.Table], sampling: Sampling
) -> ir.Table:
    """`variance` by group. Each row looks up its influence under both rankings."""
    first, second = rankings
    keys, dialect = first.keys, first.rows.dialect

    def compute(rows: Rows, in_cells: bool) -> ir.Table:
        table = rows.rescan(a=first.score, b=second.score, **first.measures)
        parts = ["alpha", "beta", *(["alpha_doubt", "beta_doubt"] if in_cells else [])]
        for side, ranking, own_pairs in zip("ab", rankings, pairs, strict=True):
            ranking = ranking if rows is ranking.rows else replace(ranking, rows=rows)
            if in_cells:
                # Groups share the cells, down to the fewest that the proof usually passes with.
                groups = min(ranking.groups, 8) if rows.session.eager else 1
                cells = _cells(ranking, PAIRED_FINENESS / groups)
                ranges = ranking.only("w", "y").cells(cells)
                table = table.mutate(**{side: cells.of(table[side])})
            else:
                ranges = ranking.blocks
            placed = _placed(ranking, ranges, own_pairs)
            lookup = placed.select(
                *keys,
                **{side: placed["cell" if in_cells else "s"]},
                **{f"{part}_{side}": placed[part] for part in parts},
            )
            # Every row has a match. Unless told so, a planner without sizes would hash the rows.
            how = "inner" if rows.session.eager else "left"
            table = dialect.join(table, rows.session.keep(lookup), keys, [side], how)
        found = {"variance": (table.alpha_a - table.alpha_b, table.beta_a - table.beta_b)}
        if in_cells:
            found["doubt"] = (
                table.alpha_doubt_a + table.alpha_doubt_b,
                table.beta_doubt_a + table.beta_doubt_b,
            )
        return table.aggregate(
            by=keys, **{name: sampling.variance(table, *both) for name, both in found.items()}
        )

    return _cheapest(
        list(rankings), lambda: compute(first.rows, True), lambda rows: compute(rows, False)
    )


def _cheapest(
    rankings: list[Ranking], from_cells: Callable[[], ir.Table], exact: Callable[[Rows], ir.Table]
) -> ir.Table:
    """Cells where there are many distinct scores, and their error is proved small; else exact."""
    rows, keys = rankings[0].rows, rankings[0].keys
    if rows.dialect.name != "duckdb" or all(ranking.sorts_all for ranking in rankings):
        return exact(rows)
    many = [ranking for ranking in rankings if not ranking.sorts_all]
    # The report, which prints three digits, counts the distinct scores of all its periods together.
    each_group = not rows.session.shared
    groups = many[0].groups if each_group else 1
    if rows.session.eager and all(r.sample.distinct / groups < EXACT_UP_TO for r in many):
        return exact(rows)
    attempt = from_cells()
    # The triangle inequality: the standard error is off by at most the root of the doubt.
    proved = (attempt.doubt <= attempt.variance * number(RELATIVE_ERROR**2)).fill_null(True)
    if (keys and each_group) or not rows.session.eager:
        picked = survey.sampled(rows, many[0].score, **many[0].within).aggregate(
            by=keys, picked=_.count()
        )
        large = picked.filter(picked.picked * survey.SAMPLE_ONE_IN >= EXACT_UP_TO)
        proved &= large.count().as_scalar() == attempt.count().as_scalar()
    return proved_or_exact(rows, attempt.mutate(proved=proved).drop("doubt"), exact)


def _cells(ranking: Ranking, fineness: float) -> Cells:
    # Most scores lie within two factors of e.
    return merged_cells(ranking, 2 * fineness) or LogCells(fineness)


def _placed(ranking: Ranking, ranges: ir.Table, pairs: ir.Table) -> ir.Table:
    """Each range's `alpha` and `beta`, and how far those of a score within it can differ."""
    index = pairs.select(*ranking.keys, index=divide(pairs.c, pairs.w * pairs.y))
    ranges = ranking.running(ranges, w=ranges.w, y=ranges.y)
    r = ranking.rows.dialect.join(ranges, index, ranking.keys)
    w_total, y_total = r.w_total.nullif(0), r.y_total.nullif(0)
    return r.mutate(
        alpha=((2 * r.w_to - r.w) / w_total - 1 - r["index"]) / y_total,
        beta=(1 - (2 * r.y_to - r.y) / y_total - r["index"]) / w_total,
        alpha_doubt=r.w / w_total / y_total,
        beta_doubt=r.y / w_total / y_total,
    )
