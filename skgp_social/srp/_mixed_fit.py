"""Fit a multilevel model by penalised reweighted least squares."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._arrays.linalg import row_norms
from .._resources import require_memory
from .._typing import Array, Mask
from ._link import inverse_link, link, link_slope
from ._mixed_model import MixedModel, Normal, Solution
from ._survey import Survey
from ._terms import Terms

_MOST_REWEIGHTINGS, _MOST_VARIANCE_STEPS = 25, 40
# The search ends when no block's standard deviation moves more than this share of its scale.
_TOLERANCE = 0.01
# Wide enough to count as flat, and narrow enough to keep a separated logit finite.
_FLAT_VARIANCE = 100.0
_LEAST_VARIANCE = 1e-9


class Prior(NamedTuple):
    """A gamma prior on each block's standard deviation, with the shape ``firmness + 1``.

    A positive firmness keeps it from collapsing to zero, as the maximum of the evidence often
    does (Chung, Rabe-Hesketh, Dorie, Gelman and Liu 2013). The terms' own scales are multiplied
    by `term_scale`, and the areas' intercepts have `area_scale`.
    """

    firmness: float
    term_scale: float
    area_scale: float


class Fitter:
    """Fits one design to one survey."""

    def __init__(self, survey: Survey, terms: Terms, prior: Prior) -> None:
        n, width = len(survey.y), sum(terms.widths)
        require_memory(
            3 * (n + width) * width,
            f"A multilevel model of {n:,} rows and {width:,} terms",
            "Use fewer respondents, or categories with fewer levels",
        )
        self.survey, self.terms, self.binary = survey, terms, survey.encoding.binary
        self.X, self.areas = terms.matrix(survey.values), survey.encoding.areas(survey.values)
        self.block_of = np.repeat(np.arange(len(terms.widths)), terms.widths)
        self.firmness = prior.firmness
        self.scales = np.append(prior.term_scale * terms.scales, prior.area_scale)
        self._reweigh(np.full(n, link(np.clip(survey.mean, 0.02, 0.98), self.binary)))

    def fit(self) -> MixedModel:
        """Estimate the variances and the coefficients."""
        variances = np.where(np.isinf(self.scales), _FLAT_VARIANCE, (self.scales / 2) ** 2)
        noise = 1.0
        if not self.survey.encoding.n_areas:
            variances[-1] = _LEAST_VARIANCE
        for _ in range(_MOST_REWEIGHTINGS):
            for _ in range(_MOST_VARIANCE_STEPS):
                before = variances
                variances, noise = self._update(variances, noise)
                if np.max(np.abs(variances**0.5 - before**0.5) / self.scales) < _TOLERANCE:
                    break
            solution = self._solve(self.normal, variances, noise)
            linear = solution.linear(self.X, self.areas)
            # Newton's error is about the square of its last step.
            if not self.binary or np.sqrt(np.mean((linear - self.linear) ** 2)) < 0.05:
                break
            self._reweigh(self.linear + (linear - self.linear).clip(-3, 3))
        return MixedModel(self.survey.encoding, self.terms, solution, variances, noise)

    def out_of_fold(self, model: MixedModel) -> Array:
        """Predict each fold without its rows, by one Newton step at the model's variances."""
        linear = np.empty(len(self.X))
        for rows in self.survey.held_out:
            others = self.normal.minus(self._normal(rows))
            solution = self._solve(others, model.variances, model.noise)
            linear[rows] = solution.linear(self.X, self.areas)[rows]
        return inverse_link(linear, self.binary)

    def _reweigh(self, linear: Array) -> None:
        mean = inverse_link(linear, self.binary)
        slopes = link_slope(mean, self.binary)
        self.linear, self.weights = linear, self.survey.weights * slopes
        self.z = linear + (self.survey.y - mean) / slopes
        self.normal = self._normal(slice(None))

    def _normal(self, rows: Mask | slice) -> Normal:
        n_areas = self.survey.encoding.n_areas + 1
        return Normal.of(self.X[rows], self.areas[rows], n_areas, self.weights[rows], self.z[rows])

    def _solve(self, normal: Normal, variances: Array, noise: float) -> Solution:
        return Solution.of(normal, noise, variances[self.block_of], variances[-1])

    def _update(self, variances: Array, noise: float) -> tuple[Array, float]:
        """Take one of MacKay's steps: a block's sum of squares over its degrees of freedom."""
        solution = self._solve(self.normal, variances, noise)
        root = lapack.dtrtri(solution.factor, lower=True)[0]
        of_areas = np.sum(solution.area_variances + row_norms(solution.coupling @ root.T))
        doubt = np.append(np.bincount(self.block_of, row_norms(root.T)), of_areas)
        squares = np.bincount(self.block_of, solution.coefficients**2)
        squares = np.append(squares, np.sum(solution.intercepts**2))
        widths = np.append(self.terms.widths, len(solution.intercepts))
        df = np.maximum(widths - doubt / variances, 1e-12)
        pull = np.sqrt(variances) / self.scales if self.firmness else 0.0
        updated = (squares + self.firmness * variances) / (df + pull)
        fixed = np.append(np.isinf(self.terms.scales), not self.survey.encoding.n_areas)
        if not self.binary:
            misfit = self.weights @ (self.z - solution.linear(self.X, self.areas)) ** 2
            noise = max(float(misfit / max(self.weights.sum() - df.sum(), 1.0)), 1e-6)
        return np.where(fixed, variances, updated.clip(_LEAST_VARIANCE, _FLAT_VARIANCE)), noise
