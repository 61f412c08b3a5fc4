"""
Stacking and poststratification
===============================

With 15 respondents per area, raw means are mostly noise. A model predicts each kind of person
in each area, and the census says how many of each kind there are.
"""

import numpy as np

from skgp_social import StackedRegressionPoststratifier
from skgp_social.datasets import make_survey

X, y, frame, truth = make_survey(area_size=2000, return_truth=True, random_state=0)
model = StackedRegressionPoststratifier("area", random_state=0).fit(X, y)
print(model.summary())

# %%
# Task
# ----
# Poststratify by hand: predict each cell of ``frame``, and average within areas using the column
# ``count``. Then see in the self-check whether any one learner beats the stack.


def answer(model, frame):
    """Return one estimate per area, in order."""


# %%
# Self-check
# ----------


def check(answer):
    result = answer(model, frame)
    if result is None:
        return "Not yet: answer() returns nothing."
    table = model.compare_learners(frame).set_index("area").drop(columns="n_respondents")
    assert np.allclose(result, table["stack"]), "Weight each cell by its count."
    print(table.sub(truth, axis=0).abs().mean().round(3))
    return "Correct."


print(check(answer))
