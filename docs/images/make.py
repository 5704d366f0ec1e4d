"""Redraw the gallery of docs/charts.md: python docs/images/make.py"""

from pathlib import Path

from ibis import _
from PIL import Image

import azoic_sql as az

policies = az.read(az.datasets.motor(300_000).to_pyarrow())
claims = _.claim_amount.clip(upper=50_000).name("claim_amount")
one = (policies, claims, "gbm", "exposure")
both = (policies, claims, ["glm", "gbm"], "exposure")
events = (policies, "has_claim", ["p_glm", "p_gbm"])

CHARTS = {
    "lorenz": az.plot_lorenz(az.lorenz(*both, oracle=True)),
    "lift": az.plot_lift(az.calibration_table(*one, confidence=0.95)),
    "calibration": az.plot_calibration(az.calibration_table(*both, confidence=0.95)),
    "one_way": az.plot_one_way(
        az.one_way_table(policies, "driver_age", *both[1:], confidence=0.95)
    ),
    "double_lift": az.plot_double_lift(
        az.double_lift_table(policies, claims, "gbm", "glm", "exposure")
    ),
    "actual_vs_predicted": az.plot_actual_vs_predicted(
        az.actual_vs_predicted_table(*one, gridsize=36, logy=True)
    ),
    "stability": az.plot_stability(az.stability_table(*both, periods="year", confidence=0.95)),
    "loss_ratio": az.plot_loss_ratio(az.loss_ratio_table(*one, base="tariff")),
    "psi": az.plot_psi(
        az.psi_table(
            policies.filter(_.year == 2024),
            "gbm",
            "exposure",
            reference=policies.filter(_.year == 2015),
        )
    ),
    "roc": az.plot_roc(
        az.roc_points(*events), az.threshold_table(*events, thresholds=[0.05, 0.08])
    ),
    "pr": az.plot_pr(az.pr_points(*events)),
    "gains": az.plot_gains(az.gains_table(*events)),
    "facets": az.plot_lift(az.calibration_table(*one, by="coverage", n_bins=5), "none"),
}

for name, chart in CHARTS.items():
    path = Path(__file__).with_name(f"{name}.png")
    az.save(chart, path, scale=1.5)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path)  # smaller
