"""Every metric, found without importing it, so that `--help` need not load Ibis."""

import ast
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module, resources
from typing import Any

COMMON_ARGUMENTS = {
    "data": "A file, folder, glob or address; an Ibis, pandas, Polars or Arrow table; a dict.",
    "y_true": "Pricing: the row's claim amount. Binary: the outcome, as a boolean or 0/1.",
    "y_pred": "Pricing: the predicted rate per unit of exposure. Binary: the score. One or more.",
    "sample_weight": "Pricing: the exposure. Binary: the row's weight. 1 when omitted.",
    "by": "Group keys. Each group gets the answer that it would get alone.",
    "on_invalid": 'Whether invalid rows "raise" an error, or "drop" out with a warning.',
}


def _discover() -> dict[str, tuple[str, str]]:
    """The module and summary line of each function under `metrics/` that is marked `@metric`."""
    found = {}
    for file in sorted(resources.files("azoic_sql").joinpath("metrics").iterdir(), key=str):
        if file.name.endswith(".py"):
            for node in ast.parse(file.read_bytes()).body:
                if isinstance(node, ast.FunctionDef) and any(
                    ast.unparse(mark).startswith("metric(") for mark in node.decorator_list
                ):
                    summary = (ast.get_docstring(node) or "").partition("\n")[0]
                    found[node.name] = (file.name.removesuffix(".py"), summary)
    return dict(sorted(found.items()))


class _Metrics(Mapping[str, Callable[..., Any]]):
    def __getitem__(self, name: str) -> Callable[..., Any]:
        module = import_module(f"azoic_sql.metrics.{_FOUND[name][0]}")
        function: Callable[..., Any] = getattr(module, name)
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(_FOUND)

    def __len__(self) -> int:
        return len(_FOUND)


_FOUND = _discover()
#: The question that each metric answers.
SUMMARIES = {name: summary for name, (_module, summary) in _FOUND.items()}
#: Each metric's public function. Looking one up imports it.
METRICS = _Metrics()
