"""
The incumbency advantage in the US Senate
=========================================

On the data of Cattaneo, Frandsen and Titiunik (2015), rdrobust 2.1.1 puts the gain from a narrow
win at 7.41 points, with a robust interval of [4.09, 10.92]. Our estimate is close. Our interval
is wider, because it allows for the curves bending between the data and the cutoff.
"""

from skgp_social import GPRegressionDiscontinuity
from skgp_social.datasets import fetch_senate
from skgp_social.plots import DiscontinuityDisplay, RobustnessDisplay

model = GPRegressionDiscontinuity(running="margin", cutoff=0).fit(*fetch_senate(return_X_y=True))
print(model.summary())
DiscontinuityDisplay.from_estimator(model, window=50)

# %%
RobustnessDisplay.from_estimator(model)
