"""How much each unit's own errors move the posterior mean of a functional.

A functional may hold units' own intercepts and trends, as a response curve does. If it averages
many units, they count as a sample and their spread as error. If it is about a few, those terms are
its signal, and only what passes through the shared terms counts.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ..._arrays.groups import Groups
from ..._arrays.linalg import clumped_product, covariance_root, row_norms, whiten
from ..._inference import ClusterScores, Deferred, JointEstimates
from ..._resources import chunks, require_memory
from ..._typing import Array, Indices, Mask, Sparse
from ..solvers import Projection
from .conditional import Posterior

# A sandwich's corrections weigh every row. They are worked out for this many functionals, or for
# this many pairs of a row and a functional if that is more.
_FEWEST_EXACT, _EXACT_PAIRS = 300, 10**7
# Functionals count as similar if they lean alike on the most influential units, up to so many rows.
_MOST_INFLUENTIAL_ROWS = 2000
# The spread of fewer units' levels is too noisy to stand for a population's.
_FEWEST_SAMPLED_UNITS = 10
# With fewer functionals at a time, the time goes into reading the low-rank factor again.
_FEWEST_AT_ONCE = 64


class _Variances(NamedTuple):
    """Per functional: the sandwich, its value under the model, and its degrees of freedom."""

    sandwich: Array
    noise: Array
    df: Array


class Crossing(NamedTuple):
    """Sums over rows: by clusters that cut across the blocks, and by the `cells` that both make."""

    clusters: Sparse
    cells: Sparse

    @classmethod
    def of(cls, codes: Indices, others: Indices) -> "Crossing":
        """Cross the clusters with these `codes` with the `others`."""
        clusters = Groups(codes, np.ones(len(codes)), codes.max() + 1)
        return cls(clusters.matrix, clusters.split(others)[0].matrix)


class Scores(NamedTuple):
    """The sandwich is ``added.T @ added - removed.T @ removed``, with `df` degrees of freedom."""

    added: Array
    removed: Array
    df: Array


class Sandwich:
    """The clustered variance of functionals, in time linear in their number and in the rows.

    `clusters` joins the model's blocks. Each of the `crossings` adds any positive covariance
    between different blocks, as in two-way clustering (Cameron, Gelbach and Miller 2011).
    """

    def __init__(
        self, posterior: Posterior, clusters: Groups, crossings: Sequence[Crossing] = ()
    ) -> None:
        self.posterior, self.solver, self.crossings = posterior, posterior.solver, crossings
        self.errors = self.solver.local.errors
        self.block_sums = clusters.matrix
        self.cluster_of_row = np.repeat(clusters.codes, self.solver.model.block_sizes)
        self.alpha = posterior.fit.alpha[:, None]
        self.residual = self.errors.multiply(self.alpha)
        self.sizes = np.bincount(self.cluster_of_row)[:, None]
        # Each unit's mean squared whitened residual, shrunk towards one by a row's worth.
        self.variance_ratios = (1 + self._inner(self.residual, self.alpha)) / (1 + self.sizes)

    def added_to(self, estimates: JointEstimates, projection: Projection) -> JointEstimates:
        """Give the `estimates` of these functionals their parts "sandwich" and "noise"."""
        n_exact = max(_FEWEST_EXACT, _EXACT_PAIRS // len(self.alpha))
        through_beta = projection.shared is None and (
            self._has_own_terms(projection) or not projection.local.support.nnz
        )
        many = through_beta and len(projection.features) > n_exact
        if many and not self._samples_units(projection).any():
            found = self._interpolated(projection, n_exact)
        else:
            found = self._exact(projection)
        matrices = cache(lambda: self._covariances(projection))
        parts = {
            "sandwich": Deferred(found.sandwich, lambda: matrices()[0]),
            "noise": Deferred(found.noise, lambda: matrices()[1]),
        }
        return replace(
            estimates,
            parts={**estimates.parts, **parts},
            sandwich_df=found.df,
            n_clusters=len(self.sizes),
        )

    def _has_own_terms(self, projection: Projection) -> bool:
        """Return whether the functionals hold terms that count as some unit's errors."""
        return self.errors is self.solver.local and bool(projection.local.support.nnz)

    def _samples_units(self, projection: Projection) -> Mask:
        """Flag the functionals that hold the own terms of many units."""
        if not self._has_own_terms(projection):
            return np.zeros(len(projection.features), bool)
        members = Groups(self.cluster_of_row, np.ones(len(self.alpha)), len(self.sizes)).matrix
        touched = (abs(projection.local.support) @ members.T).tocsr()
        return np.diff(touched.indptr) >= _FEWEST_SAMPLED_UNITS

    def _weights(self, projection: Projection) -> tuple[Array, Array]:
        """Return the weights w of the outcomes' errors, and ``A @ w``."""
        weights = self.posterior.outcome_weights(projection)
        if self._has_own_terms(projection):
            own = self.errors.solve(projection.local.toarray().T)
            weights -= own * ~self._samples_units(projection)
        return weights, self.errors.multiply(weights)

    def _scores(self, weights: Array, spread: Array) -> Scores:
        """Return the clusters' scores, corrected for their leverage."""
        of_blocks = self.solver.model.block_sums(weights, spread)
        variances = self.block_sums @ of_blocks
        expected = self.block_sums @ self.solver.block_quadratics(spread)
        # The blocks of a cluster also pull the estimate towards one another's errors.
        pulls = variances**2 - self.block_sums @ of_blocks**2
        expected -= _share(pulls, variances.sum(axis=0))
        scores, df = ClusterScores.corrected(
            self._inner(weights, self.residual), variances, expected, self.variance_ratios
        )
        found = Scores(scores, scores[:0], df)
        for crossing in self.crossings:
            found = self._crossed(found, crossing, spread)
        return found

    def _crossed(self, found: Scores, crossing: Crossing, spread: Array) -> Scores:
        """Add the covariance within a `crossing`, from each row's innovation.

        Raw residuals would drown it in the units' own levels and trends.
        """
        weights = self.errors.innovations(spread)
        scores = weights * self.errors.innovations(self.residual)
        variances = crossing.clusters @ weights**2
        shares = _share(variances, variances.sum(axis=0))
        # Few such clusters carry most of an estimate, so each is corrected as by a jackknife.
        added = crossing.clusters @ scores / (1 - shares.clip(max=0.5))
        removed = crossing.cells @ scores
        excess = np.maximum(row_norms(added.T) - row_norms(removed.T), 0.0)
        part = _share(excess, excess + row_norms(found.added.T) - row_norms(found.removed.T))
        concentration = row_norms(_share(added**2, row_norms(added.T)).T).clip(max=0.5)
        return Scores(
            np.vstack([found.added, added * (excess > 0)]),
            np.vstack([found.removed, removed * (excess > 0)]),
            1 / ((1 - part) ** 2 / found.df + part**2 * concentration),
        )

    def _exact(self, projection: Projection) -> _Variances:
        at_once, pieces = min(_FEWEST_AT_ONCE, self.solver.woodbury.V.shape[1] // 4), []
        for some in chunks(len(projection.features), len(self.alpha), at_once):
            weights, spread = self._weights(projection.of(some))
            added, removed, df = self._scores(weights, spread)
            sandwich = np.maximum(row_norms(added.T) - row_norms(removed.T), 0.0)
            pieces.append((sandwich, np.einsum("nk,nk->k", weights, spread), df))
        return _Variances(*np.hstack(pieces))

    def _covariances(self, projection: Projection) -> tuple[Array, Array]:
        """Return the sandwich and its value under the model, as whole matrices."""
        k = len(projection.features)
        job = f"The clustered covariance of {k:,} estimates"
        require_memory(4 * k * len(self.alpha), job, "Ask for fewer")
        weights, spread = self._weights(projection)
        added, removed, _ = self._scores(weights, spread)
        return added.T @ added - removed.T @ removed, weights.T @ spread

    def _interpolated(self, projection: Projection, n_exact: int) -> _Variances:
        """Sum the squared scores exactly, and borrow the corrections of similar functionals.

        The weights are ``V @ b`` for a short vector b, so both variances are quadratic forms in b.
        """
        woodbury = self.solver.woodbury
        white = whiten(self.posterior.loadings(projection), woodbury.factor)
        b = whiten(white, woodbury.factor, transposed=True)
        modelled = row_norms(white) - row_norms(b)
        scores = whiten(clumped_product(self._alpha_by_cluster(), woodbury.U), woodbury.factor)
        squares = row_norms(white @ covariance_root(scores.T @ scores))

        # Corrections are largest where a few units carry the estimate, so more of those are exact.
        order = np.lexsort((modelled, self._concentration(b, modelled, row_norms(scores))))[::-1]
        gaps = np.linspace(0, 1, n_exact) ** 3 * (len(b) - n_exact)
        ranks = np.arange(n_exact) + gaps.astype(int)
        exact = self._exact(projection.of(order[ranks]))
        uncorrected = squares[order[ranks]]
        known = exact.sandwich / np.where(uncorrected > 0, uncorrected, 1.0), 1 / exact.df
        correction, inverse_df = (np.interp(np.argsort(order), ranks, values) for values in known)
        return _Variances(correction * squares, modelled, 1 / inverse_df)

    def _concentration(self, b: Array, modelled: Array, influence: Array) -> Array:
        """Return the part of each ``1 / df`` that is due to the units of most `influence`."""
        order = np.argsort(-influence)
        top = np.sort(order[np.cumsum(self.sizes[order]) <= _MOST_INFLUENTIAL_ROWS])
        owners = self.cluster_of_row
        rows = np.flatnonzero(np.isin(owners, top))
        sums = Groups(np.searchsorted(top, owners[rows]), np.ones(len(rows)), len(top)).matrix
        U, V, out = self.solver.woodbury.U[rows], self.solver.woodbury.V[rows], np.empty(len(b))
        for some in chunks(len(b), len(rows)):
            variances = sums @ ((U @ b[some].T) * (V @ b[some].T))
            parts = variances * self.variance_ratios[top]
            others = (modelled[some] - variances.sum(axis=0)) * np.median(self.variance_ratios)
            total = parts.sum(axis=0) + others
            out[some] = row_norms((parts / np.where(total > 0, total, 1.0)).T)
        return out

    def _alpha_by_cluster(self) -> Sparse:
        return Groups(self.cluster_of_row, self.alpha[:, 0], len(self.sizes)).matrix.tocsr()

    def _inner(self, left: Array, right: Array) -> Array:
        """Sum ``left * right`` within each cluster."""
        return self.block_sums @ self.solver.model.block_sums(left, right)


def _share(parts: Array, totals: Array) -> Array:
    return parts / np.where(totals > 0, totals, 1.0)
