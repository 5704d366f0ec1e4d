"""How often each 95% interval holds the truth, on books whose truth is known by formula.

A policy's claim frequency is lognormal. Model `a` knows it, and model `b` sees it through noise.
Each replication is one group of a single table, so that one call serves them all.
"""

import math
import sys
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
import pandas as pd

import azoic_sql as az

FREQUENCY, SPREAD, CORRELATION = 0.066, 0.5, 0.8
EXPOSURES = np.array([0.5, 1.0])
POLICIES = [20_000, 2_000, 400]
#: Fewer sizes, since a thousand bootstraps of each take minutes.
BINARY_POLICIES = [20_000, 400]
TAIL, CAP = 1.5, 20

Draw = Callable[[np.random.Generator, int], np.ndarray]
#: Each way to draw the size of claims, and its mean.
SEVERITIES: dict[str, tuple[Draw, float]] = {
    "ordinary (lognormal, sigma 1)": (lambda rng, n: rng.lognormal(0, 1, n), math.exp(0.5)),
    f"heavy (Pareto, index {TAIL})": (lambda rng, n: rng.pareto(TAIL, n), 1 / (TAIL - 1)),
    "heavy, capped at the top 1%": (
        lambda rng, n: np.minimum(rng.pareto(TAIL, n), CAP),
        (1 - (1 + CAP) ** (1 - TAIL)) / (TAIL - 1),
    ),
}


def frequency(risk: np.ndarray) -> np.ndarray:
    return FREQUENCY * np.exp(SPREAD * risk - SPREAD**2 / 2)


def true_gini(correlation: float) -> float:
    return 2 * NormalDist().cdf(correlation * SPREAD / math.sqrt(2)) - 1


def true_auc(correlation: float) -> float:
    """By summing over a fine grid of the score, and of what the score does not see."""
    grid = np.linspace(-8, 8, 2001)
    density = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
    risk = correlation * grid[:, None] + math.sqrt(1 - correlation**2) * grid
    chance = np.mean([1 - np.exp(-frequency(risk) * w) for w in EXPOSURES], axis=0) @ density
    events, others = density * chance, density * (1 - chance)
    return float(events @ (others.cumsum() - others / 2) / (events.sum() * others.sum()))


def books(policies: int, replications: int, severity: str) -> pd.DataFrame:
    rng, n = np.random.default_rng(policies), policies * replications
    risk, noise = rng.normal(size=(2, n))
    w = rng.choice(EXPOSURES, n)
    counts = rng.poisson(frequency(risk) * w)
    draw, mean = SEVERITIES[severity]
    claims = np.bincount(np.repeat(np.arange(n), counts), draw(rng, counts.sum()), minlength=n)
    return pd.DataFrame(
        {
            "book": np.arange(n) // policies,
            "y": claims,
            "event": counts > 0,
            "w": w,
            "a": frequency(risk) * mean,
            "b": CORRELATION * risk + math.sqrt(1 - CORRELATION**2) * noise,
            # Unrelated to the outcome, so that the weighted AUC has the same truth.
            "sampling": rng.gamma(2, 1, n),
        }
    )


def covered(table: pd.DataFrame, truth: float, prefix: str = "") -> str:
    """An undefined interval counts as a miss."""
    hits = (table[f"{prefix}lower"] <= truth) & (truth <= table[f"{prefix}upper"])
    return f"{hits.mean():.1%}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(replications: int) -> None:
    error = math.sqrt(0.95 * 0.05 / replications)
    print(
        f"{replications:,} replications: each figure has a standard error of {error:.1%} or so.\n"
    )
    print_row("Claim sizes", "Policies", "Claims", "Gini", "Gini difference", "O/P")
    print_row(*["---"] * 6)
    gini_a, gini_b = true_gini(1), true_gini(CORRELATION)
    for severity in SEVERITIES:
        for policies in POLICIES:
            frame = books(policies, replications, severity)
            summary = az.summary_table(frame, "y", "a", "w", by="book")
            test = az.gini_test(frame, "y", "a", "b", "w", by="book")
            print_row(
                severity,
                f"{policies:,}",
                f"{frame.event.sum() / replications:,.0f}",
                covered(summary, gini_a, "gini_"),
                covered(test, gini_a - gini_b),
                covered(summary, 1, "o_p_"),
            )

    print()
    print_row("Cases", "Events", "AUC", "AUC difference", "AUC, sampling weights", "AUC, bootstrap")
    print_row(*["---"] * 6)
    auc_a, auc_b = true_auc(1), true_auc(CORRELATION)
    for policies in BINARY_POLICIES:
        frame = books(policies, replications, next(iter(SEVERITIES)))
        given = {"y_true": "event", "y_pred": "a", "by": "book"}
        weighted = az.auc_interval(frame, **given, sample_weight="sampling", weight_kind="sampling")
        # The bootstrap takes only so many groups in a call.
        batches = (batch for _, batch in frame.groupby(frame.book // 50))
        resampled = pd.concat(az.auc_interval(b, **given, method="bootstrap") for b in batches)
        print_row(
            f"{policies:,}",
            f"{frame.event.sum() / replications:,.0f}",
            covered(az.auc_interval(frame, **given), auc_a),
            covered(az.auc_test(frame, "event", "a", "b", by="book"), auc_a - auc_b),
            covered(weighted, auc_a),
            covered(resampled, auc_a),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]))
