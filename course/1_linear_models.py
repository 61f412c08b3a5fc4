"""
Linear models as Gaussian processes
===================================

A line with normal coefficients is a Gaussian process whose covariance is the dot product of two
rows. Nothing else is needed: the slopes are never parameters, and yet we can ask for them.
"""

import numpy as np

from skgp_social.datasets import make_panel

X, y = make_panel("serial", random_state=0)
X = X[["x0", "x1", "x2"]]

# %%
# Task
# ----
# Fit a ``PanelGPRegressor`` with ``mean="zero"`` whose average effects equal the least-squares
# slopes. Its kernel should be ``DotProduct`` from ``sklearn.gaussian_process.kernels``, times a
# large fixed constant. Then make the constant small. What happens to the slopes, and what is that
# estimator called?


def answer(X, y):
    """Return the fitted model."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(X, y)
    if result is None:
        return "Not yet: answer() returns nothing."
    slopes = np.linalg.lstsq(X.assign(one=1), y)[0][:3]
    assert result.mean == "zero", "Let the kernel do the work, not the mean."
    effects = result.marginal_effects()["estimate"]
    assert np.allclose(effects, slopes, atol=1e-3), "The slopes are shrunk: widen the prior."
    return "Correct."


print(check(answer))
