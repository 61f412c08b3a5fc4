"""Errors that rows with the same score share, or that run on from one score to the next.

Both are usual where the score is time: a day's rows share its weather, and so do the days around
it.
"""

import numpy as np

from .._arrays.groups import run_starts
from .._typing import Array
from ._study import Study

# Correlation is measured among so many of the nearest scores, and needs so many to show.
_MOST_SCORES, _FEWEST_SCORES = 1000, 40
# It counts once it is this many standard errors from none, so that it seldom does by chance.
_SIGNIFICANT = 2.5
_LARGEST_AUTOCORRELATION = 0.95
# The median of a squared standard normal, and the relative standard error of one observation of it.
_MEDIAN_SQUARE, _MEDIAN_ERROR = 0.455, 2.5
# Residuals that are this many times rougher still are the spline's misfit, and show no correlation.
_MISFIT = 6


def dependence(study: Study, adjusted: Array, residuals: Array, leverages: Array) -> float:
    """Return the factor by which such errors inflate the variance of a local mean.

    `adjusted` is the outcome less the covariates' part.
    """
    rows = study.nearest(_MOST_SCORES + 1)
    if len(run_starts(study.score[rows])) < _MOST_SCORES / 2:
        rows = slice(None)
    starts = run_starts(study.score[rows])
    scores = study.score[rows][starts]
    if len(scores) < _FEWEST_SCORES:
        return 1.0
    kept = np.sort(np.argsort(np.abs(scores))[:_MOST_SCORES])

    def by_score(values: Array) -> Array:
        return np.add.reduceat(values, starts)[kept]

    weights = study.weights[rows]
    terms = weights * residuals[rows]
    sums, squares, fitted, sizes = map(
        by_score, (terms, terms**2, leverages[rows], np.ones(len(terms)))
    )
    df, factor = max(np.sum(1 - fitted.clip(max=1)), 1.0), 1.0
    if len(terms) > 2 * len(scores):
        sizes_by_weight, totals = by_score(weights), by_score(weights * adjusted[rows])
        within = np.mean((squares - sums**2 / sizes) / np.maximum(sizes - 1, 1))
        variances = within * sizes / sizes_by_weight**2
        factor = _roughness(scores[kept], totals / sizes_by_weight, variances)
        if factor < 1 + _SIGNIFICANT * _MEDIAN_ERROR / np.sqrt(len(kept)):
            return 1.0
        if np.mean(sums**2 / sizes) > _MISFIT * factor * within:
            return factor
    steps = sums / np.sqrt(sizes)
    # The spline has taken the slowest waves, and with them part of the autocorrelation.
    taken = 1 - df / len(kept)
    seen = steps[1:] @ steps[:-1] / (steps @ steps or 1.0)
    if seen + taken < _SIGNIFICANT / np.sqrt(df):
        return float(factor)
    rho = min(float(seen + taken * (1 + 2 * seen)), _LARGEST_AUTOCORRELATION)
    # Autocorrelation hides this much of the errors from a comparison of neighbours.
    factor /= 1 - rho if factor > 1 else 1
    return float(factor * (1 + rho) / (1 - rho))


def _roughness(scores: Array, means: Array, variances: Array) -> float:
    """Return how far the scores' means lie off the line between their neighbours, over chance.

    A spline's residuals would not do, since with many rows its own misfit is larger than chance.
    """
    near = (scores[2:] - scores[1:-1]) / (scores[2:] - scores[:-2])
    gaps = means[1:-1] - near * means[:-2] - (1 - near) * means[2:]
    chance = variances[1:-1] + near**2 * variances[:-2] + (1 - near) ** 2 * variances[2:]
    return float(np.median(gaps**2 / chance) / _MEDIAN_SQUARE) if chance.all() else 1.0
