"""Encoded rows, and the way back to the rows and the index of the input."""

from dataclasses import dataclass
from datetime import timezone
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from .._storage import stored
from .._typing import Array, Labels, Mask


@stored("index_level")
@dataclass(frozen=True)
class Level:
    """One level of an index as a plain array, because skops cannot store pandas objects."""

    name: Any
    values: Labels
    kind: str

    @classmethod
    def of(cls, index: pd.Index) -> Self:
        """Take a flat index apart."""
        if isinstance(index.dtype, pd.DatetimeTZDtype):
            # Only some kinds of time zone can be rebuilt from their names.
            named = isinstance(index.tz, ZoneInfo | timezone) or hasattr(index.tz, "zone")
            index = index if named else index.tz_convert("UTC")
        if isinstance(index.dtype, pd.PeriodDtype | pd.DatetimeTZDtype):
            return cls(index.name, index.astype("int64").to_numpy(), str(index.dtype))
        if index.inferred_type == "date":
            return cls(index.name, pd.to_datetime(index).to_numpy(), "date")
        return cls(index.name, index.to_numpy(), "")

    def restore(self) -> pd.Index:
        """Put the index together again."""
        index = pd.Index(self.values, name=self.name)
        if self.kind == "date":
            return pd.Index(index.date, name=self.name)
        if self.kind.startswith("period"):
            dtype = pd.api.types.pandas_dtype(self.kind)
            return pd.PeriodIndex.from_ordinals(self.values, freq=dtype.freq, name=self.name)
        return index.astype(self.kind) if self.kind else index


@stored("rows")
@dataclass(frozen=True)
class Rows:
    """Encoded rows, and where they stood in the input.

    Attributes
    ----------
    values : ndarray of shape (n_kept, n_columns)
    kept : ndarray of bool, of shape (n_input,)
    levels : tuple of Level
        The input's index; empty if it just counted rows.
    """

    values: Array
    kept: Mask
    levels: tuple[Level, ...]

    @classmethod
    def of(cls, values: Array, kept: Mask, index: pd.Index) -> Self:
        """Record the input's `index`."""
        if index.name is None and index.equals(pd.RangeIndex(len(index))):
            return cls(values, kept, ())
        return cls(
            values, kept, tuple(Level.of(index.get_level_values(i)) for i in range(index.nlevels))
        )

    @property
    def index(self) -> pd.Index:
        """The input's index."""
        levels = [level.restore() for level in self.levels] or [pd.RangeIndex(len(self.kept))]
        return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]

    def align(self, results: Array, axis: int = 0) -> Array:
        """Spread one result per kept row over the input's rows, with NaN for the others."""
        if self.kept.all():
            return results
        aligned = np.full((len(self.kept), *np.swapaxes(results, 0, axis).shape[1:]), np.nan)
        aligned[self.kept] = np.swapaxes(results, 0, axis)
        return np.swapaxes(aligned, 0, axis)
