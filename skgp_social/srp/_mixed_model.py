"""A multilevel linear or logistic model, by penalised reweighted least squares.

The area intercepts' block of the Hessian is diagonal. It is eliminated first, so that thousands
of areas cost no more than a few.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from .._arrays.groups import sum_rows
from .._arrays.linalg import cholesky, cholesky_solve, row_norms, whiten
from .._resources import chunks, require_memory
from .._typing import Array, Indices, Mask, Sparse
from ._encoding import Encoding
from ._survey import Survey, inverse_link, link, link_slope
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


class Normal(NamedTuple):
    """Weighted normal equations, in the terms (t) and in the area intercepts (a)."""

    tt: Array
    at: Array
    aa: Array
    t: Array
    a: Array

    @classmethod
    def of(cls, X: Array, areas: Indices, n_areas: int, weights: Array, z: Array) -> Self:
        """Form them for the response `z`."""
        roots = np.sqrt(weights)
        scaled = np.multiply(X, roots[:, None], order="C")
        sums = sparse.csc_array((roots, areas, np.arange(len(X) + 1)), (n_areas, len(X)))
        return cls(
            scaled.T @ scaled, sums @ scaled, sums @ roots, (roots * z) @ scaled, sums @ (roots * z)
        )

    def minus(self, other: "Normal") -> "Normal":
        """Remove some rows' share."""
        return Normal(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Solution:
    """The Gaussian posterior of the coefficients and the area intercepts.

    Given the coefficients, intercept i is independent of the others with variance
    ``area_variances[i]``, and moves by ``-coupling[i]`` per unit of them. The arrays about areas
    have one more entry, which stands for any area without respondents.
    """

    coefficients: Array
    intercepts: Array
    factor: Array
    coupling: Array
    area_variances: Array

    @classmethod
    def of(cls, normal: Normal, noise: float, prior: Array, area_prior: float) -> Self:
        """Solve, given the `prior` variance of each coefficient and of the intercepts."""
        area_variances = 1 / (normal.aa / noise + 1 / area_prior)
        coupling = normal.at * (area_variances / noise)[:, None]
        factor = cholesky((normal.tt - normal.at.T @ coupling) / noise + np.diag(1 / prior))
        coefficients = cholesky_solve(factor, (normal.t - normal.a @ coupling) / noise)
        intercepts = area_variances * normal.a / noise - coupling @ coefficients
        return cls(coefficients, intercepts, factor, coupling, area_variances)

    def linear(self, X: Array, areas: Indices) -> Array:
        """Return the linear predictor."""
        return X @ self.coefficients + self.intercepts.take(areas, mode="clip")


@dataclass(frozen=True)
class MixedModel:
    """A fitted model. `variances` has one entry per block, and then the areas'."""

    encoding: Encoding
    terms: Terms
    solution: Solution
    variances: Array
    noise: float

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        parts = (values[rows] for rows in chunks(len(values), len(self.solution.coefficients)))
        linear = [self.solution.linear(self.terms.matrix(v), self.encoding.areas(v)) for v in parts]
        return inverse_link(np.concatenate(linear), self.encoding.binary)

    def linearise(self, values: Array, sums: Sparse) -> tuple[Array, Array, Sparse]:
        """Return ``sums @ predictions``, and its loadings on independent standard normals.

        The loadings are a dense array for the coefficients, and a sparse one for the areas.
        """
        solution, areas = self.solution, self.encoding.areas(values)
        n_sums, width = sums.shape[0], len(solution.coefficients)
        require_memory(4 * n_sums * width, f"Intervals for {n_sums:,} groups", "Use fewer groups")
        mean = np.empty(len(values))

        def gradients(rows: slice) -> Array:
            X = self.terms.matrix(values[rows])
            mean[rows] = inverse_link(solution.linear(X, areas[rows]), self.encoding.binary)
            return np.multiply(X, link_slope(mean[rows], self.encoding.binary)[:, None], order="C")

        on_terms = sum_rows(sums, gradients, width)
        slopes = link_slope(mean, self.encoding.binary)
        on_areas = sums @ sparse.csr_array((slopes, areas, np.arange(len(areas) + 1)))
        present = np.arange(on_areas.shape[1])
        on_terms -= on_areas @ solution.coupling.take(present, axis=0, mode="clip")
        spreads = np.sqrt(solution.area_variances.take(present, mode="clip"))
        return sums @ mean, whiten(on_terms, solution.factor), (on_areas * spreads).tocsr()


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
            solution = self._solve(
                self.normal.minus(self._normal(rows)), model.variances, model.noise
            )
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
        doubt = np.append(
            np.bincount(self.block_of, row_norms(root.T)),
            np.sum(solution.area_variances + row_norms(solution.coupling @ root.T)),
        )
        squares = np.append(
            np.bincount(self.block_of, solution.coefficients**2), np.sum(solution.intercepts**2)
        )
        df = np.maximum(
            np.append(self.terms.widths, len(solution.intercepts)) - doubt / variances, 1e-12
        )
        pull = np.sqrt(variances) / self.scales if self.firmness else 0.0
        updated = ((squares + self.firmness * variances) / (df + pull)).clip(
            _LEAST_VARIANCE, _FLAT_VARIANCE
        )
        fixed = np.isinf(self.scales)
        fixed[-1] = not self.survey.encoding.n_areas
        if not self.binary:
            misfit = self.weights @ (self.z - solution.linear(self.X, self.areas)) ** 2
            noise = max(float(misfit / max(self.weights.sum() - df.sum(), 1.0)), 1e-6)
        return np.where(fixed, variances, updated), noise
