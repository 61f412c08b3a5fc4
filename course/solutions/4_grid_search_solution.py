"""
Solution: swapping estimators in a grid search
==============================================

The Gaussian process wins. A forest gives a point estimate of the effect too, but no interval.
"""

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skgp_social.model_selection import LastPeriodsSplit


def answer(candidates, X, y):
    pipeline = Pipeline([("model", candidates[0])])
    folds = LastPeriodsSplit("unit", "time", n_splits=2)
    return GridSearchCV(pipeline, {"model": candidates}, cv=folds).fit(X, y)
