"""
The poststratification Monte Carlo
==================================

The supplement to Ornstein (2019) describes a simulation in which ``theta`` sets the strength of
interactions that classical MRP leaves out. It prints the design and no results, so there is no
published number to match. The stack's lead over MRP should grow with ``theta``, and does.

Our stack differs from the supplement's: it adds two multilevel models to its four learners. MRP
here is given the latitude and longitude as linear terms.
"""

import pandas as pd

from skgp_social import StackedRegressionPoststratifier
from skgp_social.datasets import make_survey
from skgp_social.plots import StackWeightsDisplay

errors = []
for theta in (0, 3, 5):
    for seed in range(4):
        X, y, frame, truth = make_survey(
            theta=theta, area_size=3000, return_truth=True, random_state=seed
        )
        model = StackedRegressionPoststratifier("area", random_state=seed).fit(X, y)
        table = model.compare_learners(frame).set_index("area")[["raw_mean", "multilevel", "stack"]]
        errors.append(table.sub(truth, axis=0).abs().mean().rename(theta))
print(pd.DataFrame(errors).groupby(level=0).mean().rename_axis("theta").round(3))
StackWeightsDisplay.from_estimator(model)
