import numpy as np
import pandas as pd
from pytest import approx

from azoic_sql.reporting import findings, noise


def totals(claims, expected, segment):
    """Each segment's observed over predicted with its 95% interval, by the documented formula."""
    y, e = np.bincount(segment, claims), np.bincount(segment, expected)
    ratio = y / e
    se = np.sqrt(np.bincount(segment, (claims - ratio[segment] * expected) ** 2)) / e
    factor = np.exp(1.959964 * se / np.where(y > 0, ratio, np.nan))
    figures = {"o_p_ratio": ratio, "o_p_lower": ratio / factor, "o_p_upper": ratio * factor}
    return pd.DataFrame({"model": "m", "predicted_claim_amount": e, **figures})


def flagged(rng, loading):
    """The segments called off, among 200 of very unequal size with heavy-tailed claims."""
    n = 40_000
    segment = (200 * rng.random(n) ** 3).astype(int)
    claims = (rng.random(n) < 0.08 * np.where(segment == 1, loading, 1)) * rng.lognormal(0, 1.5, n)
    expected = np.full(n, 0.08 * np.exp(1.5**2 / 2))
    tables = totals(claims, expected, segment), totals(claims, expected, 0 * segment)
    tested = noise.with_holm(noise.assess(*tables, 0.95))
    return set(tested.index[tested["p_adjusted"] < 0.05])


def test_a_right_model_is_seldom_accused_and_a_wrong_segment_is_mostly_found():
    rng = np.random.default_rng(0)
    assert sum(bool(flagged(rng, 1)) for _ in range(100)) <= 5
    assert sum(1 in flagged(rng, 3) for _ in range(20)) >= 17


def test_holm_adjusts_within_each_model():
    table = pd.DataFrame({"model": list("aaab"), "z": [1.959964, -2.575829, 1.959964, 1.959964]})
    adjusted = noise.with_holm(table)["p_adjusted"].sort_index()
    assert adjusted.tolist() == approx([0.10, 0.03, 0.10, 0.05], abs=1e-6)


def test_a_lead_is_supported_only_where_the_adjusted_test_says_so():
    scores = pd.DataFrame(
        {"model": list("abc"), "value": [0.3, 0.29, 0.1], "lower": 0.2, "upper": 0.4}
    )
    tests = pd.DataFrame(
        {"against": ["b", "c"], "difference": [0.01, 0.2], "p_adjusted": [0.09, 0.01]}
    )
    text = findings.ranking(scores, tests, "Gini", 0.95).text
    assert "supports its lead over c" in text and "does not support a lead over b" in text


def test_a_flipped_score_is_called_worse_than_chance():
    scores = pd.DataFrame({"model": ["a"], "value": 0.3, "lower": 0.25, "upper": 0.35})
    finding = findings.ranking(scores, pd.DataFrame(), "AUC", 0.95)
    assert finding.alert and "worse than chance" in finding.text


def test_a_psi_that_small_samples_explain_raises_no_alarm():
    shifts = pd.DataFrame({"variable": ["postcode", "age"], "period": "2025", "psi": [0.6, 0.15]})
    shifts["chance"] = noise.chance_psi(pd.Series([600, 10]), pd.Series([2000, 2000]), 2000)
    assert not findings.drift(shifts[:1], "2024").alert
    finding = findings.drift(shifts, "2024")
    assert finding.alert and "0.150 for age" in finding.text
