"""A review as one HTML page that needs nothing else."""

import base64
import datetime as dt
import re
from collections.abc import Mapping
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import ibis.expr.types as ir
import jinja2
import numpy as np
import pandas as pd

from azoic_sql.charts.export import vega_script
from azoic_sql.charts.tables import label, labels, short_edges
from azoic_sql.errors import without_secrets
from azoic_sql.files import csv_text
from azoic_sql.reporting import wording
from azoic_sql.reporting.content import Exhibit, Review

_MOST_ROWS = 200  # of a table on the page; its CSV has all
_MOST_PRINTED = 40
_LIBRARIES = ("azoic-sql", "ibis-framework", "duckdb", "altair")
# Binary segments are measured by the pricing tables, whose column names would mislead here.
_BINARY_NAMES = {
    "exposure": "weight",
    "claim_amount": "events",
    "predicted_claim_amount": "predicted_events",
    "observed_pure_premium": "event_rate",
    "predicted_pure_premium": "mean_predicted",
}
_NUMERIC_TEXT = re.compile(r"n/a|[-+<\N{MINUS SIGN} ]*\d[\d,.e+%]*( \(.* to .*\))?")


def render(
    review: Review,
    *,
    title: str,
    source: str,
    engine: str,
    options: Mapping[str, Any],
    binary: bool,
) -> str:
    """The page. Every piece of the user's text is escaped by the template."""
    names = _BINARY_NAMES if binary else {}
    sections = {
        heading: [_exhibit(exhibit, names) for exhibit in exhibits]
        for heading, exhibits in review.sections.items()
        if exhibits
    }
    for exhibits in sections.values():
        for before, after in pairwise(exhibits):
            if before["table"] == after["table"]:  # lift and calibration: once is enough on paper
                after["printed"] = False
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("azoic_sql.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    given = {name: _option(value) for name, value in options.items() if value is not None}
    return environment.get_template("report.html").render(
        title=title,
        summary=_exhibit(review.summary, names),
        findings=review.findings,
        sections=sections,
        source=without_secrets(source),
        engine=engine,
        options={name: without_secrets(text) for name, text in given.items() if text},
        versions={name: version(name) for name in _LIBRARIES},
        written=dt.datetime.now(dt.UTC).strftime("%Y-%m-%d %H:%M UTC"),
        vega=vega_script(),
    )


def _option(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {_option(column)}" for name, column in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_option, value))
    # The text of a bound expression would spell out its whole table, and may run it.
    return value.get_name() if isinstance(value, ir.Value) else str(value)


def _exhibit(exhibit: Exhibit, names: Mapping[str, str]) -> dict[str, Any]:
    parts: dict[str, Any] = {
        "title": exhibit.title,
        "reading": exhibit.reading,
        "notes": exhibit.notes,
        "spec": None,
        "display": None if exhibit.display is None else _grid(exhibit.display),
        "table": None,
    }
    if exhibit.chart is not None:
        # Not as a top-level chart, which would take on whatever theme the user has enabled.
        datasets: dict[str, Any] = {}
        context = {"top_level": False, "datasets": datasets}
        parts["spec"] = exhibit.chart.to_dict(validate=False, context=context)
        parts["spec"] |= {"datasets": datasets, "description": exhibit.title}
    if exhibit.result is not None:
        table = exhibit.result.table.rename(columns=names)
        # The mark lets Excel read the file as UTF-8.
        encoded = base64.b64encode(csv_text(table).encode("utf-8-sig")).decode()
        shown = table.head(_MOST_ROWS)
        parts |= {
            "table": _grid(pd.DataFrame({name: _cells(shown[name]) for name in shown})),
            "rows": len(table),
            "printed": exhibit.display is None and len(table) <= _MOST_PRINTED,
            "csv": f"data:text/csv;base64,{encoded}",
            "file": (re.sub(r"\W+", "_", exhibit.title.lower()).strip("_")[:80]) + ".csv",
            "sql": without_secrets("\n\n".join(f"{sql};" for sql in exhibit.result.sql)),
        }
    return parts


def _grid(texts: pd.DataFrame) -> dict[str, Any]:
    """A table of text, with the columns that hold figures set to the right."""
    rows = texts.to_numpy().tolist()
    right = [
        any(column) and all(not cell or _NUMERIC_TEXT.fullmatch(cell) for cell in column)
        for column in zip(*rows, strict=True)
    ]
    return {"head": list(texts.columns), "rows": rows, "right": right}


def _cells(column: pd.Series) -> list[str]:
    """A column as text, its figures all to the same decimals."""
    if column.name == "thin":
        return ["thin" if thin else "" for thin in column]
    if column.name == "level_label":
        return short_edges(labels(column))
    if column.dtype.kind != "f" or column.name in ("level", "period", "group"):
        return [label(value) for value in column]
    values = column.to_numpy()
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    typical = np.median(sizes) if sizes.size else 1
    decimals = max(0, 3 - int(np.floor(np.log10(typical))))
    form = f",.{decimals}f" if decimals <= 8 else ".3e"
    return [wording.figure(value, form) for value in values]
