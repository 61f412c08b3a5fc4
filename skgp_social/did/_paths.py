"""Units' paths with holes in them, conditioned on one covariance over time.

Each period has a free mean. Units that are untreated in the same periods
have the same pattern, and share one factorisation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._arrays.groups import Groups, distinct_rows
from .._resources import chunks, require_memory
from .._typing import Array, Indices, Mask

# With more patterns than this, one batched product is faster than a product for each.
_FEW_PATTERNS = 64
# Matrices of periods by periods that are alive at once for each pattern.
_COPIES_PER_PATTERN = 6
# Of the period means' whole precision. A smaller eigenvalue is rounding error.
_SINGULAR = 1e-11


@dataclass(frozen=True)
class Patterns:
    """The distinct rows `seen` of a mask, each unit's pattern, and the units of each if few."""

    seen: Mask
    of_unit: Indices
    members: Sequence[Indices] | None

    @classmethod
    def of(cls, mask: Mask) -> Self:
        """Group the units of a `mask` of units by periods."""
        first, of_unit = distinct_rows(np.packbits(mask, axis=1))
        require_memory(
            _COPIES_PER_PATTERN * len(first) * mask.shape[1] ** 2,
            f"A panel with {len(first):,} patterns of untreated periods",
            "Aggregate to fewer periods",
        )
        few = len(first) <= _FEW_PATTERNS
        members = [np.flatnonzero(of_unit == p) for p in range(len(first))] if few else None
        return cls(mask[first], of_unit, members)

    def apply(self, matrices: Array, grids: Array) -> Array:
        """Multiply the paths in `grids` (any, n_units, n_periods) by their patterns' matrices."""
        if self.members is None:
            out = np.empty_like(grids)
            for some in chunks(len(self.of_unit), matrices[0].size):
                out[:, some] = (matrices[self.of_unit[some]] @ grids[:, some, :, None])[..., 0]
            return out
        # Picking units out costs more than their product, so the commonest pattern goes over all.
        commonest, *others = np.argsort([-len(units) for units in self.members])
        out = grids @ matrices[commonest].T
        for pattern in others:
            units = self.members[pattern]
            out[:, units] = grids.take(units, axis=1) @ matrices[pattern].T
        return out

    def sums(self, grids: Array, weights: Array) -> Array:
        """Sum the weighted paths of each pattern."""
        by_pattern = Groups(self.of_unit, weights, len(self.seen)).matrix
        return np.array([by_pattern @ grid for grid in grids])

    def total(self, matrices: Array, weights: Array) -> Array:
        """Sum the units' matrices with these `weights`."""
        return np.einsum("p,pst->st", np.bincount(self.of_unit, weights, len(matrices)), matrices)


@dataclass(frozen=True)
class Paths:
    """What the untreated cells say under a `covariance`.

    Attributes
    ----------
    patterns : Patterns
    covariance : ndarray of shape (n_periods, n_periods)
    precisions : ndarray of shape (n_patterns, n_periods, n_periods)
        Of the untreated cells. The other entries are zero.
    fillers : ndarray of shape (n_patterns, n_periods, n_periods)
        They map a path to its conditional mean in every period.
    mean_covariance : ndarray of shape (n_periods, n_periods)
        The inverse of the period means' precision.
    centred : ndarray of shape (1 + n_covariates, n_units, n_periods)
        The outcome and the covariates, less their period `means`.
    means : ndarray of shape (1 + n_covariates, n_periods)
    slopes, slope_covariance : ndarray
        The covariates' coefficients, and the inverse of their precision.
    """

    patterns: Patterns
    covariance: Array
    precisions: Array
    fillers: Array
    mean_covariance: Array
    centred: Array
    means: Array
    slopes: Array
    slope_covariance: Array

    @classmethod
    def of(
        cls,
        patterns: Patterns,
        grids: Array,
        weights: Array,
        covariance: Array,
        level_variance: float,
    ) -> Self:
        """Estimate the period means and the slopes by generalised least squares.

        `level_variance` adds to the variance of the units' levels. Infinity makes them fixed
        effects.
        """
        seen, identity = patterns.seen, np.eye(len(covariance))
        both = seen[:, :, None] & seen[:, None, :]
        inverses = np.linalg.inv(np.where(both, covariance, covariance[0, 0] * identity)) * both
        sums = inverses.sum(axis=2, keepdims=True)
        totals = sums.sum(axis=1, keepdims=True) + (
            1 / level_variance if level_variance else np.inf
        )
        levels = sums.mT / np.where(totals > 0, totals, 1.0)
        precisions = inverses - sums * levels
        fillers = levels + covariance @ precisions
        precisions *= (seen.sum(axis=1) > 1)[:, None, None]

        information = patterns.total(precisions, weights)
        mean_covariance = _inverse(information, _SINGULAR * np.trace(information))
        means = (
            np.einsum("pst,kpt->ks", precisions, patterns.sums(grids, weights)) @ mean_covariance
        )
        centred = grids - means[:, None]
        slopes: Array = np.empty(0)
        slope_covariance: Array = np.empty((0, 0))
        if len(grids) > 1:
            pulls = weights[:, None] * patterns.apply(precisions, centred[1:])
            gram = np.tensordot(pulls, centred, ([1, 2], [1, 2]))
            # A standardised covariate that varied freely would have about as much information.
            slope_covariance = _inverse(gram[:, 1:], _SINGULAR * np.trace(information))
            slopes = slope_covariance @ gram[:, 0]
        return cls(
            patterns,
            covariance,
            precisions,
            fillers,
            mean_covariance,
            centred,
            means,
            slopes,
            slope_covariance,
        )

    @cached_property
    def pulls(self) -> Array:
        """The `centred` grids, times the `precisions`."""
        return self.patterns.apply(self.precisions, self.centred)

    def net(self, grids: Array) -> Array:
        """Return the outcome's entry of some `grids`, less the covariates' part."""
        return grids[0] - np.tensordot(self.slopes, grids[1:], 1) if len(grids) > 1 else grids[0]

    @cached_property
    def filled(self) -> Array:
        """The residual paths, with predictions in the cells that are not untreated."""
        return self.patterns.apply(self.fillers, self.net(self.centred)[None])[0]

    def moments(self, weights: Array) -> Array:
        """Return the expected second moments of the paths."""
        paths, gaps = self.filled, np.eye(len(self.covariance)) - self.fillers
        unknown = self.patterns.total(gaps @ self.covariance @ gaps.mT, np.ones(len(weights)))
        return ((weights * paths.T) @ paths + unknown) / max(len(weights) - 1, 1)

    def misfits(self) -> tuple[Array, Indices]:
        """Return each unit's sum of squared whitened residuals, and how many there are."""
        squares = np.einsum("it,it->i", self.net(self.centred), self.net(self.pulls))
        return squares.clip(0), np.maximum(self.patterns.seen.sum(axis=1) - 1, 0)[
            self.patterns.of_unit
        ]

    def error_maps(self) -> Array:
        """Return the maps from a path to each cell's error, if its other cells predict it."""
        diagonals = np.einsum("ptt->pt", self.precisions)[..., None]
        left_out = self.precisions / np.where(diagonals > 0, diagonals, np.inf)
        return np.where(
            self.patterns.seen[..., None], left_out, np.eye(len(self.covariance)) - self.fillers
        )


def _inverse(matrix: Array, least: float) -> Array:
    """Invert a symmetric `matrix` along its axes with more than the `least` eigenvalue."""
    values, axes = np.linalg.eigh(matrix)
    kept = values > least
    return axes[:, kept] / values[kept] @ axes[:, kept].T
