"""The posterior of any linear functional of f."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ..._arrays.groups import Groups
from ..._arrays.linalg import cholesky_solve, outer_square, row_norms, whiten
from ..._inference import Deferred, JointEstimates
from ..._resources import require_memory
from ..._typing import Array, Sparse
from ..functional import Functional
from ..solvers import Conditioned, Projection, Solver


@dataclass(frozen=True)
class Observations:
    """What a regression saw: a `response`, any sampling `weights`, and any noise `variances`.

    The variances come on top of the kernel's noise. Laplace's approximation supplies them.
    """

    response: Array
    weights: Array | None = None
    variances: Array | None = None

    @property
    def sites(self) -> tuple[Array, Array]:
        """The response and the variances of an approximation."""
        assert self.variances is not None
        return self.response, self.variances


class Roots(NamedTuple):
    """Matrices G such that the posterior covariance is the prior's plus or minus each ``G G'``.

    What the local terms lose is the projection's to say.
    """

    gained: tuple[Array | Sparse, ...]
    lost_shared: Array


@dataclass(frozen=True)
class Posterior:
    """f given the observations."""

    solver: Solver
    observations: Observations
    fit: Conditioned

    def for_keeping(self) -> Self:
        """Return this posterior, ready for repeated questions."""
        return replace(self, solver=self.solver.for_keeping())

    def with_basis(self, basis: Array) -> Self:
        """Return the posterior with more `basis` functions, given in the caller's row order."""
        solver = self.solver.with_basis(basis[self.solver.model.order])
        return replace(self, solver=solver, fit=solver.condition(self.observations.response))

    def evidence_gains(self, basis: Array, widths: Array) -> Array:
        """Return what a `basis` would add to the log evidence, at each of some prior `widths`."""
        basis = basis[self.solver.model.order]
        precisions, axes = np.linalg.eigh(self.solver.information(basis))
        ratios = widths[:, None] ** 2 * precisions.clip(0)
        fits = (widths[:, None] * (self.fit.alpha @ basis @ axes)) ** 2 / (1 + ratios)
        return 0.5 * np.sum(fits - np.log1p(ratios), axis=1)

    def mean(self, projection: Projection) -> Array:
        """Return the posterior mean of projected functionals."""
        through_alpha = projection.cross_times(self.fit.alpha[:, None])[:, 0]
        return projection.features @ self.fit.beta + through_alpha

    def loadings(self, projection: Projection) -> Array:
        """Return how projected functionals depend on beta, once the observations are fixed."""
        return projection.features - projection.cross_times(self.solver.woodbury.V)

    def roots(self, projection: Projection) -> Roots:
        """Return what the observations do to the covariance of projected functionals."""
        lost_shared, regained = self.solver.explained(projection)
        through_beta = whiten(self.loadings(projection), self.solver.woodbury.factor)
        return Roots((through_beta, regained), lost_shared)

    def outcome_weights(self, projection: Projection) -> Array:
        """Return the W for which the means of projected functionals are ``y @ W``."""
        solver = self.solver
        through_beta = cholesky_solve(solver.woodbury.factor, self.loadings(projection).T)
        weights = solver.woodbury.V @ through_beta
        if (cross := projection.cross()) is not None:
            weights += solver.base_solve(cross.T)
        return weights

    def means(self, functional: Functional) -> Array:
        """Return each row's posterior mean."""
        parts = self._split(functional)
        return np.concatenate([self.solver.means(part, self.fit) for part in parts])

    def rows(self, functional: Functional) -> JointEstimates:
        """Estimate the functional at each row."""
        means, variances, parts = [], [], self._split(functional)
        for part in parts:
            projection = self.solver.project(part)
            gained, lost_shared = roots = self.roots(projection)
            lost = row_norms(lost_shared) + projection.local.explained_variances()
            prior = part.variances(self.solver.model.signal, self.solver.params)
            means.append(self.mean(projection))
            variances.append(prior - lost + sum(map(row_norms, gained)))
        diagonal = np.maximum(np.concatenate(variances), 0.0)
        known = (projection, roots) if len(parts) == 1 else None
        posterior = Deferred(diagonal, partial(self.covariance, functional, None, known))
        return JointEstimates(np.concatenate(means), {"posterior": posterior})

    def averages(
        self, functional: Functional, groups: Groups, projection: Projection
    ) -> JointEstimates:
        """Estimate the averages with this `projection`, without the covariance of their rows."""
        solver = self.solver
        gained, lost_shared = roots = self.roots(projection)
        variance = sum(map(row_norms, gained)) - projection.local.explained_variances()
        variance += solver.local.prior_variances(functional, groups)
        variance += solver.unexplained_variances(functional, groups, lost_shared, variance)
        whole = partial(self.covariance, functional, groups, (projection, roots))
        posterior = Deferred(np.maximum(variance, 0.0), whole)
        return JointEstimates(self.mean(projection), {"posterior": posterior})

    def covariance(
        self, functional: Functional, groups: Groups | None, known: tuple[Projection, Roots] | None
    ) -> Array:
        """Return the posterior covariance of the rows, or of the groups' sums.

        Their projection and its roots may be `known` already.
        """
        solver, signal = self.solver, self.solver.model.signal
        n = len(functional) if groups is None else groups.n_groups
        require_memory(
            n * (4 * n + len(functional) + 3 * solver.n_anchors),
            f"The covariance of {n:,} rows",
            "Ask for standard deviations or for fewer rows",
        )
        projection = known[0] if known else solver.project(functional, groups)
        gained, lost_shared = known[1] if known else self.roots(projection)
        lost = lost_shared, projection.local.explained()
        if groups is None:
            covariance = functional.covariance(signal, solver.params, functional)
        else:
            covariance = functional.sum_covariance(signal, solver.params, groups)
        for sign, roots in ((-1, lost), (1, gained)):
            for root in roots:
                covariance = covariance + sign * outer_square(root)
        return covariance

    def held_out_residuals(self, whole_blocks: bool) -> tuple[Array, Array]:
        """Return y minus its prediction without that row or that block, and the variance of it.

        See Rasmussen and Williams (2006), equation 5.12.
        """
        solver = self.solver
        if not whole_blocks:
            variances = 1 / solver.inverse_diagonal()
            return variances * self.fit.alpha, variances
        residuals, variances = np.empty((2, len(self.fit.alpha)))
        for batch, blocks in zip(solver.model.batches, solver.inverse_blocks(), strict=True):
            covariances = np.linalg.inv(blocks)
            batch.of(residuals)[:] = np.einsum("gij,gj->gi", covariances, batch.of(self.fit.alpha))
            batch.of(variances)[:] = np.einsum("gii->gi", covariances)
        return residuals, variances

    def noise_variances(self, X: Array) -> Array:
        """Return the variance of a new observation's noise at each row."""
        return self.solver.model.noise.diagonal(self.solver.params, X)

    def _split(self, functional: Functional) -> list[Functional]:
        return self.solver.local.split(functional, self.solver.n_anchors)
