"""One covariate's lag terms, as basis functions of the mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._arrays.groups import Groups
from .._typing import Array
from ._decomposition import Decomposition, Factor
from ._history import N_FILTERS, History, Places

# The lags that bias an effect in the same period most, even where they are too weak to detect.
_N_SHORT = 3
# A random walk is a sum of cosines, whose sizes fall with their frequency. The first twelve hold
# 95% of its variance.
_WALK_FREQUENCIES = np.arange(1, 13)


@dataclass(frozen=True)
class LagFilters:
    """The filtered past of one feature.

    What a unit had before the panel began is unknown. The `short` filters put a forecast in its
    place. The full set leaves it free: each filter has a second term, which is the unit's first
    value times the part of the filter that has yet to rise.

    Attributes
    ----------
    history : History
    path : ndarray of shape (n_cells,)
        The standardised feature, less the mean of the units' first values.
    n_filters : int
    short : bool
    """

    history: History
    path: Array
    n_filters: int
    short: bool

    def at(self, at: Places) -> Array:
        """Return the terms at some rows."""
        history, first, n = self.history, self.path[at.first, None], self.n_filters
        lags = first + history.filtered_changes(self.path, at, n)
        unseen = 1 - history.responses(history.ages(at), n)
        if self.short:
            return lags + unseen * self._earlier_less_first()[history.cell_units[at.first]]
        return np.hstack([lags, first * unseen]) if np.ptp(self.path[history.starts]) else lags

    def _earlier_less_first(self) -> Array:
        """Step back from each unit's first value, as from its second value to its first."""
        units, firsts = self.history.cell_units, np.flatnonzero(self.history.starts)
        deviations = self.path - (Groups.averaging(units).matrix @ self.path)[units]
        followed = firsts[np.bincount(units) > 1]
        first, second = deviations[followed], deviations[followed + 1]
        persistence = np.clip(first @ second / (second @ second or 1.0), 0, 1)
        return deviations[firsts, None] * (persistence ** np.arange(1, self.n_filters + 1) - 1)


@dataclass(frozen=True)
class Lags:
    """The `filters` of the feature in `column`, less their `centre`, unit means and period means.

    The feature has the standard deviation `scale`, and the terms' coefficients the prior `width`.
    With a `walk`, the basis ends in a random walk that has this standard deviation about its mean.
    """

    filters: LagFilters
    column: int
    scale: float
    centre: Array
    parts: Decomposition
    width: float = 1.0
    walk: float = 0.0

    @classmethod
    def of(
        cls,
        history: History,
        at: Places,
        X: Array,
        column: int,
        longest: int,
        short: bool,
        factors: list[Factor],
        weights: Array | None,
    ) -> Self:
        """Fit terms up to the `longest` lag to the training features `X`, which lie `at` places."""
        scale = float(X[:, column].std())
        path = history.cells.matrix @ X[:, column] / scale
        path -= path[history.starts].mean()
        filters = LagFilters(history, path, min(longest, _N_SHORT if short else N_FILTERS), short)
        terms = filters.at(at)
        centre = terms.mean(axis=0)
        return cls(
            filters, column, scale, centre, Decomposition.of(terms - centre, X, factors, weights)
        )

    @property
    def n_terms(self) -> int:
        """The number of basis functions."""
        return len(self.centre) + (len(_WALK_FREQUENCIES) if self.walk else 0)

    def with_width(self, width: float, walk: float = 0.0) -> Self:
        """Return these terms under another prior."""
        return replace(self, width=width, walk=walk)

    def basis(self, X: Array, at: Places) -> Array:
        """Return the terms at some rows. A new unit's past is unknown, and counts as typical."""
        terms = self.filters.at(at) - self.centre
        for factor in self.parts.factors:
            terms -= factor.look_up(X)[0]
        terms *= self.width * at.known[:, None]
        return np.hstack([terms, self._walk_basis(at)]) if self.walk else terms

    def _walk_basis(self, at: Places) -> Array:
        angles = np.pi * at.period[:, None] / self.filters.history.cell_periods.max()
        return self.walk * 12**0.5 / np.pi * np.cos(angles * _WALK_FREQUENCIES) / _WALK_FREQUENCIES

    def shift(self, moves: Array, passed: Array) -> Array:
        """Return how the basis changes with `moves` of the features that have `passed` so far."""
        rates = moves[:, [self.column]] * (self.width / self.scale)
        used = passed[:, : self.filters.n_filters] * rates
        return np.pad(used, ((0, 0), (0, self.n_terms - used.shape[1])))

    def unknown_variance(self, coefficients: Array) -> float:
        """Return the variance that a new unit's past adds."""
        of_lags = coefficients[: len(self.centre)]
        return float(self.width**2 * of_lags @ self.parts.within_covariance @ of_lags)
