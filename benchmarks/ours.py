"""azoic_sql, through each of its interfaces."""

import base64
import inspect
import io
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

import azoic_sql as az
from azoic_sql.calls import definition_of

Calls = Iterator[Callable[[], Any]]

COLUMNS = ["feature", "y_true", "y_pred", "pred_a", "pred_b", "sample_weight", "base", "periods"]


def answer(metric: str, data: Any, **arguments: Any) -> Any:
    function = getattr(az, metric)
    result = function(data, **arguments)
    return {definition_of(function).scalar: [result]} if isinstance(result, float) else result


def python(metric: str, path: str, memory_limit: str | None = None, **arguments: Any) -> Calls:
    getattr(az, metric)  # Imports it.
    options = {"memory_limit": memory_limit, "table": "motor" if path.endswith("duckdb") else None}

    def opened() -> Any:
        return az.read(path, **options) if any(options.values()) else path

    def call() -> Any:
        reference = {"reference": opened()} if metric == "psi_table" else {}
        return answer(metric, opened(), **arguments, **reference)

    yield call


def pandas(metric: str, path: str, **arguments: Any) -> Calls:
    getattr(az, metric)
    frame = pd.read_parquet(path, columns=[arguments[n] for n in COLUMNS if n in arguments])
    yield lambda: answer(metric, frame, **arguments)


def opened(metric: str, path: str, **arguments: Any) -> Calls:
    getattr(az, metric)
    table = az.read(path)
    yield lambda: answer(metric, table, **arguments)


def report(metric: str, path: str, memory_limit: str | None = None, **arguments: Any) -> Calls:
    write = az.report
    with tempfile.TemporaryDirectory() as folder:

        def call() -> pd.DataFrame:
            data = az.read(path, memory_limit=memory_limit)
            page = write(data, **arguments, path=Path(folder, "report.html")).read_text()
            downloads = re.findall(r'href="data:text/csv[^,]*base64,([^"]+)"', page)
            tables = (pd.read_csv(io.BytesIO(base64.b64decode(text))) for text in downloads)
            return next(table for table in tables if "normalized_gini" in table)

        yield call


def macro(metric: str, path: str, **arguments: Any) -> Calls:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    az.register(connection)
    if metric == "psi_table":
        arguments["reference"] = path
    values = {name: v if name in COLUMNS else repr(v) for name, v in arguments.items()}
    required = [
        values.pop(name)
        for name, parameter in inspect.signature(getattr(az, metric)).parameters.items()
        if parameter.default is parameter.empty and name != "data"
    ]
    given = ", ".join([repr(path), *required, *(f"{name} := {v}" for name, v in values.items())])
    yield lambda: connection.sql(f"FROM az_{metric}({given})").to_arrow_table().to_pandas()


def command(metric: str, path: str, **arguments: Any) -> Calls:
    """The whole process, with its imports."""
    line = [sys.executable, "-m", "azoic_sql", metric.replace("_", "-"), path, "--format=json"]
    line += [f"--{name.replace('_', '-')}={value}" for name, value in arguments.items()]
    yield lambda: json.loads(subprocess.check_output(line))
