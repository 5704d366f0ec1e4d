"""Account for every row read: used, or left out for a named reason."""

from collections.abc import Mapping

import ibis
import ibis.expr.types as ir
import pandas as pd

from azoic_sql.engine.session import LiveSession
from azoic_sql.rows import validity
from azoic_sql.rows.standard import Rows


def reconcile(rows: Rows, notable: Mapping[str, ir.Value]) -> tuple[ir.Table, pd.DataFrame]:
    """The valid rows, and a frame of `reason`, `invalid`, `rows` and the totals, that adds up.

    Invalid rows raise, or warn once, as `on_invalid` says. Each row counts under the first rule
    that it breaks, else under the first `notable` condition that it meets, else under "".
    """
    session = rows.session
    assert isinstance(session, LiveSession)
    broken = rows.rules if rows.audit().invalid_rows else []
    reasons = [(f"{rule.column} is {rule.breach}", ~rule.holds.fill_null(False)) for rule in broken]
    reasons += notable.items()
    first = ibis.cases((False, -1), *((met, at) for at, (_, met) in enumerate(reasons)), else_=-1)
    table = rows.table.select(reason=first, **rows.reported)
    sums = {
        name: table[name].sum(where=rows.dialect.is_finite(table[name])).fill_null(0)
        for name in rows.reported
    }
    found = table.aggregate(by="reason", rows=table.count(), **sums).order_by("reason")
    frame = session.fetch(found).to_pandas()
    frame.insert(1, "invalid", frame["reason"].between(0, len(broken) - 1))
    frame["reason"] = [reasons[at][0] if at >= 0 else "" for at in frame["reason"]]
    return rows.table.filter(validity.all_hold(broken)) if broken else rows.table, frame
