"""Plain sentences made from the figures."""

import math

import pandas as pd

from azoic_sql.names import counted
from azoic_sql.reporting.content import Finding
from azoic_sql.reporting.wording import figure, listed, p_clause, with_interval

_MOST_NAMED = 3


def ranking(scores: pd.DataFrame, tests: pd.DataFrame, name: str, confidence: float) -> Finding:
    """`scores` has `model`, `value`, `lower` and `upper`, best first; `tests` the best's tests."""
    best, chance = scores.iloc[0], 0.5 if name == "AUC" else 0
    if math.isnan(best["value"]) or (math.isnan(best["lower"]) and best["value"] == chance):
        return Finding("Ranking", "The outcomes do not vary enough to judge a ranking.", True)
    score = f"{name} {with_interval(best['value'], best['lower'], best['upper'])}"
    level_with = scores["model"][(scores["value"] - best["value"]).abs() < 1e-12].tolist()
    if len(scores) == 1:
        text = f"{best['model']} has {score}."
    elif len(level_with) > 1:
        text = f"{listed(level_with)} share the highest {score}."
    else:
        text = f"{best['model']} ranks best, with {score}."
    if best["upper"] < chance:
        text += " That is worse than chance: check that a high score means a high risk."
    elif not best["lower"] > chance:
        text += " That cannot be told from chance."
    elif len(scores) == 1:
        text += " That is better than chance."
    leads: dict[bool, list[str]] = {True: [], False: []}
    for test in tests.itertuples():
        if test.against not in level_with:
            lead = (
                f"{test.against} ({figure(test.difference, '+.4f')}, {p_clause(test.p_adjusted)})"
            )
            leads[bool(test.p_adjusted < 1 - confidence)].append(lead)
    if leads[True]:
        text += f" The paired test supports its lead over {listed(leads[True])}."
    if leads[False]:
        text += f" The paired test does not support a lead over {listed(leads[False])}"
        text += ": that could be chance."
    if len(scores) > 2:
        text += f" The p-values allow for {math.comb(len(scores), 2)} possible pairs."
    return Finding("Ranking", text, not best["lower"] > chance)


def level(levels: pd.DataFrame, outcomes: str) -> Finding:
    """Whether each model's total is off, from `o_p_ratio` and its interval."""
    sentences, fine, alert = [], [], False
    for row in levels.itertuples():
        ratio = with_interval(row.o_p_ratio, row.o_p_lower, row.o_p_upper)
        if row.o_p_lower - 1e-9 <= 1 <= row.o_p_upper + 1e-9:
            fine.append(f"{ratio} for {row.model}")
            continue
        alert = True
        if math.isnan(row.o_p_lower):
            sentences.append(f"The level of {row.model} cannot be tested (O/P {ratio}).")
        else:
            way, side = ("little", "above") if row.o_p_ratio > 1 else ("much", "below")
            sentences.append(
                f"{row.model} predicts too {way}: {outcomes} are {abs(row.o_p_ratio - 1):.1%} "
                f"{side} its total, with O/P {ratio}."
            )
    if fine:
        opening = "Otherwise there" if sentences else "There"
        sentences.append(
            f"{opening} is no sign that the level is off: observed over predicted (O/P) is "
            f"{listed(fine)}."
        )
    return Finding("Level", " ".join(sentences), alert)


def outliers(topic: str, tested: pd.DataFrame, noun: str, confidence: float) -> Finding:
    """The segments or periods (column `segment`) that stand out, from `noise.with_holm`."""
    if tested.empty:
        return Finding(topic, f"There is too little experience to judge any {noun}.")
    count = tested.groupby("model").size().max()
    off = tested[tested["p_adjusted"] < 1 - confidence]
    allowing = f"Allowing for the {counted(count, noun)} looked at"
    if off.empty:
        worst = tested.iloc[0]
        return Finding(
            topic,
            f"{allowing}, none is further from its model's overall level than noise explains. The "
            f"furthest is {worst['segment']} under {worst['model']} "
            f"(O/P {figure(worst['o_p_ratio'], '.2f')}, {p_clause(worst['p_adjusted'])}).",
        )
    sentences = [f"{allowing}, some are further from the overall level than noise explains."]
    for model, rows in off.groupby("model", sort=False):
        named = [
            f"{row.segment} (O/P {figure(row.o_p_ratio, '.2f')})"
            for row in rows.head(_MOST_NAMED).itertuples()
        ]
        more = [f"{len(rows) - _MOST_NAMED:,} more"] if len(rows) > _MOST_NAMED else []
        sentences.append(f"Under {model}: {'; '.join([*named, *more])}.")
    if clear := [model for model in tested["model"].unique() if model not in set(off["model"])]:
        sentences.append(f"None under {listed(clear)}.")
    return Finding(topic, " ".join(sentences), True)


def drift(totals: pd.DataFrame, first: str) -> Finding:
    """The largest shift, from a table of `variable`, `period`, `psi` and its `chance` level."""
    real = totals[(totals["psi"] > totals["chance"]) & (totals["psi"] >= 0.1)]
    worst = totals.loc[(totals if real.empty else real)["psi"].idxmax()]
    size = "large" if worst["psi"] > 0.25 else "moderate" if worst["psi"] >= 0.1 else "small"
    found = f"PSI {figure(worst['psi'])} for {worst['variable']} in {worst['period']}."
    if real.empty and size != "small":
        opening = f"No shift in the mix since {first} stands out from chance at these sizes."
        return Finding("Population", f"{opening} The largest is {found}")
    clear = "" if worst["psi"] == totals["psi"].max() else "clear "
    text = f"The largest {clear}shift in the mix since {first} is {size}: {found}"
    return Finding("Population", text, size != "small")


def against_base(ordered: pd.DataFrame, base: str) -> Finding:
    """Which models find mispricing in today's premium, from `gini_interval` with a base."""
    texts: dict[bool, list[str]] = {True: [], False: []}
    for row in ordered.itertuples():
        gini = with_interval(row.gini, row.lower, row.upper)
        texts[bool(row.lower > 1e-12)].append(f"{row.model}: {gini}")
    sentences = [
        f"{opening} {'; '.join(texts[found])}."
        for found, opening in (
            (True, f"The ordered Gini shows a gain over {base} for"),
            (False, f"The ordered Gini shows no gain over {base} for"),
        )
        if texts[found]
    ]
    return Finding("Today's premium", " ".join(sentences))
