"""
Composing kernels
=================

Adding kernels adds independent functions. Multiplying a kernel by ``UnitIndicator`` gives each
unit its own draw. The evidence says which story the data prefers.
"""

from sklearn.gaussian_process.kernels import RBF

from skgp_social import PanelGPRegressor, compare
from skgp_social.datasets import make_panel
from skgp_social.kernels import Columns

X, y = make_panel(random_state=0)
surface = 1.0 * Columns(["x0", "x1"], RBF([1.0, 1.0]))

# %%
# Task
# ----
# In this panel each unit wanders smoothly over time, which ``surface`` takes for noise. Add a
# term for that, using ``skgp_social.kernels.UnitIndicator``.


def answer(surface):
    """Return the extended kernel."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(surface)
    if result is None:
        return "Not yet: answer() returns nothing."
    kernels = {"surface": surface, "yours": result}
    table = compare(
        {n: PanelGPRegressor("unit", "time", kernel=k).fit(X, y) for n, k in kernels.items()}
    )
    print(table.round(1))
    assert table["log_bayes_factor"][0] < -100, "Does each unit have a trend of its own?"
    return "Correct."


print(check(answer))
