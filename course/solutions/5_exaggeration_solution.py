"""
Solution: discontinuities and exaggerated estimates
===================================================

The estimator is unbiased here; the filter is not. ``power`` runs the same simulation on a
study's own scores and residuals.
"""

import pandas as pd

from skgp_social import GPRegressionDiscontinuity
from skgp_social.datasets import make_rd


def answer(effect):
    draws = (make_rd(effect=effect, random_state=seed) for seed in range(300))
    studies = pd.concat(
        GPRegressionDiscontinuity("x").fit(X, y).first_difference() for X, y in draws
    )
    return studies.query("p_value < 0.05")["estimate"].mean() / effect
