"""Covariates split into unit means, period means and what is left."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from .._arrays.groups import Groups
from .._arrays.span import Span
from .._typing import Array, Indices, Mask

# The two sets of means share one free constant. This ridge picks it, and changes nothing else.
_RIDGE = 1e-10


class Factor(NamedTuple):
    """A `column` of levels. If it `drifts`, as time does, a new level follows the others."""

    column: int
    drifts: bool = False


@dataclass(frozen=True)
class FactorMeans:
    """The covariates' means (n_levels, n_covariates) for the sorted `levels` of one `column`."""

    column: int
    drifts: bool
    levels: Array
    means: Array
    covariance: Array

    def look_up(self, X: Array) -> tuple[Array, Mask]:
        """Return each row's means, which are zero if they are unknown, and where they are."""
        place, gap = self._nearest(X)
        means, new = self.means[place], gap != 0
        if self.drifts:
            means[new] += gap[new, None] * self._drift
        else:
            means[new] = 0
        return means, new & (not self.drifts)

    def drift_variances(self, X: Array, slope: Array) -> Array:
        """Return the variance of ``means @ slope`` as a random walk with an estimated drift."""
        distance, gaps = np.abs(self._nearest(X)[1]), np.diff(self.levels)
        shocks = np.diff(self.means @ slope) - gaps * (self._drift @ slope)
        rate = np.sum(shocks**2 / gaps) / max(len(gaps) - 1, 1)
        return rate * distance * (1 + distance / gaps.sum())

    @property
    def _drift(self) -> Array:
        return (self.means[-1] - self.means[0]) / np.ptp(self.levels)

    def _nearest(self, X: Array) -> tuple[Indices, Array]:
        place = np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, X[:, self.column])
        return place, X[:, self.column] - self.levels[place]


@dataclass(frozen=True)
class Decomposition:
    """Standardised covariates as the sum of one mean per factor and a remainder `within`.

    The means are those of a two-way least-squares fit, so that adjusting for them gives the
    fixed-effects slopes on unbalanced panels too, where plain averages do not.
    """

    factors: tuple[FactorMeans, ...]
    within: Span
    within_covariance: Array

    @classmethod
    def of(cls, Z: Array, X: Array, by: list[Factor], weights: Array | None) -> "Decomposition":
        """Decompose the centred covariates `Z` `by` up to two factors in `X`."""
        coded = [np.unique(X[:, factor.column], return_inverse=True) for factor in by]
        means = _least_squares_means(Z, [codes for _, codes in coded], weights)
        factors, remainder = [], Z
        for factor, (levels, codes), table in zip(by, coded, means, strict=True):
            table = table - table[codes].mean(axis=0)
            part = table[codes]
            factors.append(FactorMeans(*factor, levels, table, part.T @ part / len(Z)))
            remainder = remainder - part
        within = Span.of(remainder, scale=np.ones(Z.shape[1]))
        return cls(tuple(factors), within, (within.axes * within.variances) @ within.axes.T)

    def means(self, Z: Array, X: Array) -> list[Array]:
        """Return each factor's means at these rows.

        For a new level they are the best linear prediction from that row's own covariates, so
        that they never depend on the other rows.
        """
        found = [factor.look_up(X) for factor in self.factors]
        means = [table for table, _ in found]
        unexplained = Z - sum(means)
        for rows, unknown, precision in self._cases([new for _, new in found]):
            for i in unknown:
                means[i][rows] = unexplained[rows] @ precision @ self.factors[i].covariance
        return means

    def new_level_variances(self, X: Array, slopes: list[Array]) -> tuple[Array, Indices]:
        """Return the variance of ``sum(means @ slope)`` due to new levels, and who shares it.

        Rows with the same code share one draw: those of a new unit, or else of a new period.
        """
        variance, codes = np.zeros(len(X)), np.zeros(len(X), int)
        for rows, unknown, precision in self._cases([f.look_up(X)[1] for f in self.factors]):
            pulls = [self.factors[i].covariance @ slopes[i] for i in unknown]
            total = sum(slopes[i] @ pull for i, pull in zip(unknown, pulls, strict=True))
            variance[rows] = np.maximum(total - sum(pulls) @ precision @ sum(pulls), 0.0)
            ids = np.unique(X[:, self.factors[unknown[0]].column], return_inverse=True)[1]
            codes[rows] = 2 * ids[rows] + unknown[0]
        for i, factor in enumerate(self.factors):
            if factor.drifts and (added := factor.drift_variances(X, slopes[i])).any():
                ids = np.unique(X[:, factor.column], return_inverse=True)[1]
                codes = np.where(variance > 0, codes, 2 * ids + i)
                variance += added
        return variance, codes

    def _cases(self, new: list[Mask]) -> list[tuple[Mask, list[int], Array]]:
        """List each pattern of new levels: its rows, its factors, and its covariates' precision."""
        patterns = np.atleast_1d(sum(flags << i for i, flags in enumerate(new)))
        cases = []
        for pattern in np.setdiff1d(patterns, 0):
            unknown = [i for i in range(len(new)) if pattern >> i & 1]
            covariance = self.within_covariance + sum(self.factors[i].covariance for i in unknown)
            precision = np.linalg.pinv(covariance, rtol=1e-10, hermitian=True)
            cases.append((patterns == pattern, unknown, precision))
        return cases


def _least_squares_means(Z: Array, codes: list[Indices], weights: Array | None) -> list[Array]:
    if len(codes) < 2:
        return [Groups.averaging(factor, weights).matrix @ Z for factor in codes]
    if codes[0].max() < codes[1].max():
        return _least_squares_means(Z, codes[::-1], weights)[::-1]
    # Eliminate the factor with more levels, and solve for the other.
    over_many, over_few = (Groups.averaging(factor, weights) for factor in codes)
    shape = over_many.n_groups, over_few.n_groups
    few_in_many = sparse.csr_array((over_many.weights, codes), shape)
    many_in_few = sparse.csr_array((over_few.weights, codes[::-1]), shape[::-1])
    many, few = over_many.matrix @ Z, over_few.matrix @ Z
    system = (1 + _RIDGE) * sparse.eye_array(shape[1]) - many_in_few @ few_in_many
    few = splu(system.tocsc()).solve(few - many_in_few @ many)
    return [many - few_in_many @ few, few]
