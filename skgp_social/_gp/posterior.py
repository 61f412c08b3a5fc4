"""The posterior of any linear functional of f."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._resources import chunks, require_memory
from .._typing import Array, Sparse
from ..kernels._nodes import sum_of
from .blocks import block_sums
from .functional import Functional, Groups
from .influence import Influence
from .linalg import cholesky_solve, row_norms, whiten
from .solver import Conditioned, Projection, Solver
from .structured import StructuredSolver

# An average's prior variance beyond the low-rank part is estimated from this many of its rows:
# first from a few, and from many only if it is more than a negligible share of the whole.
_THINNED_SIZES = (64, 2048)
_NEGLIGIBLE_SHARE = 4e-3


class _Parts(NamedTuple):
    """Roots G such that the posterior covariance is the prior's plus or minus each ``G G'``."""

    gained: tuple[Array | Sparse, ...]
    lost_shared: Array
    lost_local: Sparse


@dataclass(frozen=True)
class Posterior:
    """f given the observations. `clusters` joins blocks for the sandwich, if units were split."""

    solver: Solver
    fit: Conditioned
    clusters: Groups | None = None

    def means(self, functional: Functional) -> Array:
        """Return each row's posterior mean."""
        return np.concatenate([self._mean(self._project(f)[0]) for f in self._split(functional)])

    def pointwise(self, functional: Functional) -> tuple[Array, Array]:
        """Return each row's posterior mean and variance."""
        model, means, variances = self.solver.model, [], []
        signal = sum_of(*model.shared.terms, *model.local.terms)
        for part in self._split(functional):
            projection, white = self._project(part)
            gained, *lost = self._parts(projection, white)
            prior = part.variances(signal, self.solver.params)
            means.append(self._mean(projection))
            variances.append(prior - sum(map(row_norms, lost)) + sum(map(row_norms, gained)))
        return np.concatenate(means), np.maximum(np.concatenate(variances), 0.0)

    def joint(self, functional: Functional) -> tuple[Array, Array]:
        """Return the rows' posterior mean and covariance."""
        model, n = self.solver.model, len(functional)
        require_memory(
            n * (5 * n + 3 * self.solver.n_anchors),
            f"The covariance of {n:,} rows",
            "Ask for standard deviations or for fewer rows",
        )
        projection, white = self._project(functional)
        gained, *lost = self._parts(projection, white)
        signal = sum_of(*model.shared.terms, *model.local.terms)
        covariance = functional.covariance(signal, self.solver.params, functional)
        for sign, roots in ((-1, lost), (1, gained)):
            for root in roots:
                covariance = covariance + sign * (root @ root.T)
        return self._mean(projection), covariance

    def averages(self, functional: Functional, groups: Groups) -> tuple[Array, Array, Influence]:
        """Return the posterior mean and variance of each average, and its units' influence."""
        projection, white = self._project(functional, groups)
        gained, lost_shared, lost_local = self._parts(projection, white)
        variance = sum(map(row_norms, gained)) - row_norms(lost_local)
        variance += self._local_prior(functional, groups)
        if isinstance(self.solver, StructuredSolver):
            variance += self._beyond_low_rank(functional, groups, variance)
        else:
            prior = groups.prior_variances(functional, self.solver.model.shared, self.solver.params)
            variance += prior - row_norms(lost_shared)
        return self._mean(projection), np.maximum(variance, 0.0), self._influence(projection)

    def outcome_weights(self, functional: Functional) -> Array:
        """Return the W for which the posterior means are ``W @ y``."""
        return self._weights(self._project(functional)[0]).T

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
        return self.solver.model.noise.gram(self.solver.params, X[:, None], None).value[:, 0, 0]

    def _split(self, functional: Functional) -> list[Functional]:
        width = self.solver.n_anchors + self.solver.model.batches[-1].size
        return [functional[rows] for rows in chunks(len(functional), width)]

    def _project(
        self, functional: Functional, groups: Groups | None = None
    ) -> tuple[Projection, Sparse]:
        solver = self.solver
        cross, white = solver.local.cross(functional)
        if groups is None:
            anchored = solver.anchor_covariance(functional)
            return solver.project(anchored, functional.basis, cross), white
        sums = groups.matrix
        anchored = np.zeros((groups.n_groups, solver.n_anchors))
        for rows in chunks(len(functional), solver.n_anchors):
            anchored += sums[:, rows] @ solver.anchor_covariance(functional[rows])
        sums = sums.tocsr()
        return solver.project(anchored, sums @ functional.basis, sums @ cross), sums @ white

    def _mean(self, projection: Projection) -> Array:
        return projection.features @ self.fit.beta + projection.cross @ self.fit.alpha

    def _loadings(self, projection: Projection) -> Array:
        """Return how the functionals depend on beta, once the observations are fixed."""
        return projection.features - projection.cross @ self.solver.woodbury.V

    def _parts(self, projection: Projection, white: Sparse) -> _Parts:
        lost_shared, regained = self.solver.explained(projection, white)
        through_beta = whiten(self._loadings(projection), self.solver.woodbury.factor)
        # A unit's weight says how much it tells about shared terms, not about its own trend.
        lost_local = (
            white @ sparse.diags_array(self.solver.local.scale**-0.5) if white.nnz else white
        )
        return _Parts((through_beta, regained), lost_shared, lost_local)

    def _local_prior(self, functional: Functional, groups: Groups) -> Array | float:
        model = self.solver.model
        if not functional.seen(model.local).terms:
            return 0.0
        units = np.unique(functional.points[0][:, model.block_column], return_inverse=True)[1]
        cells, codes = np.unique(units * groups.n_groups + groups.codes, return_inverse=True)
        variances = Groups(codes, groups.weights, len(cells)).prior_variances(
            functional, model.local, self.solver.params
        )
        return (
            Groups(cells % groups.n_groups, np.ones(len(cells)), groups.n_groups).matrix @ variances
        )

    def _beyond_low_rank(self, functional: Functional, groups: Groups, variance: Array) -> Array:
        """Return the prior variance that the anchors miss, which matters when extrapolating."""
        model, params = self.solver.model, self.solver.params
        node = functional.seen(model.shared)
        key = model.radii(functional.points[0], node)
        for most in _THINNED_SIZES:
            rows, thinned = groups.thinned(most, key)
            projection, white = self._project(functional[rows], thinned)
            covered = row_norms(self.solver.explained(projection, white)[0])
            missed = thinned.prior_variances(functional[rows], node, params) - covered
            if len(rows) == len(functional) or np.all(missed <= _NEGLIGIBLE_SHARE * variance):
                break
        return np.maximum(missed, 0.0)

    def _weights(self, projection: Projection) -> Array:
        solver, cross = self.solver, projection.cross.T
        through_beta = cholesky_solve(solver.woodbury.factor, self._loadings(projection).T)
        direct = solver.base_solve(_dense(cross))
        return solver.woodbury.V @ through_beta + direct

    def _influence(self, projection: Projection) -> Influence:
        solver, model = self.solver, self.solver.model

        def by_cluster(of_blocks: Array) -> Array:
            return of_blocks if self.clusters is None else self.clusters.matrix @ of_blocks

        def sums(values: Array) -> Array:
            return by_cluster(block_sums(model, values))

        residual = solver.local.multiply(self.fit.alpha[:, None])
        # Each unit's mean squared whitened residual, shrunk towards one by a row's worth.
        loudness = (1 + sums(residual * self.fit.alpha[:, None])) / (
            1 + sums(np.ones_like(residual))
        )
        pieces = []
        for some in chunks(len(projection.features), len(model.X)):
            weights = self._weights(Projection(projection.features[some], projection.cross[some]))
            spread = solver.local.multiply(weights)
            expected = by_cluster(solver.block_quadratics(spread))
            scores, variances = sums(weights * residual), sums(weights * spread)
            pieces.append(Influence.of_clusters(scores, variances, expected, loudness))
        return Influence(*np.hstack(pieces))


def _dense(matrix: Sparse) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
