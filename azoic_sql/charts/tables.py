"""Read a result table for drawing, whether it comes from a function, a macro or a CSV file."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from azoic_sql.errors import DataError, UsageError
from azoic_sql.names import MISSING

MAX_FACETS = 60
_NAMING_COLUMNS = {"group", "level", "level_label", "period", "panel", "logy", "weighted"}
_BIN = re.compile(r"[\[(][-+.\deinf]+, [-+.\deinf]+[\])]")
_DECIMAL = re.compile(r"-?\d+\.\d+(?=[,\])])")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]00:00:00)?")


def as_frame(table: Any, maker: str) -> pd.DataFrame:
    """The table in pandas. An unexecuted expression is refused: a chart never runs a query."""
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "to_pandas") and not hasattr(table, "execute"):
        return table.to_pandas()
    raise UsageError(
        f"This chart takes the table that az.{maker}(...) returns, not a {type(table).__name__}."
    )


def read_result(
    table: Any, maker: str, columns: Sequence[str], optional: Sequence[str] = ()
) -> pd.DataFrame:
    """The named columns, figures as floats, with text columns `facet` and `model` in front.

    The `by` keys are whatever stands before `model` or the first of `columns`.
    """
    table = as_frame(table, maker).reset_index(drop=True)
    if absent := [name for name in columns if name not in table]:
        raise DataError(
            f"This chart takes the table that az.{maker}(...) returns, "
            f"but this table has no column {', '.join(map(repr, absent))}."
        )
    if table.empty:
        raise DataError("The table has no rows, so there is nothing to draw.")
    first = min(table.columns.get_loc(name) for name in ("model", *columns) if name in table)
    keys = [
        key
        for key in table.columns[:first]
        # Neither a macro's unused segment nor the index that pandas saves in a CSV is a key.
        if key != "Unnamed: 0" and not (key == "segment" and table[key].isna().all())
    ]
    named = zip(*([f"{key}: {text}" for text in labels(table[key])] for key in keys), strict=True)
    result = pd.DataFrame(index=table.index)
    result["facet"] = [", ".join(parts) for parts in named] if keys else ""
    result["model"] = (
        labels(table["model"]) if "model" in table else label(table.attrs.get("model", "Model"))
    )
    for name in (*columns, *optional):
        if name in _NAMING_COLUMNS:
            result[name] = table[name]
        elif name in table:
            figures = pd.to_numeric(table[name]).to_numpy("float64", na_value=np.nan)
            result[name] = np.where(np.isfinite(figures), figures, np.nan)
        else:
            result[name] = np.nan
    if (count := result["facet"].nunique()) > MAX_FACETS:
        raise UsageError(
            f"The table has {count:,} groups of {', '.join(map(str, keys))}, and a chart holds "
            f"at most {MAX_FACETS}. Filter the table, or group by something coarser."
        )
    result.attrs = dict(table.attrs)
    return result


def parts(table: pd.DataFrame, column: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each facet or model, in the table's order."""
    return iter(table.groupby(column, sort=False))


def label(value: Any) -> str:
    """One value as a line of text."""
    if isinstance(value, dict):  # a macro's segment of several keys
        return " / ".join(map(label, value.values()))
    if pd.isna(value):
        return MISSING
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    return re.sub(r"[\x00-\x1f]", " ", str(value))  # SVG cannot hold control characters


def labels(values: pd.Series) -> list[str]:
    """A column as text, with a missing value kept apart from the word for it."""
    absent = values.isna().tolist()
    texts = [label(value) for value in values]
    if any(text == MISSING and not null for text, null in zip(texts, absent, strict=True)):
        return [f"{t} (null)" if null else t for t, null in zip(texts, absent, strict=True)]
    return texts


def short_edges(texts: list[str]) -> list[str]:
    """Labels of bins with their edges cut to the fewest digits, from four, that still differ."""
    edges = {edge for text in texts if _BIN.fullmatch(text) for edge in _DECIMAL.findall(text)}
    for digits in range(4, 17):
        short = {e: np.format_float_positional(float(e), digits, False, False, "-") for e in edges}
        short = {
            e: text if abs(float(e)) < 10**digits else e.split(".")[0] for e, text in short.items()
        }
        if len(set(short.values())) == len(edges):
            break

    def shorten(text: str) -> str:
        return _DECIMAL.sub(lambda edge: short[edge[0]], text).replace("inf", "∞")

    return [shorten(text) if _BIN.fullmatch(text) else text for text in texts]


def are_dates(texts: Sequence[str]) -> bool:
    """Whether the labels are all dates, a missing level aside."""
    known = [text for text in texts if text != MISSING]
    return bool(known) and all(map(_ISO_DATE.fullmatch, known))


def period_labels(periods: pd.Series, freq: str | None = None) -> list[str]:
    """Periods as text, so that no viewer's time zone can shift them: 2026-04-01 is `2026 Q2`."""
    texts = labels(periods)
    if MISSING in texts or not are_dates(texts):
        return texts
    days = [dt.date.fromisoformat(text[:10]) for text in texts]
    if any(day.day != 1 for day in days):
        return [day.isoformat() for day in days]
    months = {day.month for day in days}
    freq = freq or ("year" if months == {1} else "quarter" if months <= {1, 4, 7, 10} else "month")
    if freq == "quarter":
        return [f"{day.year} Q{(day.month + 2) // 3}" for day in days]
    return [day.strftime("%Y" if freq == "year" else "%b %Y") for day in days]
