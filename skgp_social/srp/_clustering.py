"""What respondents are worth, when those in one sampling unit answer alike."""

from dataclasses import replace

import numpy as np

from .._typing import Array, Indices
from ._mixed_fit import MixedModelFitter, Prior
from ._survey import Survey
from ._terms import Terms

# The residuals come from a model that leaves areas' differences in them.
_WITHOUT_AREAS = Prior(exponent=1.0, term_scale=0.5, area_scale=1e-3)


def discounted(survey: Survey) -> Survey:
    """Divide each weight by its cluster's design effect, ``1 + (size - 1) * correlation``."""
    if survey.clusters is None:
        return survey
    n_answers, clusters = survey.encoding.n_answers, survey.clusters
    outcomes = [1.0 * (survey.y == k) for k in range(n_answers)] or [survey.y]
    correlation = np.mean([_correlation(replace(survey, y=y), clusters) for y in outcomes])
    sizes = np.bincount(clusters, survey.weights) ** 2 / np.bincount(clusters, survey.weights**2)
    effects = 1 + (sizes[clusters] - 1) * np.clip(correlation, 0, 1)
    return replace(survey, weights=survey.weights / effects)


def _correlation(survey: Survey, clusters: Indices) -> float:
    """Return how much more alike two residuals are in one cluster than elsewhere in one area."""
    terms = Terms.of(survey.encoding, survey.values, deep=False)
    residuals = survey.y - MixedModelFitter(survey, terms, _WITHOUT_AREAS).fit().predict(
        survey.values
    )
    areas = survey.encoding.areas(survey.values)
    cells = np.unique(areas * (clusters.max() + 1) + clusters, return_inverse=True)[1]
    inside, in_area = (
        _pairs(residuals, clusters),
        _pairs(residuals, areas) - _pairs(residuals, cells),
    )
    within, between = (total / max(n_pairs, 1) for total, n_pairs in (inside, in_area))
    return float((within - max(between, 0.0)) / (residuals.var() or 1.0))


def _pairs(residuals: Array, groups: Indices) -> Array:
    """Return the sum of the products of all pairs within groups, and their number."""
    return np.array(
        [np.sum(np.bincount(groups, v) ** 2) - v @ v for v in (residuals, np.ones(len(groups)))]
    )
