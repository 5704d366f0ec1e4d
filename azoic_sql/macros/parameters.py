"""How each argument of the Python functions becomes a macro's parameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import ibis
import ibis.expr.types as ir

from azoic_sql import limits


def placeholder(name: str, kind: str) -> ir.Value:
    """Stands for a parameter in an expression, until `$name` is unquoted in the SQL."""
    return ibis.literal(f"${name}").cast(kind)


@dataclass(frozen=True)
class Form:
    """One way to build the metric. A macro holds each, and DuckDB plans the one that applies."""

    #: The value of the Python argument.
    argument: Any
    #: An SQL condition on the parameters, which is constant in any one call.
    when: str | None = None
    #: The source's column for it: its name, its SQL and the type that Ibis is told.
    column: tuple[str, str, str] | None = None


@dataclass(frozen=True)
class Parameter:
    forms: list[Form]
    #: The default, where it is not the Python one.
    default: str | None = None
    #: SQL conditions that refuse a call, each with what the parameter must be.
    refusals: Mapping[str, str] = field(default_factory=dict)
    #: The argument in the macro's example, if it must be given.
    example: str | None = None


def _number(name: str, example: str, default: str | None = None) -> Parameter:
    return Parameter(
        [Form(name, column=(name, f"CAST({name} AS DOUBLE)", "float64"))], default, example=example
    )


def _level(name: str, when: str | None = None) -> Form:
    # Ibis is told that it is text. The SQL takes any type.
    return Form(name, when, (name, name, "string"))


def _count(name: str, low: int, high: int, *, optional: bool = False) -> Mapping[str, str]:
    wrong = f"{name} NOT BETWEEN {low} AND {high} OR {name} <> floor({name})"
    return {
        wrong if optional else f"{name} IS NULL OR {wrong}": f"a whole number from {low} to {high}"
    }


def _fraction(name: str) -> str:
    return f"NOT ({name} > 0 AND {name} < 1)"


def _is_given(name: str) -> str:
    return f"typeof({name}) <> '\"NULL\"'"


_IS_NUMBER = "regexp_full_match(typeof(feature), 'U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*[)]')"
_BINS = placeholder("n_bins", "int64")
_THRESHOLDS = placeholder("thresholds", "array<float64>").unnest().name("edge").as_table()

#: An argument that is not here keeps its Python default: it changes the columns, or needs Python.
PARAMETERS = {
    "y_true": _number("y_true", "claim_amount"),
    "y_pred": _number("y_pred", "gbm"),
    "pred_a": _number("pred_a", "gbm"),
    "pred_b": _number("pred_b", "glm"),
    "sample_weight": _number("sample_weight", "exposure", default="1"),
    "base": _number("base", "tariff", default="1"),
    "by": Parameter([_level("segment")]),
    "periods": Parameter([_level("periods")], example="year"),
    "groups": Parameter(
        [Form(None, f"NOT {_is_given('groups')}"), _level("groups", _is_given("groups"))]
    ),
    "feature": Parameter(
        [
            Form("feature", _IS_NUMBER, ("feature", "TRY_CAST(feature AS DOUBLE)", "float64")),
            _level("feature", f"NOT {_IS_NUMBER}"),
        ],
        example="driver_age",
    ),
    "reference": Parameter([Form(None)], example="'last_year'"),
    "n_bins": Parameter([Form(_BINS)], refusals=_count("n_bins", 1, limits.MAX_BINS)),
    "gridsize": Parameter(
        [Form(placeholder("gridsize", "int64"))],
        refusals=_count("gridsize", 1, limits.MAX_GRIDSIZE),
    ),
    "max_points": Parameter(
        [Form(placeholder("max_points", "int64").fill_null(10**15))],
        refusals=_count("max_points", 2, limits.MAX_POINTS, optional=True),
    ),
    "power": Parameter(
        [Form(placeholder("power", "float64"))],
        refusals={"power IS NULL OR NOT (power = 0 OR power >= 1)": "0, or at least 1"},
    ),
    "confidence": Parameter(
        [Form(placeholder("confidence", "float64"))],
        refusals={f"confidence IS NULL OR {_fraction('confidence')}": "between 0 and 1"},
    ),
    "tolerance": Parameter(
        [
            Form(None, "tolerance IS NULL"),
            Form(placeholder("tolerance", "float64"), "tolerance IS NOT NULL"),
        ],
        refusals={_fraction("tolerance"): "between 0 and 1"},
    ),
    "thresholds": Parameter(
        [Form(_THRESHOLDS.distinct())],
        refusals={
            "thresholds IS NULL OR list_count(thresholds) <> len(thresholds)": "a list of numbers"
        },
        example="[0.05, 0.1]",
    ),
    "on_thin": Parameter(
        [Form(placeholder("on_thin", "string"))],
        refusals={"on_thin IS NULL OR on_thin NOT IN ('raise', 'keep')": "raise or keep"},
    ),
    "weight_kind": Parameter(
        # With weights of 1, the two kinds agree.
        [
            Form("frequency", "weight_kind IS DISTINCT FROM 'sampling'"),
            Form("sampling", "weight_kind = 'sampling'"),
        ],
        refusals={
            "weight_kind NOT IN ('frequency', 'sampling') "
            "OR (weight_kind IS NULL AND CAST(sample_weight AS DOUBLE) <> 1)": (
                "frequency or sampling, and given whenever sample_weight is"
            )
        },
    ),
    "logy": Parameter([Form(False, "logy IS NOT TRUE"), Form(True, "logy IS TRUE")]),
}

#: Rows that all weigh 1 can be counted by rank, which is three times as fast for these two.
_OPTIONAL_WEIGHT = Parameter(
    [
        Form(None, f"NOT {_is_given('sample_weight')}"),
        replace(PARAMETERS["sample_weight"].forms[0], when=_is_given("sample_weight")),
    ]
)
#: For `n_bins: int | None`, where NULL keeps every value.
_OPTIONAL_BINS = Parameter(
    [Form(_BINS, "n_bins IS NOT NULL"), Form(None, "n_bins IS NULL")],
    refusals=_count("n_bins", 1, limits.MAX_BINS, optional=True),
)
#: Where one metric takes an argument differently.
EXCEPTIONS = {
    ("one_way_table", "n_bins"): _OPTIONAL_BINS,
    ("pr_points", "sample_weight"): _OPTIONAL_WEIGHT,
    ("binary_summary", "sample_weight"): _OPTIONAL_WEIGHT,
}
#: Python arguments that a macro fixes.
FIXED = {"label_a": "a", "label_b": "b"}
