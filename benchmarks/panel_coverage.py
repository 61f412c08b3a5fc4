"""Coverage and error of the default panel model, beside two-way fixed effects.

Usage: python benchmarks/panel_coverage.py [draws]
"""

import sys

import numpy as np
from harness import rmse, show, simulate

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_panel

DESIGNS = ["weak", "confounded", "serial", "heteroskedastic", "nonlinear"]


def fixed_effects_slope(X, y):
    data = X.assign(y=y)
    for factor in ("unit", "time"):
        data = data.drop(columns=factor) - data.groupby(factor).transform("mean")
        data = data.assign(time=X["time"])
    return np.linalg.lstsq(data[["x0", "x1", "x2"]], data["y"])[0][0]


def draw(seed, design, weighted):
    X, y, slopes = make_panel(design, return_truth=True, random_state=seed)
    weights = np.random.default_rng([seed, 1]).lognormal(0, 0.6, len(y)) if weighted else None
    model = PanelGPRegressor("unit", "time").fit(X, y, weights)
    effect, truth = model.marginal_effects(variables="x0", horizon=0).iloc[0], slopes["x0"].mean()
    return {
        "covers": effect.conf_low < truth < effect.conf_high,
        "error": effect.estimate - truth,
        "fixed": fixed_effects_slope(X, y) - truth,
    }


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    rows = []
    for design, weighted in [*((name, False) for name in DESIGNS), ("confounded", True)]:
        draws = simulate(draw, n_draws, design, weighted)
        rows.append(
            {
                "design": design + ", weighted" * weighted,
                "coverage": draws["covers"].mean(),
                "RMSE / fixed effects": rmse(draws["error"]) / rmse(draws["fixed"]),
            }
        )
    show(f"95% intervals for the average effect, {n_draws} draws", rows)
