"""Which directions in a set of columns the data say nothing about."""

from dataclasses import dataclass

import numpy as np

from .._storage import stored
from .._typing import Array, Indices

# Of a unit variance. Well above the rounding in float32 data, and far below any real variation.
_NO_VARIANCE = 1e-11
# A smaller cosine between a move and a direction without variance is rounding error.
_ORTHOGONAL = 1e-4
# A column whose spread is below this share of its mean varies by rounding alone.
_ROUNDING = 1e-13


@stored("span")
@dataclass(frozen=True)
class Span:
    """The principal axes of some columns, after scaling them.

    Attributes
    ----------
    centre, scale : ndarray of shape (n_columns,)
    axes : ndarray of shape (n_columns, rank)
    variances : ndarray of shape (rank,)
    null : ndarray of shape (n_columns, n_columns - rank)
        The directions in which the columns do not vary.
    """

    centre: Array
    scale: Array
    axes: Array
    variances: Array
    null: Array

    @classmethod
    def of(cls, columns: Array, scale: Array | None = None, least: float = _NO_VARIANCE) -> "Span":
        """Analyse `columns`, by default in units of their own standard deviations.

        A direction with less than the `least` variance counts as having none.
        """
        centre = columns.mean(axis=0)
        if scale is None:
            scale = columns.std(axis=0)
            constant = scale <= _ROUNDING * np.abs(centre)
            scale = np.where(constant, np.maximum(np.abs(centre), 1.0), scale)
        scaled = (columns - centre) / scale
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        varies = variances > least
        return cls(centre, scale, axes[:, varies], variances[varies], axes[:, ~varies])

    @property
    def whitener(self) -> Array:
        """The map from centred columns to uncorrelated ones of variance one."""
        return self.axes / np.sqrt(self.variances) / self.scale[:, None]

    def confounders(self, direction: Array) -> Indices:
        """Return the columns whose exact relation hides a move along `direction`, if any."""
        scaled = direction / self.scale
        hidden = self.null @ (scaled @ self.null)
        return np.flatnonzero(np.abs(hidden) > _ORTHOGONAL * np.linalg.norm(scaled))
