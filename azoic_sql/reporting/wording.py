"""Figures as text, and the line under each exhibit."""

import math
from collections.abc import Sequence

NOT_DEFINED = "n/a"

READING = {
    "lorenz": "Policies run from the lowest prediction to the highest. The further a curve sags "
    "below the diagonal, the better the model tells cheap risks from dear ones. The oracle knows "
    "each claim in advance, so it is a bound and no target. The curve cannot show whether prices "
    "are at the right level.",
    "lift": "Each bin holds about the same exposure. A steep observed line means that the model "
    "separates risks, and a dashed line close to it means that it prices them well. Each model has "
    "its own bins, and a bin's mean hides errors that cancel within it.",
    "calibration": "A calibrated model's points lie on the diagonal, within their intervals. Above "
    "it, the model predicts too little. Calibration cannot show how well a model ranks: one flat "
    "rate for everybody is calibrated too.",
    "double_lift": "The bins run from where the first model named is cheapest against the second "
    "to where it is dearest. The better model is the one nearer the observed line, above all at "
    "the two ends. A rising observed line alone picks no winner, and no intervals are drawn.",
    "one_way": "Look for a run of levels, or a well-populated one, where a model lies outside the "
    "observed interval. Some levels will do so by chance. A one-way cannot show cause: a gap may "
    "belong to another feature that goes with this one.",
    "scatter": "Most policies have no claim, so the brightest band lies at an observed rate of "
    "zero whatever the model. Use this to spot outliers and gaps. For bias, read the grouped means "
    "in the calibration chart, not the densest band.",
    "loss_ratio": "The bins run from where the model is cheapest against today's premium to where "
    "it is dearest. An observed loss ratio that rises means that the model finds mispricing; a "
    "flat one, that it adds nothing. It cannot show how customers would answer a change of price.",
    "ordered_gini": "The Gini index of claims against today's premium, ranked by prediction over "
    "base rate. An interval above zero means that the model knows something the premium does not.",
    "stability": "A model that holds keeps its level near 1 and its ranking steady, within the "
    "intervals. The chart cannot tell drift from claims not yet reported or settled, which lower "
    "the latest periods.",
    "psi": "The population stability index (PSI) compares a period's mix with the first period's. "
    "By convention, under 0.1 is little change and over 0.25 a large one; small periods score "
    "higher by chance. It looks at no outcome, so it cannot show that a model has got worse.",
    "roc": "Each point is a threshold: the share of events caught against the share of non-events "
    "flagged. The AUC is the chance that an event outscores a non-event. It ignores calibration: "
    "halve every probability and the curve stays the same.",
    "pr": "The share of flagged cases that are events, as more of the events are caught. The left "
    "end rests on few cases. Precision depends on the event rate, so it cannot be compared between "
    "populations.",
    "gains": "The share of events caught by taking the highest scores first. The steeper the "
    "start, the more a review of the top cases finds. It cannot show whether the probabilities "
    "are right.",
    "test": "Both models are scored on the same rows, so this is sharper than comparing their two "
    "intervals. It assumes independent rows, and models that were not fitted on them. It cannot "
    "show whether a difference is large enough to matter.",
    "segments": "The segments furthest from each model's overall level, measured in units of "
    "their own noise (z). The p-value allows for the number of segments looked at.",
}


def figure(value: float, form: str = ".3f") -> str:
    """A number as text, with a true minus sign."""
    return NOT_DEFINED if math.isnan(value) else format(value, form).replace("-", "\N{MINUS SIGN}")


def amount(value: float) -> str:
    """A total: whole units, unless it is small."""
    return figure(value, ",.0f" if abs(value) >= 1000 or value % 1 == 0 else ",.2f")


def with_interval(value: float, lower: float, upper: float, form: str = ".3f") -> str:
    """`0.244 (0.220 to 0.268)`, or the figure alone where it has no interval."""
    ends = "" if math.isnan(lower) else f" ({figure(lower, form)} to {figure(upper, form)})"
    return figure(value, form) + ends


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else figure(p)


def p_clause(p: float) -> str:
    return (f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}").replace(
        " ", "\N{NO-BREAK SPACE}"
    )


def listed(items: Sequence[str]) -> str:
    """`a, b and c`."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
