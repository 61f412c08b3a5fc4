"""
The panel simulation
====================

Prati et al. (2023, Figure 1) simulate ``x0**2 - x0 * x1`` plus a trend per unit, and score each
row's slopes. They print no numbers. They report that the Gaussian process does no worse than
fixed or random effects in error and coverage, and significantly better in log likelihood and
evidence.

We find the same order, but here the Gaussian process is far better on all four: the true slopes
vary from row to row, and a linear model has only one.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_panel

models = {
    "Gaussian process": PanelGPRegressor("unit", "time"),
    "fixed effects": PanelGPRegressor.linear("fixed", "unit", "time"),
    "random effects": PanelGPRegressor.linear("random", "unit", "time"),
}
scores = []
for seed in range(10):
    X, y, slopes = make_panel(return_truth=True, random_state=seed)
    for name, model in models.items():
        rows = model.fit(X, y).marginal_effects(average=False)
        truth = slopes.melt()["value"].to_numpy()
        scores.append(
            {
                "model": name,
                "RMSE": np.sqrt(np.mean((rows["estimate"] - truth) ** 2)),
                "coverage": np.mean((rows["conf_low"] < truth) & (truth < rows["conf_high"])),
                "log likelihood": norm.logpdf(truth, rows["estimate"], rows["std_error"]).mean(),
                "evidence": model.log_marginal_likelihood_value_,
            }
        )
print(pd.DataFrame(scores).groupby("model").mean().round(2))
