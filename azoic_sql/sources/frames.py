"""Data that is already in Python: pandas, Polars and Arrow tables, and dicts of arrays."""

from collections.abc import Collection, Mapping
from typing import Any

import ibis
import pyarrow as pa

from azoic_sql.engine.embedded import Embedded
from azoic_sql.errors import UsageError
from azoic_sql.sources.view import Column, Refused, choose, literals, publish


def library_of(value: object) -> set[str]:
    """The packages that define the value's class and its bases, found without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def open_frame(backend: Embedded, frame: Any, wanted: Collection[str] | None) -> ibis.Table:
    """Convert only the wanted columns, each on its own, so that one cannot block another."""
    libraries, kind = library_of(frame), type(frame).__name__
    if isinstance(frame, Mapping):
        named = [(str(name), values) for name, values in frame.items()]
    elif "pandas" in libraries and frame.ndim == 2:
        named = _pandas_columns(frame)
    elif "polars" in libraries and hasattr(frame, "collect_schema"):
        if kind == "LazyFrame":
            frame = frame.collect()
        named = [(series.name, series) for series in frame.get_columns()]
    elif isinstance(frame, pa.Table | pa.RecordBatch):
        named = list(zip(frame.column_names, frame.columns, strict=True))
    else:
        raise UsageError(f"Cannot read a {kind}.")
    columns: dict[str, Column] = {}
    arrays = {}
    for name, position in choose([name for name, _ in named], wanted).items():
        if isinstance(position, Refused):
            columns[name] = position
            continue
        try:
            array = pa.array(named[position][1], from_pandas=True)
        except (pa.ArrowException, TypeError, ValueError) as error:
            columns[name] = Refused(f"Column {name!r} cannot be read: {error}")
            continue
        columns[name] = key = f"c{position}"
        arrays[key] = array
        if pa.types.is_dictionary(array.type) and array.type.ordered:
            columns[name] = f"{key}::ENUM({literals(map(str, array.dictionary.to_pylist()))})"
    backend.con.register("frame", pa.table(arrays))
    return publish(backend, columns, "frame", wanted)


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    return [(str(name), values) for name, values in frame.items()]
