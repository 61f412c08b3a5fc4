"""Choose the prior odds of a sharp bend, which a first difference allows for.

The odds are the smallest at which random curves, with bends and roots at the values compared, are
covered 93% of the time. None of them is among the curves of panel_framework.py.

Usage: python benchmarks/calibrate_panel.py [draws]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from harness import rmse, show, simulate

from skgp_social import PanelGPRegressor
from skgp_social._arrays.groups import Groups
from skgp_social._effects import fitted_model

LOG_ODDS = [0, 0.5, 1, 2]


def draw(seed):
    rng = np.random.default_rng([seed, 21])
    n, kind = rng.choice([300, 1500]), ("smooth", "two kinks", "root")[seed % 3]
    low, high, power = rng.uniform(-0.8, 0), rng.uniform(0.5, 1.2), rng.uniform(0.45, 0.7)
    curve = {
        "smooth": lambda x: np.sin(2 * power * x + low),
        "two kinks": lambda x: np.clip(x, low, high),
        "root": lambda x: np.maximum(x - low, 0) ** power,
    }[kind]
    x = rng.standard_normal(n)
    y = curve(x) + rng.normal(0, rng.uniform(0.3, 0.7), n)
    model = fitted_model(PanelGPRegressor().fit(pd.DataFrame({"x": x}), y))
    everyone = Groups.averaging(np.zeros(n, int))
    contrast = model.change("x", low, high).difference(model.design.rows.values)
    roughness, rows = model.roughness([0], everyone), []
    for log_odds in LOG_ODDS:
        found = model.signed_sum(
            contrast, everyone, replace(roughness, log_odds=log_odds)
        ).marginal()
        z = (found.mean[0] - curve(high) + curve(low)) / np.sqrt(found.variance[0])
        rows.append({"curve": kind, "log_odds": log_odds, "coverage": abs(z) < 1.96, "z": z})
    return rows


if __name__ == "__main__":
    draws = simulate(draw, int(sys.argv[1]) if len(sys.argv) > 1 else 900)
    table = draws.groupby(["curve", "log_odds"], as_index=False).agg(
        {"coverage": "mean", "z": rmse}
    )
    show("First differences", table)
