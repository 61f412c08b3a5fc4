"""
Solution: why two-way fixed effects fail under staggered adoption
=================================================================

The negative weights fall on the early adopters' last periods, where the effects are largest.
"""

from skgp_social import GPDifferenceInDifferences


def answer(X, y):
    treated = X["treated"]
    means = sum(treated.groupby(X[factor]).transform("mean") for factor in ("unit", "time"))
    weights = (treated - means + treated.mean())[treated == 1]
    model = GPDifferenceInDifferences("unit", "time", "treated").fit(X, y)
    return weights / weights.sum(), model.first_difference()["estimate"].item()
