"""Cheap looks at the data. They choose a plan, or refuse early; no figure depends on them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir
from ibis import _

from azoic_sql import limits
from azoic_sql.engine.session import LiveSession
from azoic_sql.errors import DataError
from azoic_sql.rows.standard import Rows
from azoic_sql.rows.validity import NO_ROWS

#: Below this many rows or distinct scores, one sort beats building a cleverer plan.
SORT_LIMIT = 400_000
#: Below this many rows a group, cells would hold about one row each.
SMALL_GROUP = 2_000
#: The first rows tell a tariff from distinct scores.
HEAD = 20_000
#: An ordinary key or category repeats itself within this many rows, which are quick to read.
_FEW = 5_000
#: One distinct score in this many is sampled.
SAMPLE_ONE_IN = 256
_SHARES = [index / 64 for index in range(65)]


@dataclass(frozen=True)
class Census:
    rows: int
    groups: int
    #: How many equal groups would hold as many pairs of rows.
    effective_groups: float


@dataclass(frozen=True)
class Head:
    """The first rows' scores."""

    rows: int
    distinct: int
    #: How many scores were seen just once, and the quantiles of the distinct ones.
    single: int
    quantiles: list[float]

    @property
    def has_large_ties(self) -> bool:
        return self.distinct < 0.85 * self.rows


@dataclass(frozen=True)
class Sample:
    """The scores whose hash is picked: the same ones in any row order or file layout."""

    distinct: int
    quantiles: list[float]


def census(rows: Rows, keys: Mapping[str, ir.Value], first: int | None = None) -> Census:
    """Count the rows and the groups, by `keys` too, in the `first` rows or in all."""
    session = rows.session
    assert isinstance(session, LiveSession)
    names = [*rows.keys, *keys]
    if not names:
        count = session.record(rows.table.aggregate(rows=rows.table.count()))["rows"]
        return Census(count, 1, 1)
    table = rows.table.select(**rows.keys, **keys)
    sizes = (table.limit(first) if first else table).aggregate(by=names, size=_.count())
    size = sizes["size"].cast("float64")
    found = session.record(
        sizes.aggregate(rows=size.sum(), groups=sizes.count(), pairs=(size * size).sum())
    )
    if not found["groups"]:
        raise DataError(NO_ROWS)
    return Census(int(found["rows"]), found["groups"], found["rows"] ** 2 / found["pairs"])


def shows_more_than(rows: Rows, value: ir.Value, limit: int) -> bool:
    """Whether the first rows alone hold over `limit` distinct values, as an identifier's do."""
    session = rows.session
    assert isinstance(session, LiveSession)

    def distinct_in(count: int) -> int:
        first = rows.table.select(value=value).limit(count)
        return int(session.record(first.aggregate(distinct=first.value.nunique()))["distinct"])

    suspect = session.most_rows > limit and distinct_in(_FEW) > _FEW / 2
    return suspect and distinct_in(limit + limit // 5) > limit


def refuse_many_groups(rows: Rows) -> None:
    session, limit = rows.session, limits.MAX_GROUPS
    if not (rows.keys and isinstance(session, LiveSession)) or session.most_rows <= limit:
        return
    # An identifier shows in the first rows, before anyone waits for a full scan.
    suspect = census(rows, {}, first=_FEW).groups > _FEW / 2
    firsts = [2 * limit, None] if suspect else [None]
    if any(census(rows, {}, first).groups > limit for first in firsts):
        names = ", ".join(repr(rows.key_names.get(key, key)) for key in rows.keys)
        raise DataError(
            f"Grouping by {names} makes more than {limit:,} groups. Is a key an identifier, or a "
            "continuous number? Group on a coarser one."
        )


def head(rows: Rows, score: ir.Value) -> Head:
    session = rows.session
    assert isinstance(session, LiveSession)
    if isinstance(score.op(), ops.Negate):
        upward = head(rows, score.op().arg.to_expr())
        return replace(upward, quantiles=[-q for q in reversed(upward.quantiles)])

    def look() -> Head:
        t = rows.glance(s=score.cast("float64")).limit(HEAD).aggregate(by="s", n=_.count())
        figures = {"rows": t.n.sum(), "distinct": t.count(), "single": t.count(where=t.n == 1)}
        if not rows.dialect.distributed:
            figures["at"] = t.s.quantile(_SHARES)
        found = session.record(t.aggregate(**figures))
        if not found["rows"]:
            raise DataError(NO_ROWS)
        return Head(quantiles=_finite(found.pop("at", None)), **found)

    return session.once(("head", rows.identity, score.op()), look)


def sorts_cheaply(rows: Rows, score: ir.Value, keys: Mapping[str, ir.Value]) -> bool:
    """Whether the obvious plan is the best: few rows, few distinct scores, or small groups."""
    assert isinstance(rows.session, LiveSession)
    # A filter may leave no rows, which the first look then reports.
    if 0 < rows.session.most_rows < SORT_LIMIT and not rows.table.op().find(ops.Filter):
        return True
    first = head(rows, score)
    # Scores seen once stand for many more that are still unseen, even beside a large tie.
    if first.rows < HEAD or first.single < max(0.85 * first.distinct, 0.1 * HEAD):
        return True
    whole = census(rows, keys)
    return whole.rows < SORT_LIMIT or whole.rows / whole.effective_groups < SMALL_GROUP


def sampled(rows: Rows, score: ir.Value, **keys: ir.Value) -> ir.Table:
    """The keys and distinct scores whose hash is picked."""
    scan = rows.glance(s=score.cast("float64"), **keys)
    return scan.filter(_is_picked(rows, scan.s, SAMPLE_ONE_IN)).distinct()


def sample(rows: Rows, score: ir.Value, keys: Mapping[str, ir.Value]) -> Sample:
    picked = sampled(rows, score, **keys)
    count, quantiles = spread(rows, picked, picked.s)
    return Sample(count * SAMPLE_ONE_IN, quantiles)


def spread(
    rows: Rows, table: ir.Table, score: ir.Value, one_in: int = 1
) -> tuple[int, list[float]]:
    """How many rows a table has, and the quantiles of one distinct score in `one_in`."""
    assert isinstance(rows.session, LiveSession)
    # The rest pool as NULL. A large tie counts once, so it does not bend the cells to itself.
    picked = ibis.cases((_is_picked(rows, score, one_in), score)) if one_in > 1 else score
    t = table.select(s=picked).aggregate(by="s", n=_.count())
    found = rows.session.record(t.aggregate(n=t.n.sum().fill_null(0), at=t.s.quantile(_SHARES)))
    return found["n"], _finite(found["at"])


def _finite(quantiles: list[float | None] | None) -> list[float]:
    return [q for q in quantiles or [] if q is not None and math.isfinite(q)]


def _is_picked(rows: Rows, score: ir.Value, one_in: int) -> ir.Value:
    # A mask is cheaper than a remainder, so `one_in` is a power of two.
    return rows.dialect.hashed(score) & (one_in - 1) == 0
