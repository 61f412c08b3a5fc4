"""Weighted sums of the stack's predictions, with their joint uncertainty."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .._arrays.linalg import row_norms
from .._effects import Estimates
from .._effects.estimates import check_level
from .._typing import Array, Sparse
from ._encoding import Encoding
from ._link import inverse_link, link, link_slope
from ._stack import Stack


@dataclass(frozen=True)
class AreaLoadings:
    """The matrix ``own - shares @ known``, which would be dense under a national target."""

    own: Sparse
    shares: Sparse
    known: Sparse

    @classmethod
    def of(cls, own: Sparse) -> Self:
        """Return loadings that no target has changed."""
        return cls(own, sparse.csr_array((own.shape[0], 0)), sparse.csr_array((0, own.shape[1])))

    def combine(self, matrix: Sparse) -> "AreaLoadings":
        """Return linear combinations of the rows."""
        return AreaLoadings(matrix @ self.own, matrix @ self.shares, self.known)

    def variances(self) -> Array:
        """Return the sum of squares of each row."""
        overlap = self.shares @ (self.known @ self.known.T) - 2 * (self.own @ self.known.T)
        return np.maximum(row_norms(self.own) + (self.shares * overlap).sum(axis=1), 0.0)

    def sample(self, n_samples: int, rng: np.random.RandomState) -> Array:
        """Return the matrix times standard normals."""
        draws = rng.standard_normal((self.own.shape[1], n_samples))
        return self.own @ draws - self.shares @ (self.known @ draws)


@dataclass(frozen=True)
class Totals:
    """Sums on the standardised scale, as linear functions of independent standard normals.

    The spread is the deep multilevel model's posterior, and the centre is the stack's. `gap` is
    the distance between the two centres: adding its square to the variance gives the stack's
    posterior mean squared error, so that a poor choice of learners widens the intervals.
    """

    mean: Array
    on_terms: Array
    on_areas: AreaLoadings
    gap: Array

    @classmethod
    def of(cls, stack: Stack, values: Array, predictions: Array, sums: Sparse) -> Self:
        """Return `sums` of the stack's `predictions` at the rows `values`."""
        mean = sums @ predictions
        centre, on_terms, on_areas = stack.uncertainty.linearise(values, sums)
        return cls(mean, on_terms, AreaLoadings.of(on_areas), mean - centre)

    def combine(self, matrix: Sparse) -> "Totals":
        """Return linear combinations of these sums."""
        on_areas = self.on_areas.combine(matrix)
        return Totals(matrix @ self.mean, matrix @ self.on_terms, on_areas, matrix @ self.gap)

    def estimates(self, encoding: Encoding) -> Estimates:
        """Return differences of means in the outcome's units."""
        variance = row_norms(self.on_terms) + self.on_areas.variances() + self.gap**2
        return Estimates(encoding.scale * self.mean, encoding.scale**2 * variance)

    def columns(self, encoding: Encoding, level: float) -> dict[str, Array]:
        """Return the columns of a table of means. A proportion's interval stays in (0, 1)."""
        check_level(level)
        error = np.sqrt(self.estimates(encoding).variance)
        margin = ndtri((1 + level) / 2) * error / encoding.scale
        low, high = self._moved(np.array([-margin, margin]), encoding)
        estimate = encoding.restore(self.mean)
        return {"estimate": estimate, "std_error": error, "conf_low": low, "conf_high": high}

    def sample(self, encoding: Encoding, n_samples: int, rng: np.random.RandomState) -> Array:
        """Return joint draws of the means, with shape (n_samples, n_sums)."""
        root = np.column_stack([self.on_terms, self.gap])
        errors = root @ rng.standard_normal((root.shape[1], n_samples))
        errors += self.on_areas.sample(n_samples, rng)
        return self._moved(np.transpose(errors), encoding)

    def _moved(self, errors: Array, encoding: Encoding) -> Array:
        binary = encoding.binary
        linear = link(self.mean, binary) + errors / link_slope(self.mean, binary)
        return encoding.restore(inverse_link(linear, binary))
