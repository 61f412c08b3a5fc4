"""Estimates one by one, and the columns of every result table."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from .._typing import Array


class Estimates(NamedTuple):
    """Point estimates, their variances, and the degrees of freedom of Student's t."""

    mean: Array
    variance: Array
    df: Array | float = np.inf

    def scaled(self, factor: float) -> "Estimates":
        """Return these estimates in other units."""
        return Estimates(factor * self.mean, factor**2 * self.variance, self.df)

    def columns(self, level: float) -> dict[str, Array]:
        """Return the numeric columns of a result table."""
        check_level(level)
        error = np.sqrt(self.variance)
        statistic = np.divide(self.mean, error, out=np.full_like(error, np.nan), where=error > 0)
        margin = stdtrit(self.df, (1 + level) / 2) * error
        return {
            "estimate": self.mean,
            "std_error": error,
            "statistic": statistic,
            "p_value": 2 * stdtr(self.df, -np.abs(statistic)),
            "conf_low": self.mean - margin,
            "conf_high": self.mean + margin,
        }

    def row(self, level: float) -> dict[str, float]:
        """Return the `columns` of the first estimate."""
        return {name: float(values[0]) for name, values in self.columns(level).items()}


def check_level(level: float) -> None:
    """Refuse a confidence level that is not a probability."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, but is {level!r}.")
