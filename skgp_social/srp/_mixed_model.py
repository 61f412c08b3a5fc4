"""A multilevel linear or logistic model, and its Gaussian posterior.

The area intercepts' block of the Hessian is diagonal. It is eliminated first, so that thousands
of areas cost no more than a few.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._arrays.groups import Groups, sum_rows
from .._arrays.linalg import cholesky, cholesky_solve, whiten
from .._inference import JointEstimates, Root, SparseRoot
from .._resources import chunks, require_memory
from .._storage import stored
from .._typing import Array, Indices, Sparse
from ._encoding import Encoding
from ._terms import Terms


class NormalEquations(NamedTuple):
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
        sums = Groups(areas, roots, n_areas).matrix
        return cls(
            scaled.T @ scaled, sums @ scaled, sums @ roots, (roots * z) @ scaled, sums @ (roots * z)
        )

    def minus(self, other: "NormalEquations") -> "NormalEquations":
        """Remove some rows' share."""
        return NormalEquations(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))


@stored("mixed_solution")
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
    def of(
        cls, normal: NormalEquations, dispersion: float, prior: Array, area_prior: float
    ) -> Self:
        """Solve, given the `prior` variance of each coefficient and of the intercepts."""
        area_variances = 1 / (normal.aa / dispersion + 1 / area_prior)
        coupling = normal.at * (area_variances / dispersion)[:, None]
        precision = normal.tt - normal.at.T @ coupling
        precision /= dispersion
        precision.flat[:: len(prior) + 1] += 1 / prior
        factor = cholesky(precision)
        coefficients = cholesky_solve(factor, (normal.t - normal.a @ coupling) / dispersion)
        intercepts = area_variances * normal.a / dispersion - coupling @ coefficients
        return cls(coefficients, intercepts, factor, coupling, area_variances)

    def linear(self, X: Array, areas: Indices) -> Array:
        """Return the linear predictor."""
        return X @ self.coefficients + self.intercepts.take(areas, mode="clip")


@stored("mixed_model")
@dataclass(frozen=True)
class MixedModel:
    """A fitted model. `variances` has one entry per block, and then the areas'."""

    encoding: Encoding
    terms: Terms
    solution: Solution
    variances: Array
    dispersion: float

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        parts = (values[rows] for rows in chunks(len(values), len(self.solution.coefficients)))
        linear = [self.solution.linear(self.terms.matrix(v), self.encoding.areas(v)) for v in parts]
        return self.encoding.likelihood.mean(np.concatenate(linear))

    def totals(self, values: Array, sums: Sparse) -> JointEstimates:
        """Estimate ``sums @ predictions`` by the delta method.

        The part "posterior" is due to the coefficients, and "areas" is what the areas' intercepts
        add once those are known.
        """
        solution, areas = self.solution, self.encoding.areas(values)
        n_sums, width = sums.shape[0], len(solution.coefficients)
        require_memory(4 * n_sums * width, f"Intervals for {n_sums:,} groups", "Use fewer groups")
        mean, likelihood = np.empty(len(values)), self.encoding.likelihood

        def gradients(rows: slice) -> Array:
            X = self.terms.matrix(values[rows])
            mean[rows] = likelihood.mean(solution.linear(X, areas[rows]))
            return np.multiply(X, likelihood.mean_slope(mean[rows])[:, None], order="C")

        on_terms = sum_rows(sums, gradients, width)
        slopes = likelihood.mean_slope(mean)
        on_areas = sums @ Groups(areas, slopes, areas.max() + 1).matrix.T
        present = np.arange(on_areas.shape[1])
        on_terms -= on_areas @ solution.coupling.take(present, axis=0, mode="clip")
        spreads = np.sqrt(solution.area_variances.take(present, mode="clip"))
        of_terms, of_areas = (
            Root(whiten(on_terms, solution.factor)),
            SparseRoot.of(on_areas * spreads),
        )
        return JointEstimates(sums @ mean, {"posterior": of_terms, "areas": of_areas})
