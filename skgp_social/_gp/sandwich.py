"""How much each unit's own errors move the posterior mean of a functional.

A functional may hold units' own intercepts and trends, as a response curve does. If it averages
many units, they count as a sample and their spread as error. If it is about a few, those terms are
its signal, and only what passes through the shared terms counts.
"""

from functools import cached_property

import numpy as np

from .._arrays.groups import Groups
from .._arrays.influence import Influence
from .._arrays.linalg import covariance_root, row_norms, whiten
from .._resources import chunks
from .._typing import Array, Indices, Mask
from .posterior import Posterior
from .solver import Projection
from .structured import StructuredSolver

# A sandwich's corrections weigh every row. They are worked out for this many functionals, or for
# this many pairs of a row and a functional if that is more.
_FEWEST_EXACT, _EXACT_PAIRS = 300, 10**7
_MOST_INFLUENTIAL_ROWS = 2000
_FEWEST_SAMPLED_UNITS = 10
# With fewer functionals at a time, the time goes into reading the low-rank factor again.
_FEWEST_AT_ONCE = 64


class Sandwich:
    """The clustered variance of functionals, in time linear in their number and in the rows."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.solver = posterior, posterior.solver
        self.alpha = posterior.fit.alpha[:, None]
        self.residual = self.solver.local.multiply(self.alpha)
        ones = np.ones_like(self.alpha)
        self.sizes = self._inner(ones, ones)
        # Each unit's mean squared whitened residual, shrunk towards one by a row's worth.
        self.loudness = (1 + self._inner(self.residual, self.alpha)) / (1 + self.sizes)

    def influence(self, projection: Projection) -> Influence:
        """Return the sandwich of each projected functional."""
        n_exact = max(_FEWEST_EXACT, _EXACT_PAIRS // len(self.alpha))
        many = isinstance(self.solver, StructuredSolver) and len(projection.features) > n_exact
        if many and not self._samples_units(projection).any():
            return self._interpolated(projection, n_exact)
        return self._exact(projection)

    def _samples_units(self, projection: Projection) -> Mask:
        """Flag the functionals that hold the own terms of many units."""
        if not projection.white.nnz:
            return np.zeros(len(projection.features), bool)
        members = Groups(self._owners, np.ones(len(self.alpha)), len(self.sizes)).matrix
        return np.diff((abs(projection.white) @ members.T).tocsr().indptr) >= _FEWEST_SAMPLED_UNITS

    def _exact(self, projection: Projection) -> Influence:
        solver, pieces = self.solver, []
        at_once = min(_FEWEST_AT_ONCE, solver.woodbury.V.shape[1] // 4)
        for some in chunks(len(projection.features), len(self.alpha), at_once):
            part = projection.of(some)
            weights = self.posterior.outcome_weights(part)
            if part.white.nnz:
                weights -= solver.local.own_weights(part.white) * ~self._samples_units(part)
            spread = solver.local.multiply(weights)
            expected = self._by_cluster(solver.block_quadratics(spread))
            scores, variances = self._inner(weights, self.residual), self._inner(weights, spread)
            pieces.append(Influence.of_clusters(scores, variances, expected, self.loudness))
        return Influence(*np.hstack(pieces))

    def _interpolated(self, projection: Projection, n_exact: int) -> Influence:
        """Sum the squared scores exactly, and borrow the corrections of similar functionals.

        The weights are ``V @ b`` for a short vector b, so both variances are quadratic forms in b.
        """
        woodbury = self.solver.woodbury
        white = whiten(self.posterior.loadings(projection), woodbury.factor)
        b = whiten(white, woodbury.factor, transposed=True)
        modelled = row_norms(white) - row_norms(b)
        scores = whiten(self._inner(woodbury.U, self.alpha), woodbury.factor)
        squares = row_norms(white @ covariance_root(scores.T @ scores))

        # Corrections are largest where a few units carry the estimate, so more of those are exact.
        order = np.lexsort((modelled, self._concentration(b, modelled, row_norms(scores))))[::-1]
        gaps = np.linspace(0, 1, n_exact) ** 3 * (len(b) - n_exact)
        ranks = np.arange(n_exact) + gaps.astype(int)
        exact = self._exact(projection.of(order[ranks]))
        uncorrected = squares[order[ranks]]
        known = exact.observed / np.where(uncorrected > 0, uncorrected, 1.0), 1 / exact.df
        correction, inverse_df = (np.interp(np.argsort(order), ranks, values) for values in known)
        n_clusters = np.full(len(b), float(len(scores)))
        return Influence(correction * squares, modelled, 1 / inverse_df, n_clusters)

    def _concentration(self, b: Array, modelled: Array, influence: Array) -> Array:
        """Return the part of each ``1 / df`` that is due to the units of most `influence`."""
        order = np.argsort(-influence)
        top = np.sort(order[np.cumsum(self.sizes[order]) <= _MOST_INFLUENTIAL_ROWS])
        owners = self._owners
        rows = np.flatnonzero(np.isin(owners, top))
        sums = Groups(np.searchsorted(top, owners[rows]), np.ones(len(rows)), len(top)).matrix
        U, V, out = self.solver.woodbury.U[rows], self.solver.woodbury.V[rows], np.empty(len(b))
        for some in chunks(len(b), len(rows)):
            variances = sums @ ((U @ b[some].T) * (V @ b[some].T))
            parts = variances * self.loudness[top]
            others = (modelled[some] - variances.sum(axis=0)) * np.median(self.loudness)
            total = parts.sum(axis=0) + others
            out[some] = row_norms((parts / np.where(total > 0, total, 1.0)).T)
        return out

    @cached_property
    def _owners(self) -> Indices:
        """Each row's cluster."""
        model, clusters = self.solver.model, self.posterior.clusters
        of_blocks = np.arange(model.n_blocks) if clusters is None else clusters.codes
        return np.repeat(of_blocks, model.block_sizes)

    def _inner(self, left: Array, right: Array) -> Array:
        """Sum ``left * right`` within each cluster."""
        return self._by_cluster(self.solver.model.block_sums(left, right))

    def _by_cluster(self, of_blocks: Array) -> Array:
        clusters = self.posterior.clusters
        return of_blocks if clusters is None else clusters.matrix @ of_blocks
