"""
The three jobs in one picture
=============================
"""

import matplotlib.pyplot as plt

import skgp_social as sg
from skgp_social import datasets, plots

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")

X, y = datasets.make_panel("weak", random_state=0)
panel = sg.PanelGPRegressor("unit", "time").fit(X, y)
plots.ResponseCurveDisplay.from_estimator(panel, "x1", ax=left)

X, y = datasets.make_rd("quadratic", random_state=0)
plots.DiscontinuityDisplay.from_estimator(sg.GPRegressionDiscontinuity("x").fit(X, y), ax=middle)

X, y, frame = datasets.make_survey(n=1000, n_areas=15, area_size=2000, random_state=0)
stack = sg.StackedRegressionPoststratifier("area", random_state=0).fit(X, y)
plots.AreaEstimatesDisplay.from_estimator(stack, frame, ax=right)

for ax, title in zip(figure.axes, ("Panels", "Discontinuities", "Small areas"), strict=True):
    ax.set_title(title, loc="left", pad=24, weight="bold")
plt.show()
