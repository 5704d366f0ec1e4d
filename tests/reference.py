"""Every metric, the slow and plain way, from its definition and nothing in the package.

Each function takes one group's valid rows as sequences, under the public argument names. A scalar
returns a float, and a table a list of dicts. Sums are exact fractions, and ranks are counted pair
by pair, so keep inputs to a few hundred rows.
"""

import datetime
import math
import re
from collections import defaultdict
from fractions import Fraction
from itertools import accumulate, pairwise
from statistics import NormalDist

NAN = math.nan


# Arithmetic


def exact(values):
    return [Fraction(float(value)) for value in values]


def weights(sample_weight, like):
    return [Fraction(1)] * len(like) if sample_weight is None else exact(sample_weight)


def ratio(top, bottom):
    return float(top / bottom) if bottom > 0 else NAN


def dot(first, second):
    return sum(a * b for a, b in zip(first, second, strict=True))


def take(values, rows):
    return [values[row] for row in rows]


def is_missing(value):
    return value is None or value != value


def blocks(keys):
    """The row numbers of each distinct key, in ascending order of key."""
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return [rows[key] for key in sorted(rows)]


def levels(values):
    """(level, rows) in natural order, and last (None, rows) for the missing ones."""

    def natural(level):
        if not isinstance(level, str):
            return level
        return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", level)]

    rows = defaultdict(list)
    for row, value in enumerate(values):
        rows[None if is_missing(value) else value].append(row)
    missing = [(None, rows.pop(None))] if None in rows else []
    return [(level, rows[level]) for level in sorted(rows, key=natural)] + missing


def bins(scores, sample_weight=None, n_bins=10):
    """The row numbers of each bin, lowest scores first."""
    w = weights(sample_weight, scores)
    total = sum(w)

    def position(cumulative):
        value = n_bins * cumulative / total
        return round(value) if abs(value - round(value)) <= Fraction(n_bins, 10**11) else value

    found, number, before = defaultdict(list), 0, 0
    for rows in blocks(scores):
        after = before + sum(take(w, rows))
        if after > before:
            number = max(min(math.ceil(position(before)), math.ceil(position(after)) - 1), 0)
        found[number] += rows
        before = after
    return [found[number] for number in sorted(found)]


def share_below(scores, amounts):
    """For each row, the share of all amounts that has a lower score, with ties counting half."""
    total = sum(amounts)
    pairs = [(score, amount) for score, amount in zip(scores, amounts, strict=True) if amount]
    return [
        sum(amount if other < score else amount / 2 for other, amount in pairs if other <= score)
        / total
        for score in scores
    ]


def quantile(confidence):
    return NormalDist().inv_cdf((1 + confidence) / 2)


def interval(estimate, variance, confidence, lowest, highest):
    """The normal interval, cut to the values that the estimate can take."""
    se = math.sqrt(variance)
    margin = quantile(confidence) * se
    lower, upper = max(estimate - margin, lowest), min(estimate + margin, highest)
    return {"se": se, "lower": lower, "upper": upper}


def paired_test(difference, variance, confidence, largest):
    spread = interval(difference, variance, confidence, -largest, largest)
    if variance == 0:
        z = 0.0 if difference == 0 else math.copysign(math.inf, difference)
    else:
        z = difference / spread["se"]
    return {"difference": difference, **spread, "z": z, "p_value": math.erfc(abs(z) / 2**0.5)}


# Pricing


def ordered(y_pred, w, base):
    """The scores and weights of a Lorenz curve: against `base`, relativities and premiums."""
    if base is None:
        return list(y_pred), w
    premiums = [rate * exposure for rate, exposure in zip(exact(base), w, strict=True)]
    return [score / rate for score, rate in zip(y_pred, base, strict=True)], premiums


def vertices(scores, across, up):
    points = [(0, 0)]
    for rows in blocks(scores):
        (x, y), dx, dy = points[-1], sum(take(across, rows)), sum(take(up, rows))
        if dx or dy:
            points.append((x + dx, y + dy))
    return points


def gini(y_true, y_pred, sample_weight=None, base=None):
    y = exact(y_true)
    scores, w = ordered(y_pred, weights(sample_weight, y), base)
    if sum(y) == 0 or sum(w) == 0:
        return 0.0
    points = vertices(scores, w, y)
    area = sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairwise(points))
    return float(1 - 2 * area / (sum(w) * sum(y)))


