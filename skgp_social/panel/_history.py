"""What each unit's covariates were in earlier periods.

A covariate's path is a series of steps. Each lag term is the response to those steps of a filter
that rises from zero to one: after one period, after two, or gradually from then on.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from .._arrays.groups import Groups
from .._typing import Array, Indices, Mask

# The gradual filters' half-lives: one period, and these multiples of the panel's length. Their sums
# follow a response that settles at any pace, or that keeps growing.
_SLOW_HALF_LIVES = (0.25, 2.0)
# The periods after which each filter has begun. Halves let months count as equal in length.
_ONSETS = np.array([0.5, 1.5, 2.5, 2.5, 2.5])
N_FILTERS = len(_ONSETS)
# A covariate describes individuals, who have no past in the data, if more of its variation within
# units than this lies within periods.
_MOST_WITHIN_CELLS = 0.5
# Of a standardised covariate. A smaller step is rounding error.
_LEAST_STEP = 1e-9


class Places(NamedTuple):
    """Where some rows lie in a `History`.

    Attributes
    ----------
    period : ndarray of shape (n,)
    known : ndarray of bool, of shape (n,)
        Whether the row's unit is in the training data.
    first : ndarray of shape (n,)
        The first cell of its unit.
    last : ndarray of shape (n, 3)
        The unit's last cell that is at least 1, 2 and 3 periods old; or less than `first`.
    """

    period: Array
    known: Mask
    first: Indices
    last: Indices


@dataclass(frozen=True)
class History:
    """The training rows by cell, which is one unit at one time. Cells are sorted in that order.

    Attributes
    ----------
    units : ndarray of shape (n_units,)
    cell_units, cell_periods : ndarray of shape (n_cells,)
        Periods count in units of `step` from the `origin`, and need not be whole.
    cells : Groups
        The cells' averages of the training rows.
    origin, step : float
    """

    units: Array
    cell_units: Indices
    cell_periods: Array
    cells: Groups
    origin: float
    step: float

    @classmethod
    def of(cls, units: Array, times: Array, weights: Array | None) -> Self | None:
        """Sort rows into cells; or return None, if no unit is seen twice."""
        (names, unit), (instants, instant) = (
            np.unique(column, return_inverse=True) for column in (units, times)
        )
        keys, codes = np.unique(unit * len(instants) + instant, return_inverse=True)
        cell_units, cell_times = keys // len(instants), instants[keys % len(instants)]
        gaps = np.diff(cell_times)[np.diff(cell_units) == 0]
        if not len(gaps):
            return None
        step = float(np.quantile(gaps, 0.5, method="lower"))
        periods, cells = (cell_times - instants[0]) / step, Groups.averaging(codes, weights)
        return cls(names, cell_units, periods, cells, instants[0], step)

    @cached_property
    def starts(self) -> Mask:
        """Flags for each unit's first cell."""
        return np.diff(self.cell_units, prepend=-1) > 0

    def responses(self, lags: Array, n_filters: int = N_FILTERS) -> Array:
        """Return how far each filter has risen, so many periods after a step."""
        gradual = 1 - 0.5 ** (np.maximum(lags - 2, 0)[:, None] / self._half_lives(n_filters))
        risen = np.pad(gradual, ((0, 0), (2, 0)), constant_values=1)
        return (lags[:, None] >= _ONSETS[:n_filters]) * risen[:, :n_filters]

    def longest_lag(self, feature: Array) -> int:
        """Return for how many periods any change in a standardised `feature` is followed."""
        path = self.cells.matrix @ feature
        firsts = np.flatnonzero(self.starts)
        over_time = np.var(feature - path[firsts][self.cell_units][self.cells.codes])
        if np.var(feature - path[self.cells.codes]) > _MOST_WITHIN_CELLS * over_time / 2:
            return 0
        ends = np.maximum.reduceat(self.cell_periods, firsts)[self.cell_units]
        lags = (ends - self.cell_periods)[np.abs(self._steps(path)) > _LEAST_STEP]
        return int(lags.max(initial=0) + 0.5)

    def locate(self, units: Array, times: Array) -> Places:
        """Find any rows' earlier cells."""
        unit = np.searchsorted(self.units, units).clip(max=len(self.units) - 1)
        return self._locate(unit, (times - self.origin) / self.step, self.units[unit] == units)

    @cached_property
    def training_places(self) -> Places:
        """Where the training rows lie."""
        cells = self.cells.codes
        return self._locate(
            self.cell_units[cells], self.cell_periods[cells], np.ones(len(cells), bool)
        )

    def _locate(self, unit: Indices, period: Array, known: Mask) -> Places:
        span = self.cell_periods.max() + 2
        wanted = span * unit[:, None] + (period[:, None] - _ONSETS[:3]).clip(-0.5, span - 1.5)
        last = np.searchsorted(span * self.cell_units + self.cell_periods, wanted, "right") - 1
        return Places(period, known, np.flatnonzero(self.starts)[unit], last)

    def ages(self, at: Places) -> Array:
        """Return the periods since each row's unit was first seen; for a new one, since any was."""
        return np.maximum(at.period - self.cell_periods[at.first] * at.known, 0)

    def filtered_changes(self, path: Array, at: Places, n_filters: int = N_FILTERS) -> Array:
        """Return each filter's response to the changes in a `path`, which has a value per cell.

        A value holds until the unit is next seen.
        """
        seen = (at.last >= at.first[:, None]) & at.known[:, None]
        out = np.empty((len(seen), len(_ONSETS)))
        out[:, :3] = (path[at.last] - path[at.first, None]) * seen
        out[:, 3:], cell = out[:, 2:3], at.last[:, 2]
        waited = np.maximum(at.period - 2 - self.cell_periods[cell], 0)
        steps, gaps = self._steps(path), np.diff(self.cell_periods, append=0).clip(0)
        for column, half_life in enumerate(self._half_lives(n_filters), start=2):
            # What has yet to arrive decays from cell to cell, which is a bidiagonal system.
            decay = 0.5 ** (gaps / half_life) * ~np.roll(self.starts, -1)
            pending = lapack.dtbtrs([np.ones(len(path)), -decay], steps, uplo="L", diag="U")[0]
            out[:, column] -= seen[:, 2] * pending[cell] * 0.5 ** (waited / half_life)
        return out[:, :n_filters]

    def _steps(self, path: Array) -> Array:
        return np.diff(path, prepend=0) * ~self.starts

    def _half_lives(self, n_filters: int) -> Array:
        """Return those of the gradual filters among the first `n_filters`, in periods."""
        slow = np.multiply(_SLOW_HALF_LIVES, self.cell_periods.max() + 1)
        return np.append(1.0, slow)[: max(n_filters - 2, 0)]
