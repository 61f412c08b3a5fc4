"""
State opinion from a national survey
====================================

We draw 3,000 of the 60,283 respondents to the 2020 Cooperative Election Study, and estimate each
state's support for cutting police budgets. All respondents serve as the frame, and their means in
the large states as the truth.

There is no published figure for this draw. Over many draws, the manual's measured figures show
the stack a few percent ahead of MRP, and both far ahead of the raw means. One draw can go either
way between the first two.
"""

from skgp_social import StackedRegressionPoststratifier, frame_from_microdata
from skgp_social.datasets import fetch_ces
from skgp_social.plots import AreaEstimatesDisplay

X, y = fetch_ces(return_X_y=True)
survey, frame = X.sample(3000, random_state=0), frame_from_microdata(X)
model = StackedRegressionPoststratifier(area="abb", random_state=0).fit(survey, y[survey.index])
print(model.summary())

truth = y.groupby(X["abb"]).mean()[X["abb"].value_counts() >= 500]
table = model.compare_learners(frame).set_index("abb").drop(columns="n_respondents")
print(table.sub(truth, axis=0).abs().mean().round(4).rename("mean absolute error"))
AreaEstimatesDisplay.from_estimator(model, frame)