def observed_rates(y_true, sample_weight):
    w = weights(sample_weight, y_true)
    return [y / e if e else math.inf for y, e in zip(exact(y_true), w, strict=True)]


def oracle_gini(y_true, sample_weight=None):
    return gini(y_true, observed_rates(y_true, sample_weight), sample_weight)


def lorenz(y_true, y_pred, sample_weight=None, base=None):
    y = exact(y_true)
    scores, w = ordered(y_pred, weights(sample_weight, y), base)
    area, exposure, claims = gini(y_true, y_pred, sample_weight, base), sum(w), sum(y)
    shares = [(ratio(dx, exposure), ratio(dy, claims)) for dx, dy in vertices(scores, w, y)[1:]]
    return [{"exposure_pct": x, "claims_pct": y, "gini": area} for x, y in [(0.0, 0.0), *shares]]


def op_ratio(y_true, y_pred, sample_weight=None):
    return ratio(sum(exact(y_true)), dot(exact(y_pred), weights(sample_weight, y_true)))


def op_variance(y_true, y_pred, sample_weight=None):
    y, n = exact(y_true), len(y_true)
    e = [p * w for p, w in zip(exact(y_pred), weights(sample_weight, y), strict=True)]
    if n < 2 or sum(e) <= 0:
        return NAN
    level = sum(y) / sum(e)
    squares = sum((claim - level * expected) ** 2 for claim, expected in zip(y, e, strict=True))
    return float(Fraction(n, n - 1) * squares / sum(e) ** 2)


def op_interval(y_true, y_pred, sample_weight, confidence):
    if confidence is None:
        return {}
    level = op_ratio(y_true, y_pred, sample_weight)
    if not level > 0:
        return {"o_p_lower": NAN, "o_p_upper": NAN}
    se = math.sqrt(op_variance(y_true, y_pred, sample_weight))
    factor = math.exp(quantile(confidence) * se / level)
    return {"o_p_lower": level / factor, "o_p_upper": level * factor}


def unit_deviance(y, mu, power):
    if power == 0:
        return (y - mu) ** 2
    if power == 1:
        return 2 * ((y * math.log(y / mu) if y else 0) - y + mu)
    if power == 2:
        return 2 * (math.log(mu / y) + y / mu - 1)
    return 2 * (
        y ** (2 - power) / ((1 - power) * (2 - power))
        - y * mu ** (1 - power) / (1 - power)
        + mu ** (2 - power) / (2 - power)
    )


def deviance(y_true, y_pred, sample_weight=None, power=1.5):
    w = [float(exposure) for exposure in weights(sample_weight, y_true)]
    rows = zip(y_true, y_pred, w, strict=True)
    return math.fsum(e * unit_deviance(y / e, mu, power) for y, mu, e in rows) / math.fsum(w)


def d2(y_true, y_pred, sample_weight=None, power=1.5):
    rates = observed_rates(y_true, sample_weight)
    if max(rates) - min(rates) <= max(rates) * Fraction(1, 10**14):
        return NAN
    mean = ratio(sum(exact(y_true)), sum(weights(sample_weight, y_true)))
    null = deviance(y_true, [mean] * len(y_true), sample_weight, power)
    return 1 - deviance(y_true, y_pred, sample_weight, power) / null


def totals(y, p, w):
    return {
        "exposure": float(sum(w)),
        "claim_amount": float(sum(y)),
        "predicted_claim_amount": float(dot(p, w)),
    }


def segment(rows, y_true, y_pred, sample_weight, confidence=None, claim_count=None):
    """One row of a bin table. A segment with less than a day of exposure has no rates."""
    y, p = exact(take(y_true, rows)), exact(take(y_pred, rows))
    w = weights(sample_weight and take(sample_weight, rows), y)
    counts = {} if claim_count is None else {"claim_count": float(sum(take(claim_count, rows)))}
    rates = {
        "observed_pure_premium": ratio(sum(y), sum(w)),
        "predicted_pure_premium": ratio(dot(p, w), sum(w)),
        "o_p_ratio": op_ratio(y, p, w),
        **op_interval(y, p, w, confidence),
    }
    if sum(w) < Fraction(999, 366_000):
        rates = dict.fromkeys(rates, NAN)
    return totals(y, p, w) | counts | rates


