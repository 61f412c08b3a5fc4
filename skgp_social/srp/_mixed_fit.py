"""Fit a multilevel model by penalised reweighted least squares."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._arrays.linalg import row_norms
from .._resources import require_memory
from .._typing import Array, Mask
from ._mixed_model import MixedModel, NormalEquations, Solution
from ._survey import Survey
from ._terms import Terms

# Both loops usually end within a third of these.
_MOST_REWEIGHTINGS, _MOST_VARIANCE_STEPS = 25, 40
# The search ends when no block's standard deviation moves more than this share of its scale.
_TOLERANCE = 0.01
# Wide enough to count as flat, and narrow enough to keep a separated logit finite.
_FLAT_VARIANCE = 100.0
# These stand for zero, on an outcome of variance one, where zero would be divided by.
_LEAST_VARIANCE, _LEAST_DISPERSION, _LEAST_DF = 1e-9, 1e-6, 1e-12
# A logit starts this far from a share of 0 or 1, and moves by at most this much at a time.
_START_MARGIN, _LONGEST_STEP = 0.02, 3.0
# Newton's error is about the square of its last step, so one this long leaves a negligible one.
_LAST_STEP = 0.05


class Prior(NamedTuple):
    """A gamma prior on each block's standard deviation, with the shape ``1 + exponent``.

    A positive exponent keeps it from collapsing to zero, as the maximum of the evidence often
    does (Chung, Rabe-Hesketh, Dorie, Gelman and Liu 2013). The terms' own scales are multiplied
    by `term_scale`, and those of the area covariates' main effects by `place_factor` too. The
    areas' intercepts have `area_scale`.
    """

    exponent: float
    term_scale: float
    area_scale: float
    place_factor: float = 1.0


class MixedModelFitter:
    """Fits one design to one survey."""

    def __init__(self, survey: Survey, terms: Terms, prior: Prior) -> None:
        n, width = len(survey.y), sum(terms.widths)
        require_memory(
            3 * (n + width) * width,
            f"A multilevel model of {n:,} rows and {width:,} terms",
            "Use fewer respondents, or categories with fewer levels",
        )
        self.survey, self.terms, self.likelihood = survey, terms, survey.encoding.likelihood
        self.X, self.areas = terms.matrix(survey.values), survey.encoding.areas(survey.values)
        self.sampling = survey.weights_by_area
        self.block_of = np.repeat(np.arange(len(terms.widths)), terms.widths)
        self.exponent = prior.exponent
        self.scales = np.append(prior.term_scale * terms.scales, prior.area_scale)
        self.scales[terms.place_blocks] *= prior.place_factor
        start = self.likelihood.link(self.likelihood.clip_mean(survey.mean, _START_MARGIN))
        self._reweigh(np.full(n, start))

    def fit(self) -> MixedModel:
        """Estimate the variances and the coefficients."""
        variances = np.where(np.isinf(self.scales), _FLAT_VARIANCE, (self.scales / 2) ** 2)
        dispersion = self.likelihood.dispersion
        if not self.survey.encoding.n_areas:
            variances[-1] = _LEAST_VARIANCE
        for _ in range(_MOST_REWEIGHTINGS):
            for _ in range(_MOST_VARIANCE_STEPS):
                before = variances
                variances, dispersion = self._update(variances, dispersion)
                if np.max(np.abs(variances**0.5 - before**0.5) / self.scales) < _TOLERANCE:
                    break
            solution = self._solve(self.normal, variances, dispersion)
            step = solution.linear(self.X, self.areas) - self.linear
            if self.likelihood.is_linear or np.sqrt(np.mean(step**2)) < _LAST_STEP:
                break
            self._reweigh(self.linear + self.likelihood.limit_step(step, _LONGEST_STEP))
        return MixedModel(self.survey.encoding, self.terms, solution, variances, dispersion)

    def with_doubt(self, model: MixedModel) -> MixedModel:
        """Solve again with each variance at its posterior mean, in the place of its mode.

        A variance's posterior is about log-normal, with a precision that is its block's degrees of
        freedom. With few respondents or few areas, its mean lies far above its mode.
        """
        df, widths = self._freedom(model.solution, model.variances)
        precisions = 2 * df**2 / widths + 1 + self.exponent
        is_fixed = np.isinf(self.scales) | (model.variances <= _LEAST_VARIANCE)
        variances = model.variances * np.where(is_fixed, 1.0, np.exp(2 / precisions))
        solution = self._solve(self.normal, variances, model.dispersion)
        return replace(model, solution=solution, variances=variances)

    def out_of_fold(self, model: MixedModel) -> Array:
        """Predict each fold without its rows, by one Newton step at the model's variances."""
        linear = np.empty(len(self.X))
        for rows in self.survey.held_out:
            others = self.normal.minus(self._normal(rows))
            solution = self._solve(others, model.variances, model.dispersion)
            linear[rows] = solution.linear(self.X, self.areas)[rows]
        return self.likelihood.mean(linear)

    def _reweigh(self, linear: Array) -> None:
        derivatives = self.likelihood.derivatives(self.survey.y, linear)
        self.linear, self.weights = linear, self.sampling * derivatives.curvature
        self.z = derivatives.working_response(linear)
        self.normal = self._normal(slice(None))

    def _normal(self, rows: Mask | slice) -> NormalEquations:
        n_areas = self.survey.encoding.n_areas + 1
        return NormalEquations.of(
            self.X[rows], self.areas[rows], n_areas, self.weights[rows], self.z[rows]
        )

    def _solve(self, normal: NormalEquations, variances: Array, dispersion: float) -> Solution:
        return Solution.of(normal, dispersion, variances[self.block_of], variances[-1])

    def _freedom(self, solution: Solution, variances: Array) -> tuple[Array, Array]:
        """Return each block's degrees of freedom, and its number of coefficients."""
        root = lapack.dtrtri(solution.factor, lower=True)[0]
        of_areas = np.sum(solution.area_variances + row_norms(solution.coupling @ root.T))
        posterior_variances = np.append(np.bincount(self.block_of, row_norms(root.T)), of_areas)
        widths = np.append(self.terms.widths, len(solution.intercepts))
        return np.maximum(widths - posterior_variances / variances, _LEAST_DF), widths

    def _update(self, variances: Array, dispersion: float) -> tuple[Array, float]:
        """Take one of MacKay's steps: a block's sum of squares over its degrees of freedom."""
        solution = self._solve(self.normal, variances, dispersion)
        df = self._freedom(solution, variances)[0]
        squares = np.bincount(self.block_of, solution.coefficients**2)
        squares = np.append(squares, np.sum(solution.intercepts**2))
        from_prior = np.sqrt(variances) / self.scales if self.exponent else 0.0
        updated = (squares + self.exponent * variances) / (df + from_prior)
        fixed = np.append(np.isinf(self.terms.scales), not self.survey.encoding.n_areas)
        if len(self.likelihood.theta):
            misfit = self.weights @ (self.z - solution.linear(self.X, self.areas)) ** 2
            pearson = max(
                float(misfit / max(self.weights.sum() - df.sum(), 1.0)), _LEAST_DISPERSION
            )
            dispersion = self.likelihood.with_dispersion(pearson).dispersion
        return np.where(fixed, variances, updated.clip(_LEAST_VARIANCE, _FLAT_VARIANCE)), dispersion
