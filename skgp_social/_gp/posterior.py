"""The posterior of any linear functional of f."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._arrays.groups import Groups, sum_rows
from .._arrays.linalg import cholesky_solve, clumped_product, row_norms, whiten
from .._resources import chunks, require_memory
from .._typing import Array, Sparse
from .functional import Functional
from .local_cross import local_cross
from .solver import Conditioned, Projection, Solver


class Roots(NamedTuple):
    """Matrices G such that the posterior covariance is the prior's plus or minus each ``G G'``."""

    gained: tuple[Array | Sparse, ...]
    lost_shared: Array
    lost_local: Sparse


@dataclass(frozen=True)
class Posterior:
    """f given the observations. `clusters` joins blocks for the sandwich, if units were split."""

    solver: Solver
    fit: Conditioned
    clusters: Groups | None = None

    def project(self, functional: Functional, groups: Groups | None = None) -> Projection:
        """Return the covariance with the observations of each row, or of each group's sum."""
        solver = self.solver
        if groups is None:
            anchored, basis = solver.anchor_covariance(functional), functional.basis
        else:
            sums = groups.matrix
            basis = sums @ functional.basis
            anchored = sum_rows(
                sums, lambda rows: solver.anchor_covariance(functional[rows]), solver.n_anchors
            )
        return solver.project(anchored, basis, *local_cross(solver.local, functional, groups))

    def mean(self, projection: Projection) -> Array:
        """Return the posterior mean of projected functionals."""
        return projection.features @ self.fit.beta + projection.cross @ self.fit.alpha

    def loadings(self, projection: Projection) -> Array:
        """Return how projected functionals depend on beta, once the observations are fixed."""
        return projection.features - clumped_product(projection.cross, self.solver.woodbury.V)

    def roots(self, projection: Projection) -> Roots:
        """Return what the observations do to the covariance of projected functionals."""
        lost_shared, regained = self.solver.explained(projection)
        through_beta = whiten(self.loadings(projection), self.solver.woodbury.factor)
        lost_local = projection.white
        if lost_local.nnz:
            # A unit's weight says how much it tells about shared terms, not about its own trend.
            lost_local = lost_local.copy()
            lost_local.data /= np.sqrt(self.solver.local.scale[lost_local.indices])
        return Roots((through_beta, regained), lost_shared, lost_local)

    def outcome_weights(self, projection: Projection) -> Array:
        """Return the W for which the means of projected functionals are ``y @ W``."""
        solver, cross = self.solver, projection.cross.T
        through_beta = cholesky_solve(solver.woodbury.factor, self.loadings(projection).T)
        weights = solver.woodbury.V @ through_beta
        if cross.size:
            weights += solver.base_solve(
                cross if isinstance(cross, np.ndarray) else cross.toarray()
            )
        return weights

    def means(self, functional: Functional) -> Array:
        """Return each row's posterior mean."""
        return np.concatenate([self.mean(self.project(part)) for part in self._split(functional)])

    def pointwise(self, functional: Functional) -> tuple[Array, Array]:
        """Return each row's posterior mean and variance."""
        means, variances = [], []
        for part in self._split(functional):
            projection = self.project(part)
            gained, *lost = self.roots(projection)
            prior = part.variances(self.solver.model.signal, self.solver.params)
            means.append(self.mean(projection))
            variances.append(prior - sum(map(row_norms, lost)) + sum(map(row_norms, gained)))
        return np.concatenate(means), np.maximum(np.concatenate(variances), 0.0)

    def joint(self, functional: Functional) -> tuple[Array, Array]:
        """Return the rows' posterior mean and covariance."""
        n = len(functional)
        require_memory(
            n * (5 * n + 3 * self.solver.n_anchors),
            f"The covariance of {n:,} rows",
            "Ask for standard deviations or for fewer rows",
        )
        projection = self.project(functional)
        gained, *lost = self.roots(projection)
        covariance = functional.covariance(self.solver.model.signal, self.solver.params, functional)
        for sign, roots in ((-1, lost), (1, gained)):
            for root in roots:
                covariance = covariance + sign * (root @ root.T)
        return self.mean(projection), covariance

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
        width = self.solver.n_anchors + self.solver.model.batches[-1].size
        return [functional[rows] for rows in chunks(len(functional), width)]
