"""Cross-validation for panels."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state, check_scalar

from ._data import Role, build_design
from ._data.tables import as_table, locate
from ._typing import Indices, Key, TableLike


class LastPeriodsSplit(BaseCrossValidator):
    """Hold out the last periods of some or all units, to test forecasts.

    Parameters
    ----------
    unit, time : str or int
        As in `PanelGPRegressor`. For a single series, `unit` may be None.
    n_periods : int, default=1
        How many of the panel's last periods are held out.
    n_units : int, optional
        How many units each split holds out, drawn at random among those with rows both in and
        before those periods. By default all of them, and further splits step back in time.
    n_splits : int, default=1
    random_state : int, RandomState or None, default=None

    See Also
    --------
    sklearn.model_selection.TimeSeriesSplit : Splits one series by the order of its rows.

    References
    ----------
    Prati, Chen, Montgomery and Garnett (2023), A Gaussian Process Framework for Structured,
    Flexible, and Interpretable Machine-Learning Models.

    Examples
    --------
    >>> from skgp_social.datasets import make_panel
    >>> X, y = make_panel(random_state=0)
    >>> train, test = next(LastPeriodsSplit("unit", "time", n_periods=5, n_units=30).split(X))
    >>> len(train), len(test)
    (850, 150)
    """

    def __init__(
        self,
        unit: Key | None,
        time: Key,
        *,
        n_periods: int = 1,
        n_units: int | None = None,
        n_splits: int = 1,
        random_state: Any = None,
    ) -> None:
        self.unit = unit
        self.time = time
        self.n_periods = n_periods
        self.n_units = n_units
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return `n_splits`."""
        return self.n_splits

    def split(
        self, X: TableLike, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Indices, Indices]]:
        """Yield the positions of the training rows and of the held-out rows."""
        for name in ("n_periods", "n_splits"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        rows, units, periods = self._ids(X)
        rng = check_random_state(self.random_state)
        for split in range(self.n_splits):
            end = periods.max() + 1 - (split * self.n_periods if self.n_units is None else 0)
            early, late = periods < end - self.n_periods, periods >= end
            if not early.any():
                raise ValueError(f"The {periods.max() + 1} periods leave none to train on.")
            test = ~early & ~late
            if self.n_units is not None:
                eligible = np.intersect1d(units[early], units[test])
                check_scalar(self.n_units, "n_units", Integral, min_val=1, max_val=len(eligible))
                test &= np.isin(units, rng.choice(eligible, self.n_units, replace=False))
            yield rows[~test & ~late], rows[test]

    def _ids(self, X: TableLike) -> tuple[Indices, Indices, Indices]:
        """Return the rows that have both ids, with the ranks of their units and periods."""
        table = as_table(X, [self.unit, self.time])
        keys = {"unit": self.unit, "time": self.time}
        ids = pd.DataFrame(
            {
                role: 0 if key is None else table.iloc[:, locate(key, list(table), role)].array
                for role, key in keys.items()
            }
        )
        roles = {"unit": Role("unit", "id"), "time": Role("time", "time")}
        design = build_design(ids, np.zeros(len(ids)), None, roles, "drop")
        units, periods = (np.unique(v, return_inverse=True)[1] for v in design.rows.values.T)
        return np.flatnonzero(design.rows.kept), units, periods
