"""
A first panel model
===================

In this simulated panel, ``x1`` confounds ``x0`` through its square, so every linear model is
biased. The Gaussian process finds the true average effects without being told the form.
"""

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_panel

X, y, slopes = make_panel("nonlinear", return_truth=True, random_state=0)
model = PanelGPRegressor(unit="unit", time="time").fit(X, y)
effects = model.marginal_effects(horizon=0).assign(truth=slopes.mean().to_numpy())
print(effects.round(3).to_string(index=False))
