"""Compile each metric's Ibis expression into a DuckDB table macro."""

import inspect
import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

import ibis
import ibis.expr.types as ir

from azoic_sql import catalogue
from azoic_sql.calls import build_for
from azoic_sql.engine.dialects import DIALECTS, FAULT_PREFIX
from azoic_sql.macros.parameters import (
    EXCEPTIONS,
    FIXED,
    PARAMETERS,
    Form,
    Parameter,
    placeholder,
)
from azoic_sql.metrics import normal
from azoic_sql.rows.validity import NO_ROWS

_HEADER = """\
-- azoic_sql: exact model metrics as DuckDB table macros. Load them with  .read azoic.sql
-- Generated from the Python definitions by `python -m azoic_sql.macros`. Do not edit.
--
-- tbl names a table, a view or a file pattern, in quotes. Columns may be any expressions.
-- Pricing: y_true is the claim amount, y_pred a rate per unit of exposure, sample_weight the
-- exposure. Binary: y_true is boolean or 0/1, and a high y_pred means the event.
-- segment splits the result into groups; a struct gives several keys. Undefined figures are NULL.
-- A NULL, NaN, infinite or otherwise invalid row raises an error.
"""
_NO_ROWS = (
    "UNION ALL BY NAME SELECT NULL AS segment WHERE CASE WHEN EXISTS (FROM query_table(tbl)) "
    f"THEN FALSE ELSE error('{FAULT_PREFIX}{NO_ROWS}') END"
)
_BINARY_EXAMPLE = {
    "y_true": "claim_amount > 0",
    "y_pred": "p_gbm",
    "pred_a": "p_gbm",
    "pred_b": "p_glm",
}


def generate() -> str:
    """The text of `sql/azoic.sql`."""
    macros = [_macro(name, function) for name, function in catalogue.METRICS.items()]
    return "\n".join([_HEADER, _critical_value(), *macros])


def _macro(name: str, function: Callable[..., Any]) -> str:
    signature = inspect.signature(function).parameters
    parameters = {
        argument: EXCEPTIONS.get((name, argument), known)
        for argument, python in signature.items()
        # Left at None, a confidence adds no columns, and a macro's columns are fixed.
        if (known := PARAMETERS.get(argument))
        and (argument, python.default) != ("confidence", None)
    }
    required = [p for p in parameters if signature[p].default is inspect.Parameter.empty]
    optional = [
        f"{'segment' if p == 'by' else p} := {parameters[p].default or _sql(signature[p].default)}"
        for p in parameters
        if p not in required
    ]
    fixed = {argument: value for argument, value in FIXED.items() if argument in signature}
    branches = [
        _branch(function, parameters, dict(zip(parameters, forms, strict=True)), fixed)
        for forms in itertools.product(*(parameter.forms for parameter in parameters.values()))
    ]
    binary = "pos_label" in signature
    shown = [(binary and _BINARY_EXAMPLE.get(p)) or parameters[p].example for p in required]
    example = ", ".join(
        map(str, ["'policies'", *shown, *([] if binary else ["sample_weight := exposure"])])
    )
    declared = ", ".join(["tbl", *required, *optional])
    body = "\nUNION ALL\n".join(f"SELECT * FROM (\n{sql}\n)" for sql, _columns in branches)
    return (
        f"-- {catalogue.SUMMARIES[name]}\n"
        f"-- Columns: {', '.join(branches[0][1])}\n"
        f"-- Example: FROM az_{name}({example});\n"
        f"CREATE OR REPLACE TEMP MACRO az_{name}({declared}) AS TABLE\n"
        f"{body}\n{_NO_ROWS};\n"
    )


def _branch(
    function: Callable[..., Any],
    parameters: Mapping[str, Parameter],
    forms: Mapping[str, Form],
    fixed: Mapping[str, Any],
) -> tuple[str, tuple[str, ...]]:
    """The statement for one choice of forms, which is empty unless they apply, and its columns."""
    columns = [form.column for form in forms.values() if form.column]
    conditions = [form.when for form in forms.values() if form.when]
    conditions += [
        f"CASE WHEN {wrong} THEN error('{FAULT_PREFIX}{name} must be {right}.') ELSE TRUE END"
        for name, parameter in parameters.items()
        for wrong, right in parameter.refusals.items()
    ]
    arguments = {name: form.argument for name, form in forms.items()} | dict(fixed)
    sources = {"tbl": columns}
    if "reference" in forms:
        sources["reference"] = [column for column in columns if column[0] != "segment"]
    tables = {
        source: ibis.table({name: kind for name, _, kind in own}, name=f"az_{source}")
        for source, own in sources.items()
    }
    arguments |= {"data" if source == "tbl" else source: table for source, table in tables.items()}
    result = build_for(DIALECTS["duckdb"], function, (), arguments)
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    # These come first, or one of Ibis's own names could shadow the caller's table.
    ctes = ",\n".join(
        f"az_{source} AS NOT MATERIALIZED (SELECT "
        + ", ".join(f'{sql} AS "{name}"' for name, sql, _kind in own)
        + f" FROM query_table({source}){where})"
        for source, own in sources.items()
    )
    statement = _compiled(result)
    joined = (
        f",\n{statement.removeprefix('WITH ')}"
        if statement.startswith("WITH")
        else f"\n{statement}"
    )
    return f"WITH {ctes}{joined}", result.columns


def _critical_value() -> str:
    """DuckDB has no inverse normal. This is Newton's method on the logarithm of the tail."""
    tail = _compiled(normal.two_sided_tail(placeholder("z", "float64")).name("p").as_table())
    tail = tail.removeprefix("SELECT ").removesuffix(' AS "p"')
    return f"""\
-- The two-sided normal tail, and its inverse, for the intervals below.
CREATE OR REPLACE TEMP MACRO az_normal_tail(z) AS {tail};
CREATE OR REPLACE TEMP MACRO {normal.CRITICAL_VALUE_MACRO}(level) AS list_reduce(
  [sqrt(-2 * ln(1 - level)), 0, 0, 0, 0, 0],
  lambda z, step: z + ln(az_normal_tail(z) / (1 - level))
                    * az_normal_tail(z) * exp(z * z / 2) * sqrt(pi() / 2));
"""


def _compiled(table: ir.Table) -> str:
    sql = str(ibis.to_sql(table, dialect="duckdb", pretty=False))
    sql = re.sub(r"'\$([a-z_]+)'", r"\1", sql)
    # A line for each step keeps the file, and its diffs, readable.
    return re.sub(r', ("t\d+" AS \()', r",\n\1", sql).replace(" FROM (SELECT ", "\n  FROM (SELECT ")


def _sql(default: object) -> str:
    return "NULL" if default is None else repr(default).lower()
