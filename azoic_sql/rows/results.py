"""Give standard results the user's names and order, and make frames of them."""

from collections.abc import Mapping, Sequence

import ibis
import ibis.expr.types as ir
import pandas as pd
import pyarrow as pa

from azoic_sql.errors import DataError, UsageError
from azoic_sql.names import fold
from azoic_sql.rows.standard import Rows
from azoic_sql.rows.validity import NO_ROWS

#: A result may carry these helper columns: where a row sorts, and why it must not be returned.
POSITION, FAULT = "_position", "_fault"
#: In a fault, what follows this mark names one offender. A frame's error lists them together.
OFFENDER = " Found: "


def result(
    rows: Rows, tables: ir.Table | Mapping[str, ir.Table], order: Sequence[str] = ()
) -> ir.Table:
    """One table, or one per model, as a single sorted table: keys, `model`, then the rest."""
    models = tables if isinstance(tables, Mapping) else {"": tables}
    first = next(iter(models.values()))
    columns = [name for name in first.columns if name not in (*rows.key_names, POSITION, FAULT)]
    table, by_model = first, []
    if isinstance(tables, Mapping) and (rows.several_models or len(models) > 1):
        table = ibis.union(
            *(
                part.mutate(model=ibis.literal(label), _model=ibis.literal(index, "int32"))
                for index, (label, part) in enumerate(models.items())
            )
        )
        columns, by_model = ["model", *columns], ["_model"]
    _refuse_collisions(list(rows.key_names.values()), columns)
    if FAULT in table.columns:
        if rows.session.eager:
            columns.append(FAULT)
        else:
            fault = table[FAULT]
            table = table.filter(rows.dialect.insist(fault.isnull(), fault))
    sorted_by = [*rows.key_names, *by_model, *order]
    if sorted_by:
        table = table.order_by(
            [k for name in sorted_by for k in rows.dialect.sort_keys(table[name])]
        )
    keys = {name: table[key] for key, name in rows.key_names.items()}
    return table.select(**keys, **{name: table[name] for name in columns})


def to_frame(fetched: pa.Table) -> pd.DataFrame:
    """The fetched result as pandas, or the error that it carries."""
    if fetched.num_rows == 0:
        raise DataError(NO_ROWS)
    if FAULT in fetched.column_names:
        _raise_faults(fetched[FAULT].drop_null().unique().to_pylist())
    return pd.DataFrame(
        {name: _to_series(fetched[name]) for name in fetched.column_names if name != FAULT}
    )


def _to_series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_integer(column.type) and column.null_count:
        # As floats, large keys would merge.
        return column.to_pandas(types_mapper={column.type: pd.Int64Dtype()}.get)
    return column.to_pandas(date_as_object=False)


def _raise_faults(faults: list[str]) -> None:
    if not faults:
        return
    message = faults[0].partition(OFFENDER)[0]
    found = [
        fault.partition(OFFENDER)[2] for fault in faults if fault.startswith(message + OFFENDER)
    ]
    more = f"; and {len(found) - 10:,} more" if len(found) > 10 else ""
    raise DataError(f"{message}{OFFENDER}{'; '.join(found[:10])}{more}." if found else message)


def _refuse_collisions(keys: list[str], columns: list[str]) -> None:
    # DuckDB and Spark do not tell names apart by letter case.
    taken = {fold(name) for name in (*columns, FAULT)}
    for key in keys:
        if fold(key) in taken:
            raise UsageError(
                f"The by key {key!r} has the name of another column of the result. Rename it: "
                f"by={{{key + '_key'!r}: {key!r}}} (--by {key}_key={key})."
            )
        taken.add(fold(key))