def calibration_table(
    y_true, y_pred, sample_weight=None, groups=None, n_bins=10, claim_count=None, confidence=None
):
    parts = enumerate(bins(y_pred, sample_weight, n_bins)) if groups is None else levels(groups)
    return [
        {"group": group} | segment(rows, y_true, y_pred, sample_weight, confidence, claim_count)
        for group, rows in parts
    ]


def feature_levels(feature, sample_weight, n_bins):
    """(level, label, centre, rows). A number's label is a list of the numbers that it shows."""
    w = weights(sample_weight, feature)
    found = levels(feature)
    missing = [(None, "Missing", NAN, rows) for level, rows in found if level is None]
    found = [(level, rows) for level, rows in found if level is not None]
    if not all(type(level) in (int, float) for level, _ in found):
        return [(level, str(level), NAN, rows) for level, rows in found] + missing
    if n_bins is None or len(found) <= n_bins:
        return [(level, [level], float(level), rows) for level, rows in found] + missing
    present = [row for _, rows in found for row in rows]
    result = []
    for number, places in enumerate(bins(take(feature, present), take(w, present), n_bins)):
        rows = take(present, places)
        values = take(feature, rows)
        centre = ratio(dot(exact(values), take(w, rows)), sum(take(w, rows)))
        result.append((number, [min(values), max(values)], centre, rows))
    return result + missing


def one_way_table(feature, y_true, y_pred, sample_weight=None, n_bins=10, confidence=None):
    return [
        {"level": level, "level_label": label, "level_center": centre}
        | segment(rows, y_true, y_pred, sample_weight, confidence)
        for level, label, centre, rows in feature_levels(feature, sample_weight, n_bins)
    ]


def ratio_bins(ratios, w, n_bins):
    for group, rows in enumerate(bins(ratios, w, n_bins)):
        mean = ratio(dot(exact(take(ratios, rows)), take(w, rows)), sum(take(w, rows)))
        yield {"group": group, "mean_ratio": mean}, rows


def double_lift_table(
    y_true, pred_a, pred_b, sample_weight=None, n_bins=10, label_a="a", label_b="b"
):
    ratios = [max(a, 1e-12) / max(b, 1e-12) for a, b in zip(pred_a, pred_b, strict=True)]
    w, table = weights(sample_weight, y_true), []
    for head, rows in ratio_bins(ratios, w, n_bins):
        a, b = segment(rows, y_true, pred_a, w), segment(rows, y_true, pred_b, w)
        table.append(
            {
                **head,
                "exposure": a["exposure"],
                "claim_amount": a["claim_amount"],
                "predicted_claim_amount_a": a["predicted_claim_amount"],
                "predicted_claim_amount_b": b["predicted_claim_amount"],
                "observed_pure_premium": a["observed_pure_premium"],
                f"{label_a}_pure_premium": a["predicted_pure_premium"],
                f"{label_b}_pure_premium": b["predicted_pure_premium"],
            }
        )
    return table


def loss_ratio_table(y_true, y_pred, sample_weight=None, *, base, n_bins=10):
    ratios = [score / rate for score, rate in zip(y_pred, base, strict=True)]
    w, table = weights(sample_weight, y_true), []
    for head, rows in ratio_bins(ratios, w, n_bins):
        model = segment(rows, y_true, y_pred, w)
        premium = segment(rows, y_true, base, w)["predicted_claim_amount"]
        table.append(
            {
                **head,
                "exposure": model["exposure"],
                "premium": premium,
                "claim_amount": model["claim_amount"],
                "loss_ratio": ratio(model["claim_amount"], premium),
                "predicted_loss_ratio": ratio(model["predicted_claim_amount"], premium),
            }
        )
    return table


