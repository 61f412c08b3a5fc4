"""Estimates with their uncertainty, and the columns of every result table."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from .._arrays.influence import Influence
from .._typing import Array


class Estimates(NamedTuple):
    """Point estimates, their variances, and the degrees of freedom of Student's t."""

    mean: Array
    variance: Array
    df: Array | float = np.inf

    @classmethod
    def robust(
        cls,
        mean: Array,
        posterior: Array,
        influence: Influence,
        least: Array | float = 0.0,
        squared_bias: Array | float = 0.0,
    ) -> "Estimates":
        """Replace the sampling part of the `posterior` variance by the sandwich.

        The other part is what the data leave open about the function's shape, and it stays. So
        does whatever lifts the total to `least`, and any `squared_bias` comes on top. None of
        these is as noisy as the sandwich, so they add degrees of freedom, up to one fewer than
        there are clusters.
        """
        observed, modelled, df, n_clusters = influence
        variance = (
            np.maximum(observed + np.maximum(posterior - modelled, 0.0), least) + squared_bias
        )
        share = np.divide(observed, variance, out=np.ones_like(variance), where=variance > 0)
        return cls(mean, variance, np.minimum(df / np.maximum(share, 1e-6) ** 2, n_clusters - 1))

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


def check_level(level: float) -> None:
    """Refuse a confidence level that is not a probability."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, but is {level!r}.")
