"""Which segments are further off than chance explains, allowing for how many were looked at."""

from statistics import NormalDist

import numpy as np
import pandas as pd

#: A segment whose observed over predicted would vary by more than this through chance is thin.
THIN_NOISE = 0.3


def assess(segments: pd.DataFrame, levels: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """`segments` with `z`, the distance from its model's overall level, and `thin`.

    `levels` has each model's overall `o_p_ratio`, its interval and `predicted_claim_amount`.

    A segment that happened to miss the large claims looks both cheap and certain. So its noise is
    the greater of its own and what the whole book's would be at its size, and the distance is
    the smaller of the relative and the logarithmic one, because claims are skewed.
    """
    critical = NormalDist().inv_cdf((1 + confidence) / 2)

    def noise(table: pd.DataFrame) -> pd.Series:
        return np.log(table["o_p_upper"] / table["o_p_lower"]) / (2 * critical)

    book = levels.set_index("model").reindex(segments["model"]).set_axis(segments.index)
    share = segments["predicted_claim_amount"] / book["predicted_claim_amount"]
    expected_noise = noise(book) / np.sqrt(share.where(share > 0))
    ratio = segments["o_p_ratio"] / book["o_p_ratio"].where(book["o_p_ratio"] > 0)
    distance = np.log(ratio.clip(lower=1)) + ratio.clip(upper=1) - 1
    spread = np.fmax(noise(segments), expected_noise).where(expected_noise > 1e-9)
    thin = (
        segments["observed_pure_premium"].isna() if "observed_pure_premium" in segments else False
    )
    return segments.assign(z=distance / spread, thin=(expected_noise > THIN_NOISE) | thin)


def chance_psi(levels: pd.Series, cases: pd.Series, reference_cases: float) -> pd.Series:
    """A PSI that two samples of one population seldom exceed: a scaled chi-square's mean + 4 sd."""
    freedom = (levels - 1).clip(lower=1)
    return (freedom + 4 * np.sqrt(2 * freedom)) * (1 / cases + 1 / reference_cases)


def with_holm(assessed: pd.DataFrame) -> pd.DataFrame:
    """The segments that have a `z`, furthest first, with Holm's `p_adjusted` within each model."""
    tested = assessed.dropna(subset="z").sort_values("z", key=abs, ascending=False, kind="stable")
    plain = tested["z"].map(lambda z: 2 * NormalDist().cdf(-abs(z))).astype(float)
    remaining = tested.groupby("model").cumcount(ascending=False) + 1
    return tested.assign(
        p_adjusted=(plain * remaining).groupby(tested["model"]).cummax().clip(0, 1)
    )
