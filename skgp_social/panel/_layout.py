"""The choices that fix a panel model's features. A saved model keeps these."""

from dataclasses import dataclass

import numpy as np

from .._data import Design, Schema
from .._storage import stored
from .._typing import Array, Indices
from ._decomposition import Factor
from ._warps import Warp

# Measured: a chain is faster from this many periods, or in a balanced panel from the second.
_FEWEST_CHAINED_PERIODS, _FEWEST_BALANCED_PERIODS = 250, 400
# Units are cut when factorising them whole would cost more than this many operations per row,
# and this many in all. The stretches then have about this many periods.
_MOST_WORK_PER_ROW, _MOST_WORK, _STRETCH = 500**2, 2e9, 100
# Even one factor that all units share costs a tenth of a second at each step beyond this size.
_MOST_EXACT_PERIODS = 1000


@stored("panel_layout")
@dataclass(frozen=True)
class Layout:
    """The choices that, with the training data, fix the features of any row.

    Attributes
    ----------
    mean : str
        The kind of mean.
    mean_width : float
        The prior standard deviation of its coefficients.
    factors : tuple of str
        The roles by which a correlated mean averages the covariates.
    cuts : ndarray
        A very long unit whose terms are not Markov is cut at these times, and the kernel sees each
        stretch as a unit of its own. That keeps the cost linear in the periods for any kernel. The
        mean, and the clusters of the sandwich, still see whole units.
    follows_trends : bool
        Whether the kernel has a trend that all units share, which the periods' covariate means
        then follow too.
    warps : tuple of Warp
    lags : tuple of (int, bool, float), or None
        The features whose past is in the mean, each with whether its terms are the short ones, and
        their prior width. None for a model that knows no past.
    is_chained : bool
        Whether the terms over time are solved as a Markov chain.
    """

    mean: str
    mean_width: float
    factors: tuple[str, ...]
    cuts: Array
    follows_trends: bool = False
    warps: tuple[Warp, ...] = ()
    lags: tuple[tuple[int, bool, float], ...] | None = None
    is_chained: bool = False

    def factor_columns(self, schema: Schema) -> list[Factor]:
        """Return the factors' features."""
        return [
            Factor(
                schema.feature_columns(schema.roles[role])[0],
                role == "time" and self.follows_trends,
            )
            for role in self.factors
        ]

    def features(self, schema: Schema, values: Array) -> Array:
        """Expand encoded rows, warp the skewed covariates, and keep their raw values at the end."""
        features = schema.expand(values)
        if self.warps:
            features = np.hstack([features, features[:, [warp.column for warp in self.warps]]])
        for warp in self.warps:
            features[:, warp.column] = warp(features[:, warp.column])
        return features


def suits_a_chain(design: Design) -> bool:
    """Return whether there are periods enough for Kalman's filter to be the faster solver."""
    units, times = design.codes("unit"), design.role("time")
    if times is None:
        return False
    n_periods = len(np.unique(times))
    if units is None or units.max() == 0:
        return n_periods > _FEWEST_CHAINED_PERIODS
    sizes = np.bincount(units)
    if _is_balanced(sizes, n_periods):
        return n_periods > _FEWEST_BALANCED_PERIODS
    return bool(np.average(sizes, weights=sizes) > _FEWEST_CHAINED_PERIODS)


def cut_times(design: Design) -> Array:
    """Return the times at which to cut units that are too long to factorise."""
    units, times = design.codes("unit"), design.role("time")
    if units is None or times is None or units.max() == 0:
        return np.empty(0)
    sizes = np.bincount(units)
    balanced = _is_balanced(sizes, len(np.unique(times)))
    work = np.sum(sizes[: 1 if balanced else None].astype(float) ** 3)
    too_slow = work > max(_MOST_WORK, _MOST_WORK_PER_ROW * len(units))
    if not too_slow and sizes.max() <= _MOST_EXACT_PERIODS:
        return np.empty(0)
    periods = np.sort(times[sizes[units] > _STRETCH])
    n_stretches = round(sizes.max() / _STRETCH)
    return np.unique(periods[len(periods) * np.arange(1, n_stretches) // n_stretches])


def _is_balanced(sizes: Indices, n_periods: int) -> bool:
    """Return whether every unit has every period, so that one factor serves all."""
    return bool(sizes.min() == sizes.max() == n_periods)
