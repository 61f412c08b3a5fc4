"""
Swapping estimators in a grid search
====================================

A step of a pipeline is a parameter like any other, so one search can compare whole families of
models. The folds must mimic the use: here, forecasting.
"""

from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

from skgp_social import PanelGPRegressor, marginal_effects
from skgp_social.datasets import make_panel
from skgp_social.model_selection import LastPeriodsSplit

X, y = make_panel("nonlinear", random_state=0)
candidates = [
    LinearRegression(),
    RandomForestRegressor(50, random_state=0),
    PanelGPRegressor("unit", "time"),
]

# %%
# Task
# ----
# Run one ``GridSearchCV`` over the three candidates, holding out the last period with
# ``LastPeriodsSplit``. The true effect of ``x0`` is 0.5. What does ``marginal_effects`` say for
# the winner, and for the forest?


def answer(candidates, X, y):
    """Return the fitted search."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(candidates, X, y)
    if result is None:
        return "Not yet: answer() returns nothing."
    assert isinstance(result.cv, LastPeriodsSplit), "Random folds let a model see the future."
    tried = [type(value) for point in result.cv_results_["params"] for value in point.values()]
    assert set(map(type, candidates)) <= set(tried), "Search over all three candidates."
    print(marginal_effects(result, X, variables="x0").round(3))
    return "Correct."


print(check(answer))
