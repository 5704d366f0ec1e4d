"""Rows in score order, pooled into ranges.

A range is a run of neighbouring scores with the sums of its rows: a tie block (`s` is its score)
or a whole cell (`s` is NULL). Formulas read ranges and never ask which plan made them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import ibis
import ibis.expr.types as ir

from azoic_sql.engine.session import LiveSession
from azoic_sql.reduce import survey
from azoic_sql.reduce.cells import (
    Cells,
    DenseCells,
    LogCells,
    MergedCells,
    even_cells,
    fineness_for,
)
from azoic_sql.rows.standard import Rows

#: Far above any rounding of a share, so a cell near a boundary is treated as on it.
MARGIN = 1.37e-9
#: On a cluster, each cell's blocks are cumulated by one worker.
_CLUSTER_CELLS = 4_000
_CLUSTER_FINENESS = 4_096
#: A cell with more of a group's weight would be slow to open.
_MAX_CELL_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Ranking:
    """The rows, the score that orders them, and the measures to sum: `w` and any others."""

    rows: Rows
    score: ir.Value
    measures: Mapping[str, ir.Value]
    #: Keys beyond the user's own, within which to rank.
    within: Mapping[str, ir.Value] = field(default_factory=dict)
    #: Whether ranges carry their `lowest` and `highest` score.
    extremes: bool = False
    #: What is 1 on every row, if anything is.
    counted: Literal["w", "w + y"] | None = None
    #: Whether the blocks feed a single figure, and so need not be stored.
    read_once: bool = False

    @property
    def keys(self) -> list[str]:
        return [*self.rows.keys, *self.within]

    @cached_property
    def sorts_all(self) -> bool:
        """Whether to take the obvious plan: pool the ties, then sort."""
        if not self.rows.dialect.prefers_cells:
            return True
        return self.rows.session.eager and survey.sorts_cheaply(self.rows, self.score, self.within)

    @property
    def fits_cells(self) -> bool:
        """Whether a look at the scores may shape the cells."""
        return self.rows.session.eager and not (self.sorts_all or self.rows.dialect.distributed)

    @cached_property
    def sample(self) -> survey.Sample:
        return survey.sample(self.rows, self.score, self.within)

    @cached_property
    def groups(self) -> float:
        """How many groups share the cells. A statement built blind assumes a few."""
        if self.rows.session.eager:
            return survey.census(self.rows, self.within).effective_groups
        return 4 if self.rows.keys else 1

    @property
    def identity(self) -> Hashable:
        """Equal for two rankings of the same rows, by the same score, with the same measures."""
        values = {**self.within, **self.measures, "s": self.score}
        return self.rows.identity, tuple((name, value.op()) for name, value in values.items())

    def only(self, *names: str) -> Ranking:
        return replace(self, measures={name: self.measures[name] for name in names})

    def scan(self) -> ir.Table:
        return self.rows.scan(**self.within, s=self.score, **self.measures)

    def rescan(self) -> ir.Table:
        return self.rows.rescan(**self.within, s=self.score, **self.measures)

    def pool(self, table: ir.Table, *by: str, **extra: ir.Value) -> ir.Table:
        """Sum rows, or ranges, by group and `by`."""
        sums = {name: table[name].sum() for name in self.measures}
        if self.extremes:
            pooled = "lowest" in table.columns
            sums["lowest"] = table["lowest" if pooled else "s"].min()
            sums["highest"] = table["highest" if pooled else "s"].max()
        return table.aggregate(by=[*self.keys, *by], **sums, **extra)

    @cached_property
    def blocks(self) -> ir.Table:
        """Every tie block."""
        blocks = self.pool(self.scan(), "s")
        if self.rows.dialect.distributed:
            blocks = blocks.mutate(cell=self.log_cells(_CLUSTER_FINENESS).of(blocks.s))
        return self.keep(blocks)

    def keep(self, table: ir.Table) -> ir.Table:
        """Store the table, unless it is read once. On a cluster, `running` reads it twice."""
        session = self.rows.session
        stored = self.rows.dialect.distributed or session.shared or not self.read_once
        return session.keep(table) if stored else table

    def cells(self, cells: Cells) -> ir.Table:
        """The histogram."""
        if isinstance(cells, MergedCells) and set(self.measures) == {"w", "y"}:
            return cells.histogram

        def count() -> ir.Table:
            histogram = self.pool(with_cells(self.scan(), cells), "cell")
            histogram = self.rows.session.keep(histogram, dense=not isinstance(cells, LogCells))
            self.rows.passed_guard()
            return histogram

        return self.rows.session.once((self, cells), count)

    def log_cells(self, fineness: float) -> LogCells:
        """Cells that need no look at the scores, given the fineness that suits a single group."""
        if self.sorts_all:
            return LogCells(_CLUSTER_FINENESS)
        shared = fineness / math.sqrt(self.groups)
        # The sample takes a hash and a list of quantiles, which not every warehouse has.
        if self.rows.session.eager and self.rows.dialect.name == "pyspark":
            shared = max(shared, fineness_for(self.sample.quantiles, _CLUSTER_CELLS))
        return LogCells(shared)

    def guessed_cells(self, count: float) -> DenseCells | None:
        """Cells from the first rows alone, which saves a scan. A sorted file will crowd them."""
        if not self.fits_cells or (first := survey.head(self.rows, self.score)).has_large_ties:
            return None
        cells = even_cells(first.quantiles, count)
        # Any other kind has no bound on its number, should the guess be wrong.
        return cells if isinstance(cells, DenseCells) else None

    def fitted_cells(self, count: float) -> Cells:
        """About `count` cells for a single group, fitted to the scores where that is cheap."""
        session = self.rows.session
        if not (self.fits_cells and isinstance(session, LiveSession)):
            return self.log_cells(count / 2)
        count /= math.sqrt(self.groups)
        if cells := self.guessed_cells(count):
            t = self.cells(cells)
            found = session.record(t.aggregate(most=t.w.max(), all=t.w.sum()))
            if found["most"] * self.groups <= found["all"] * _MAX_CELL_SHARE:
                return cells
        return even_cells(self.sample.quantiles, count)

    def ranges(self, cells: Cells, detail: Callable[[ir.Table], ir.Table]) -> ir.Table:
        """Tie blocks in the cells that `detail` marks in a column of that name, cells elsewhere.

        Two scans and no large sort.
        """
        if self.sorts_all:
            return self.blocks
        histogram = self.cells(cells)
        marked = self.rows.session.keep(detail(histogram).select(*histogram.columns, "detail"))
        return self.opened(marked, with_cells(self.rescan(), cells))

    def opened(self, marked: ir.Table, celled: ir.Table) -> ir.Table:
        """Replace each cell marked `detail` with the tie blocks of its rows."""
        wanted = marked.filter(marked.detail).select(*self.keys, "cell")
        if self.rows.dialect.name == "duckdb":
            # DuckDB would push the wanted cells' range into the scan, and compute every cell twice.
            celled = celled.mutate(cell=celled.cell ^ ibis.literal(0, celled.cell.type()))
        blocks = self.pool(self.rows.dialect.join(celled, wanted, self.keys, ["cell"]), "cell", "s")
        whole = marked.filter(~marked.detail).mutate(s=ibis.null(blocks.s.type()))
        return blocks.union(whole.select(blocks.columns))

    def running(
        self, ranges: ir.Table, how: Literal["sum", "max"] = "sum", **values: ir.Value
    ) -> ir.Table:
        """Add `<name>_to`, up to and with each range, and `<name>_total`, over its group."""
        order = [name for name in ("cell", "s") if name in ranges.columns]
        if not (self.rows.dialect.distributed and len(order) == 2):
            return _windowed(ranges, self.keys, order, how, values)
        # Cumulate within each cell, in parallel, and add the offsets of the small table of cells.
        by_cell = [*self.keys, "cell"]
        cells = ranges.aggregate(
            by=by_cell, **{name: getattr(value, how)() for name, value in values.items()}
        )
        offsets = _windowed(cells, self.keys, ["cell"], how, {n: cells[n] for n in values}, True)
        inner = _windowed(ranges, by_cell, ["s"], how, values).drop(f"{n}_total" for n in values)
        offsets = offsets.drop(*values).rename({f"{n}_offset": f"{n}_to" for n in values})
        joined = self.rows.dialect.join(inner, offsets, self.keys, ["cell"])
        combined = {}
        for name in values:
            own, offset = joined[f"{name}_to"], joined[f"{name}_offset"]
            both = own + offset if how == "sum" else ibis.greatest(own, offset)
            combined[f"{name}_to"] = ibis.coalesce(both, own)
        return joined.mutate(**combined).drop(f"{name}_offset" for name in values)


def with_cells(scan: ir.Table, cells: Cells) -> ir.Table:
    """The rows, each with the cell to group it on."""
    return scan.mutate(cell=cells.to_group_on(scan.s))


def _windowed(
    table: ir.Table,
    keys: list[str],
    order: list[str],
    how: str,
    values: Mapping[str, ir.Value],
    exclusive: bool = False,
) -> ir.Table:
    # Without a frame Ibis gives the grand total. With the same order, one sort serves both.
    so_far = ibis.window(group_by=keys, order_by=order, rows=(None, -1 if exclusive else 0))
    whole = ibis.window(group_by=keys, order_by=order, rows=(None, None))
    added = {}
    for name, value in values.items():
        reduced = getattr(value, how)()
        added[f"{name}_to"] = reduced.over(so_far)
        added[f"{name}_total"] = reduced.over(whole)
    return table.mutate(**added)
