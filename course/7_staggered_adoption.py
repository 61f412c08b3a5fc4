"""
Why two-way fixed effects fail under staggered adoption
=======================================================

Fixed effects compare late adopters with early ones, as if those were untreated. If the effect keeps
growing, the early adopters' gains are subtracted from the late adopters'.
"""

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_did

X, y, effects = make_did("staggered", n_units=200, return_truth=True, random_state=0)
fixed = PanelGPRegressor.linear("fixed", "unit", "time").fit(X, y)
print(fixed.marginal_effects().round(2))
print(f"The true mean effect on treated rows is {effects[X['treated'] == 1].mean():.2f}.")

# %%
# Task
# ----
# Fixed effects are a weighted sum of the treated rows' effects. A row's weight is its treatment,
# less the means of its unit and its period, plus the overall mean; scaled so that the treated rows'
# weights sum to one. Compute the weights, and see which are negative. Then estimate the mean effect
# with ``GPDifferenceInDifferences``, which never uses a treated row as a control.


def answer(X, y):
    """Return the treated rows' weights, and the estimate."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(X, y)
    if result is None:
        return "Not yet: answer() returns nothing."
    (weights, estimate), true = result, effects[X["treated"] == 1]
    without_noise = fixed.fit(X, effects).marginal_effects()["estimate"].item()
    assert abs(weights @ true - without_noise) < 0.01, "These are not the weights of fixed effects."
    assert abs(estimate - true.mean()) < 0.3, "Estimate the mean effect on the treated rows."
    return "Correct."


print(check(answer))
