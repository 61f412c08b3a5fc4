"""
Effects and their uncertainty
=============================

A first difference is one prediction minus another. Two predictions at nearby points err
together, so their difference is far surer than either.
"""

import numpy as np

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_panel

X, y = make_panel("nonlinear", random_state=0)
model = PanelGPRegressor("unit", "time", mean="linear").fit(X, y)
row = X.iloc[[0]]

# %%
# Task
# ----
# Using only ``model.predict`` with ``return_cov=True``, find the standard error of the change in
# f at ``row`` as ``x0`` goes from 0 to 1. How wrong would it be without the covariance?


def answer(model, row):
    """Return the standard error."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(model, row)
    if result is None:
        return "Not yet: answer() returns nothing."
    expected = model.first_difference("x0", 0, 1, row, average=False)["std_error"].iloc[0]
    assert np.isclose(result, expected, rtol=1e-3), "The variance is v1 + v0 - 2 cov."
    return "Correct."


print(check(answer))