def stability_table(
    y_true, y_pred, sample_weight=None, *, periods, freq=None, power=1.5, confidence=None
):
    if freq is not None:
        months = {"year": 12, "quarter": 3, "month": 1}[freq]
        periods = [datetime.date(d.year, (d.month - 1) // months * months + 1, 1) for d in periods]
    table = []
    for period, rows in levels(periods):
        part = take(y_true, rows), take(y_pred, rows), sample_weight and take(sample_weight, rows)
        row = {
            "period": period,
            **totals(exact(part[0]), exact(part[1]), weights(part[2], rows)),
            "o_p_ratio": op_ratio(*part),
            "gini": gini(*part),
            "deviance": deviance(*part, power),
            "d2": d2(*part, power),
            **op_interval(*part, confidence),
        }
        if confidence is not None:
            [spread] = gini_interval(*part, confidence=confidence)
            row |= {"gini_lower": spread["lower"], "gini_upper": spread["upper"]}
        table.append(row)
    return table


def psi_table(feature, sample_weight=None, *, reference, reference_weight=None, n_bins=10):
    """A value that lies between two bins of the reference goes to the higher one."""
    old, new = weights(reference_weight, reference), weights(sample_weight, feature)
    known = feature_levels(reference, old, n_bins)
    tops = [label[1] for _, label, _, _ in known if isinstance(label, list) and len(label) == 2]
    if tops:
        feature = [
            None if is_missing(value) else sum(value > top for top in tops[:-1])
            for value in feature
        ]
    before = {level: ratio(sum(take(old, rows)), sum(old)) for level, _, _, rows in known}
    after = {level: ratio(sum(take(new, rows)), sum(new)) for level, rows in levels(feature)}
    table = []
    for level, _ in levels([*before, *after]):
        was, now = before.get(level, 0.0), after.get(level, 0.0)
        psi = (now - was) * math.log(max(now, 1e-6) / max(was, 1e-6))
        table.append({"level": level, "reference_share": was, "share": now, "psi": psi})
    return table


# Uncertainty of the Gini


def gini_influences(y_true, y_pred, sample_weight, base=None):
    y = exact(y_true)
    scores, w = ordered(y_pred, weights(sample_weight, y), base)
    claims, exposure = sum(y), sum(w)
    if claims == 0 or exposure == 0 or len(y) < 2:
        return [NAN] * len(y)
    f, lorenz_share = share_below(scores, w), share_below(scores, y)
    g = dot(y, [2 * share - 1 for share in f]) / claims
    return [
        y[i] / claims * (2 * f[i] - 1 - g) + w[i] / exposure * (1 - 2 * lorenz_share[i] - g)
        for i in range(len(y))
    ]


def gini_variance(z):
    return ratio(len(z) * math.fsum(float(value) ** 2 for value in z), len(z) - 1)


def gini_interval(y_true, y_pred, sample_weight=None, base=None, confidence=0.95):
    value = gini(y_true, y_pred, sample_weight, base)
    variance = gini_variance(gini_influences(y_true, y_pred, sample_weight, base))
    found = {"gini": value, **interval(value, variance, confidence, -1, 1)}
    if math.isnan(variance):
        return [found]
    claims = [float(y) for y in y_true]
    freedom = math.fsum(claims) ** 2 / math.fsum(y * y for y in claims) - 1
    if freedom < 1e-6:
        return [found | {"lower": -1, "upper": 1}]
    z, e = NormalDist().inv_cdf((1 + confidence) / 2), max(1 / freedom - 1 / 50, 0)
    reach = found["se"] * (z + (z**3 + z) * e / 4 + (5 * z**5 + 16 * z**3 + 3 * z) * e**2 / 96)
    return [found | {"lower": max(value - reach, -1), "upper": min(value + reach, 1)}]


def gini_test(y_true, pred_a, pred_b, sample_weight=None, confidence=0.95):
    a, b = (gini(y_true, scores, sample_weight) for scores in (pred_a, pred_b))
    z_a, z_b = (gini_influences(y_true, scores, sample_weight) for scores in (pred_a, pred_b))
    variance = gini_variance([one - other for one, other in zip(z_a, z_b, strict=True)])
    return [{"gini_a": a, "gini_b": b, **paired_test(a - b, variance, confidence, 2)}]


def summary_table(y_true, y_pred, sample_weight=None, power=1.5, confidence=0.95):
    given = y_true, y_pred, sample_weight
    [spread] = gini_interval(*given, confidence=confidence)
    oracle = oracle_gini(y_true, sample_weight)
    return [
        {
            "rows": len(y_true),
            **totals(exact(y_true), exact(y_pred), weights(sample_weight, y_true)),
            "o_p_ratio": op_ratio(*given),
            **op_interval(*given, confidence),
            "gini": spread["gini"],
            **{f"gini_{name}": spread[name] for name in ("se", "lower", "upper")},
            "oracle_gini": oracle,
            "normalized_gini": ratio(spread["gini"], oracle),
            "deviance": deviance(*given, power),
            "d2": d2(*given, power),
        }
    ]


# Binary outcomes


def classes(y_true, sample_weight):
    """Each row's weight as an event and as a non-event."""
    pairs = list(zip(y_true, weights(sample_weight, y_true), strict=True))
    return [w * bool(y) for y, w in pairs], [w * (not y) for y, w in pairs]


def auc_rank(y_true, y_pred, sample_weight=None):
    events, others = classes(y_true, sample_weight)
    rows = range(len(events))
    won = sum(
        events[i] * others[j] * (1 if y_pred[i] > y_pred[j] else Fraction(1, 2))
        for i in rows
        if events[i]
        for j in rows
        if others[j] and y_pred[i] >= y_pred[j]
    )
    return ratio(won, sum(events) * sum(others))


def accuracy_ratio(y_true, y_pred, sample_weight=None):
    return 2 * auc_rank(y_true, y_pred, sample_weight) - 1


def threshold_table(y_true, y_pred, sample_weight=None, *, thresholds):
    events, others = classes(y_true, sample_weight)
    positives, negatives, table = sum(events), sum(others), []
    for threshold in sorted(thresholds):
        flagged = [row for row, score in enumerate(y_pred) if score >= threshold]
        tp, fp = sum(take(events, flagged)), sum(take(others, flagged))
        table.append(
            {
                "threshold": float(threshold),
                "tp": float(tp),
                "fp": float(fp),
                "tn": float(negatives - fp),
                "fn": float(positives - tp),
                "tpr": ratio(tp, positives),
                "fpr": ratio(fp, negatives),
                "precision": ratio(tp, tp + fp),
            }
        )
    return table


def every_threshold(y_true, y_pred, sample_weight):
    """Descending. A score that only weightless rows have moves no curve, so it has no point."""
    scores = {score for score, w in zip(y_pred, weights(sample_weight, y_true), strict=True) if w}
    return threshold_table(y_true, y_pred, sample_weight, thresholds={math.inf, *scores})[::-1]


def roc_points(y_true, y_pred, sample_weight=None):
    auc = auc_rank(y_true, y_pred, sample_weight)
    return [
        {"threshold": point["threshold"], "fpr": point["fpr"], "tpr": point["tpr"], "auc": auc}
        for point in every_threshold(y_true, y_pred, sample_weight)
    ]


def auc_trapezoid(fpr, tpr):
    points = pairwise(zip(fpr, tpr, strict=True))
    return math.fsum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in points)


def roc_dominance(curve_a, curve_b, steps=2000):
    """By looking at `steps` false positive rates, so right to about one step per crossing."""

    def height(curve, x):
        for p, q in pairwise(curve):
            if p["fpr"] <= x < q["fpr"]:
                return p["tpr"] + (q["tpr"] - p["tpr"]) * (x - p["fpr"]) / (q["fpr"] - p["fpr"])

    rates = [(step + 0.5) / steps for step in range(steps)]
    return sum(height(curve_a, x) >= height(curve_b, x) - 1e-12 for x in rates) / steps


def pr_points(y_true, y_pred, sample_weight=None):
    points = every_threshold(y_true, y_pred, sample_weight)
    steps = [(q["tpr"] - p["tpr"]) * q["precision"] for p, q in pairwise(points) if q["tp"]]
    average = math.fsum(steps) if points[-1]["tp"] and points[-1]["fp"] else NAN
    return [
        {
            "threshold": point["threshold"],
            "recall": point["tpr"],
            "precision": point["precision"],
            "average_precision": average,
        }
        for point in points[1:]
    ]


def gains_table(y_true, y_pred, sample_weight=None, n_bins=10):
    w, (events, _) = weights(sample_weight, y_true), classes(y_true, sample_weight)
    groups = bins([-score for score in y_pred], w, n_bins)
    sizes = [sum(take(w, rows)) for rows in groups]
    hits = [sum(take(events, rows)) for rows in groups]
    return [
        {
            "group": group,
            "weight": float(sizes[group]),
            "positives": float(hits[group]),
            "event_rate": ratio(hits[group], sizes[group]),
            "mean_predicted": ratio(dot(exact(take(y_pred, rows)), take(w, rows)), sizes[group]),
            "lift": ratio(hits[group] * sum(w), sizes[group] * sum(events)),
            "cumulative_share": ratio(size_so_far, sum(w)),
            "cumulative_capture": ratio(hits_so_far, sum(events)),
        }
        for group, (rows, size_so_far, hits_so_far) in enumerate(
            zip(groups, accumulate(sizes), accumulate(hits), strict=True)
        )
    ]


def delong_deviations(y_true, y_pred, sample_weight):
    """Each row's placement less the AUC."""
    events, others = classes(y_true, sample_weight)
    if sum(events) == 0 or sum(others) == 0:
        return [NAN] * len(events)
    others_below, events_below = share_below(y_pred, others), share_below(y_pred, events)
    auc = dot(events, others_below) / sum(events)
    rows = zip(y_true, others_below, events_below, strict=True)
    return [(below if y else 1 - not_above) - auc for y, below, not_above in rows]


def delong_variance(y_true, deviations, sample_weight, weight_kind):
    w, variance = weights(sample_weight, y_true), 0.0
    for event in (True, False):
        rows = [row for row, y in enumerate(y_true) if bool(y) == event]
        total, n = sum(take(w, rows)), len(rows)
        if weight_kind == "sampling":
            squares = math.fsum(float(w[row] * deviations[row]) ** 2 for row in rows)
            variance += ratio(n * squares, (n - 1) * total**2)
        else:
            squares = math.fsum(w[row] * float(deviations[row]) ** 2 for row in rows)
            variance += ratio(squares, total * (total - 1))
    return variance


def auc_interval(y_true, y_pred, sample_weight=None, weight_kind=None, confidence=0.95):
    auc = auc_rank(y_true, y_pred, sample_weight)
    deviations = delong_deviations(y_true, y_pred, sample_weight)
    variance = delong_variance(y_true, deviations, sample_weight, weight_kind)
    return [{"auc": auc, **interval(auc, variance, confidence, 0, 1)}]


def auc_test(y_true, pred_a, pred_b, sample_weight=None, weight_kind=None, confidence=0.95):
    a, b = (auc_rank(y_true, scores, sample_weight) for scores in (pred_a, pred_b))
    d_a, d_b = (delong_deviations(y_true, scores, sample_weight) for scores in (pred_a, pred_b))
    deviations = [one - other for one, other in zip(d_a, d_b, strict=True)]
    variance = delong_variance(y_true, deviations, sample_weight, weight_kind)
    return [{"auc_a": a, "auc_b": b, **paired_test(a - b, variance, confidence, 1)}]


def binary_summary(y_true, y_pred, sample_weight=None, weight_kind=None, confidence=0.95):
    given = y_true, y_pred, sample_weight
    w, (events, others) = weights(sample_weight, y_true), classes(y_true, sample_weight)
    [spread] = auc_interval(*given, weight_kind, confidence)
    brier = log_loss = NAN
    if all(0 <= score <= 1 for score in y_pred):
        # The probability that each score gave to what happened.
        given_to_outcome = [p if y else 1 - p for y, p in zip(y_true, exact(y_pred), strict=True)]
        brier = ratio(dot(w, [(1 - p) ** 2 for p in given_to_outcome]), sum(w))
        # As in scikit-learn, certainty stops one rounding error short.
        surprises = [-math.log(min(max(p, 2**-52), 1 - 2**-52)) for p in given_to_outcome]
        log_loss = ratio(dot(w, surprises), sum(w))
    return [
        {
            "rows": len(y_true),
            "positives": float(sum(events)),
            "negatives": float(sum(others)),
            "auc": spread["auc"],
            **{f"auc_{name}": spread[name] for name in ("se", "lower", "upper")},
            "accuracy_ratio": 2 * spread["auc"] - 1,
            "ks": max(abs(point["tpr"] - point["fpr"]) for point in every_threshold(*given)),
            "average_precision": pr_points(*given)[0]["average_precision"],
            "event_rate": ratio(sum(events), sum(w)),
            "mean_predicted": ratio(dot(exact(y_pred), w), sum(w)),
            "brier": brier,
            "log_loss": log_loss,
        }
    ]
