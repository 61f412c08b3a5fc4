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
    """f given the observations."""

    solver: Solver
    fit: Conditioned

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
        if not any(map(functional.sees, model.local.terms)):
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
        node = sum_of(*filter(functional.sees, model.shared.terms))
        key = model.radii(functional.points[0], node)
        for most in _THINNED_SIZES:
            rows, thinned = groups.thinned(most, key)
            projection, white = self._project(functional[rows], thinned)
            covered = row_norms(self.solver.explained(projection, white)[0])
            missed = thinned.prior_variances(functional[rows], node, params) - covered
            if len(rows) == len(functional) or np.all(missed <= _NEGLIGIBLE_SHARE * variance):
                break
        return np.maximum(missed, 0.0)

    def _influence(self, projection: Projection) -> Influence:
        solver, model = self.solver, self.solver.model
        residual = solver.local.multiply(self.fit.alpha[:, None])
        # Each unit's mean squared whitened residual, shrunk towards one by a row's worth.
        misfit = block_sums(model, residual[:, 0] * self.fit.alpha)
        loudness = ((1 + misfit) / (1 + model.block_sizes))[:, None]
        through_beta = cholesky_solve(solver.woodbury.factor, self._loadings(projection).T)
        pieces = []
        for some in chunks(len(projection.features), len(model.X)):
            cross: Sparse = projection.cross[some].T
            weights = solver.woodbury.V @ through_beta[:, some]
            weights += solver.base_solve(cross.toarray() if sparse.issparse(cross) else cross)
            spread = solver.local.multiply(weights)
            scores = block_sums(model, weights * residual)
            variances = block_sums(model, weights * spread)
            expected = solver.block_quadratics(spread)
            pieces.append(Influence.of_clusters(scores, variances, expected, loudness))
        return Influence(*np.hstack(pieces))
