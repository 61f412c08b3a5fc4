"""Errors that rows with the same score share, or that run on from one score to the next.

Both are usual where the score is time: a day's rows share its weather, and so do the days around
it.
"""

import numpy as np
import pandas as pd

from .._typing import Array
from ._study import Study

# Correlation is measured among so many of the nearest scores, and needs so many to show.
_MOST_SCORES, _FEWEST_SCORES = 1000, 40
# It counts once it is this many standard errors from none, so that it seldom does by chance.
_SIGNIFICANT = 2.5
_LARGEST_AUTOCORRELATION = 0.95


def dependence(study: Study, residuals: Array, leverages: Array) -> float:
    """Return the factor by which such errors inflate the variance of a local mean."""
    distance = np.abs(study.score)
    rows = np.arange(len(distance))
    if len(rows) > _MOST_SCORES:
        near = distance <= np.partition(distance, _MOST_SCORES)[_MOST_SCORES]
        has_ties = len(np.unique(study.score[near])) < _MOST_SCORES / 2
        rows = rows if has_ties else rows[near]
    cells, scores = pd.factorize(study.score[rows], sort=True)
    kept = np.sort(np.argsort(np.abs(scores))[:_MOST_SCORES])
    if len(kept) < _FEWEST_SCORES:
        return 1.0
    terms = (study.weights * residuals)[rows]
    sums, squares, fitted, sizes = (
        np.bincount(cells, values)[kept] for values in (terms, terms**2, leverages[rows], None)
    )
    df, factor = max(np.sum(1 - fitted.clip(max=1)), 1.0), 1.0
    if len(rows) > 2 * len(scores):
        chance = squares * (1 - fitted.clip(max=1)) / (1 - fitted / sizes).clip(0.1)
        factor = np.sum(sums**2 / sizes) / (np.sum(chance / sizes) or 1.0)
        factor = factor if factor > 1 + _SIGNIFICANT * np.sqrt(2 / df) else 1.0
    steps = sums / np.sqrt(sizes)
    # The spline has taken the slowest waves, and with them part of the autocorrelation.
    taken = 1 - df / len(kept)
    seen = steps[1:] @ steps[:-1] / (steps @ steps or 1.0)
    if seen + taken < _SIGNIFICANT / np.sqrt(df):
        return float(factor)
    rho = min(seen + taken * (1 + 2 * seen), _LARGEST_AUTOCORRELATION)
    return float(factor * (1 + rho) / (1 - rho))
