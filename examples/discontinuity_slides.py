"""
The slides' example and simulation
==================================

On their own draw of a design with a true jump of 2, Ornstein and Duck-Mayr (2020) get 2.19
[1.77, 2.62] from the global estimator and 2.09 [1.54, 2.64] from the piecewise one. Our draw
differs, so our numbers do too. Our global interval also subtracts the covariance of the two
limits, which theirs leaves out.
"""

import pandas as pd

from skgp_social import GPRegressionDiscontinuity, effects_table
from skgp_social.datasets import make_rd
from skgp_social.plots import DiscontinuityDisplay

slides = {"plug_in": True, "undersmooth": 1, "variance": "posterior"}
models = {
    "global": GPRegressionDiscontinuity("x", method="global", **slides),
    "piecewise": GPRegressionDiscontinuity("x", **slides),
    "default": GPRegressionDiscontinuity("x"),
}
X, y = make_rd("quadratic", random_state=0)
print(effects_table({name: model.fit(X, y) for name, model in models.items()}, below="interval"))
DiscontinuityDisplay.from_estimator(models["default"])

# %%
# Their simulation is a straight line with a jump, and they show its results only as figures. On a
# line their estimators have the smaller error. On a curve that bends near the cutoff they miss the
# truth too often, which is why they are not our default.

draws = []
for design in ("linear", "cct_lee"):
    for seed in range(40):
        X, y, truth = make_rd(design, return_truth=True, random_state=seed)
        for name, model in models.items():
            row = model.fit(X, y).first_difference().iloc[0]
            error, covers = abs(row.estimate - truth), row.conf_low < truth < row.conf_high
            draws.append({"design": design, "model": name, "error": error, "coverage": covers})
print(pd.DataFrame(draws).groupby(["design", "model"]).mean().round(3))
