"""
Discontinuities and exaggerated estimates
=========================================

A small study reaches significance only when noise has pushed its estimate far from zero. If
only significant results are published, the literature overstates the effect.
"""

from skgp_social import GPRegressionDiscontinuity
from skgp_social.datasets import make_rd

effect = 0.3
X, y = make_rd(effect=effect, random_state=0)
print(GPRegressionDiscontinuity("x").fit(X, y).first_difference().round(3))

# %%
# Task
# ----
# Simulate 300 such studies with ``make_rd``, each with its own ``random_state``. Among those with
# a p-value below 0.05, divide the mean estimate by the true effect.


def answer(effect):
    """Return the exaggeration ratio."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(effect)
    if result is None:
        return "Not yet: answer() returns nothing."
    print(GPRegressionDiscontinuity("x").fit(X, y).power(effect, n_draws=200, random_state=0))
    assert 1.3 < result < 2.5, "Average the significant estimates alone."
    return "Correct."


print(check(answer))
