"""Who is treated when, on a grid of units by periods."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from .._data import Column, Design, LabelColumn, listing
from .._resources import require_memory
from .._typing import Array, Indices, Mask

# Grids that are alive at once during a fit, for the outcome and for each covariate.
_GRIDS = 8
# Every unit's path is one vector, whose covariance costs the cube of its length.
_MOST_PERIODS = 1500
_OFF = {"no", "false", "off", "control", "untreated", "before", "pre", "none"}
_ON = {"yes", "true", "on", "treated", "treatment", "after", "post"}


@dataclass(frozen=True)
class Timing:
    """Each row's cell, and each cell's status.

    Attributes
    ----------
    units, periods : ndarray of shape (n_rows,)
    times : ndarray of shape (n_periods,)
    step : float
        The usual time from one period to the next.
    observed, treated : ndarray of bool, of shape (n_units, n_periods)
    untreated : ndarray of bool, of shape (n_units, n_periods)
        The observed cells that no treatment can have touched, by anticipation or by carry-over.
    onsets : ndarray of shape (n_units, n_periods)
        The period in which the latest spell of treatment began, or else the first will. It is -1
        for a unit that is never treated.
    """

    units: Indices
    periods: Indices
    times: Array
    step: float
    observed: Mask
    treated: Mask
    untreated: Mask
    onsets: Indices

    @classmethod
    def of(cls, design: Design, anticipation: int, carry_over: int | None) -> Self:
        """Read the units, the periods and the treatment."""
        n_rows, units, when = len(design.y), design.codes("unit"), design.role("time")
        periods, times = pd.factorize(np.zeros(n_rows) if when is None else when, sort=True)
        if units is not None and len(times) > _MOST_PERIODS:
            raise ValueError(
                f"The data has {len(times):,} distinct times, and the limit is {_MOST_PERIODS:,}. "
                "Aggregate to periods that the units share, such as weeks or months."
            )
        units = np.zeros(n_rows, int) if units is None else units
        shape = units.max() + 1, len(times)
        require_memory(
            _GRIDS * shape[0] * shape[1] * (1 + len(design.schema.covariate_features)),
            f"A grid of {shape[0]:,} units by {shape[1]:,} periods",
            "Aggregate to fewer periods",
        )
        other, treated = statuses = np.zeros((2, *shape), bool)
        statuses.put((read_treatment(design) * shape[0] + units) * shape[1] + periods, True)
        if (treated & other).any():
            raise ValueError(
                f"In {np.sum(treated & other):,} periods of some unit, only part of the rows are "
                "treated. The unit must be the level at which treatment is assigned."
            )
        step = float(np.quantile(np.diff(times), 0.5, method="lower")) if shape[1] > 1 else 1.0
        timing = cls(units, periods, times, step, treated | other, treated, other, periods)
        return timing.with_treatment(treated, anticipation, carry_over)

    def with_treatment(self, treated: Mask, anticipation: int, carry_over: int | None) -> Self:
        """Return the timing of these `treated` cells."""
        last_on, last_off = _latest(treated), _latest(self.observed & ~treated)
        is_onset = treated.copy()
        is_onset[:, 1:] &= last_on[:, :-1] <= last_off[:, :-1]
        first = np.where(treated.any(axis=1), treated.argmax(axis=1), -1)[:, None]
        touched = last_on >= 0
        clock = self.times / self.step
        if carry_over is not None:
            touched &= clock - clock[last_on] < carry_over + 0.5
        if anticipation:
            from_end = _latest(treated[:, ::-1])[:, ::-1]
            touched |= (from_end >= 0) & (clock[-1 - from_end] - clock < anticipation + 0.5)
        onsets = np.maximum(_latest(is_onset), first)
        return replace(self, treated=treated, untreated=self.observed & ~touched, onsets=onsets)

    @property
    def event_times(self) -> Indices:
        """Each cell's periods since its onset, counted in real time."""
        return np.rint((self.times - self.times[self.onsets]) / self.step).astype(int)

    @property
    def before_treatment(self) -> Mask:
        """The observed cells before each treated unit's first onset."""
        return self.observed & (np.arange(len(self.times)) < self.onsets)

    def at_rows(self, grid: np.ndarray) -> np.ndarray:
        """Return each row's entry of a `grid`."""
        return grid.take(self.units * len(self.times) + self.periods)


def read_treatment(design: Design) -> Mask:
    """Flag the treated rows."""
    values = design.role("treatment")
    if values is None:
        return np.zeros(len(design.y), bool)
    column = design.schema.columns[design.schema.roles["treatment"]]
    if not isinstance(column, LabelColumn) and np.all((values == 0) | (values == 1)):
        return values == 1
    labels = column.decode(levels := np.unique(values))
    if len(levels) > 2 or not (isinstance(column, LabelColumn) or set(levels) <= {1, 2}):
        time = design.schema.role_name("time")
        raise ValueError(
            f"The treatment {column.name!r} must say whether each row is treated, but it holds "
            f"{listing(labels)}. If those are dates of adoption, use X[{column.name!r}] <= "
            f"X[{time!r}], and make that False for units that never adopt."
        )
    return values == levels[_treated_level(design, values == levels[-1], labels, column)]


def _treated_level(design: Design, is_last: Mask, labels: np.ndarray, column: Column) -> int:
    """Tell two labels apart by their meaning, the direction of switches, or a declared order."""
    words = [str(label).strip().casefold() for label in labels]
    votes = [(word in _ON) - (word in _OFF) for word in words]
    if len(votes) == 2 and votes[0] != votes[1]:
        return int(votes[1] > votes[0])
    units = design.codes("unit")
    units = np.zeros(len(is_last), int) if units is None else units
    order = np.lexsort((design.rows.values[:, design.schema.roles["time"]], units))
    switches = np.diff(is_last[order].astype(int))[np.diff(units[order]) == 0]
    if (switches > 0).any() == (switches < 0).any():
        if (declared := getattr(column, "order", None)) is not None:
            return int(declared[-1])
        raise ValueError(
            f"It is not clear which of {listing(labels)} in {column.name!r} means treated. Pass "
            "a column of True and False."
        )
    return int((switches > 0).any())


def _latest(flags: Mask) -> Indices:
    """Return each cell's latest flagged period, up to its own; or -1."""
    return (
        np.maximum.accumulate(flags * np.arange(1, flags.shape[1] + 1, dtype=np.int32), axis=1) - 1
    )
