"""Cubic B-splines at some rows. Only four neighbouring splines are not zero at any row."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from .._resources import chunks
from .._typing import Array, Indices, Sparse

WIDTH = 4
_PAIRS = tuple(combinations_with_replacement(range(WIDTH), 2))


@dataclass(frozen=True)
class Basis:
    """The matrix B, which stores exactly `WIDTH` neighbouring entries in each row."""

    matrix: Sparse

    @classmethod
    def of(cls, first: Indices, values: Array, size: int) -> "Basis":
        """Put each row of `values` into the columns from `first` on."""
        columns = first[:, None] + np.arange(WIDTH, dtype=first.dtype)
        starts = np.arange(0, values.size + 1, WIDTH, dtype=first.dtype)
        return cls(sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(first), size)))

    def gram(self, weights: Array) -> Array:
        """Return ``B' diag(weights) B``."""
        size = self.matrix.shape[1]
        n_places, bands = size - WIDTH + 1, np.zeros((WIDTH, size))
        for rows in chunks(len(weights), 8 * WIDTH):
            first, values = self._entries(rows)
            weighted = values * weights[rows]
            for i, j in _PAIRS:
                sums = np.bincount(first, weighted[i] * values[j], n_places)
                bands[j - i, i : i + n_places] += sums
        gram = np.diag(bands[0])
        for offset in range(1, WIDTH):
            np.fill_diagonal(gram[offset:], bands[offset, :-offset])
            np.fill_diagonal(gram[:, offset:], bands[offset, :-offset])
        return gram

    def quadratic_forms(self, middle: Array) -> Array:
        """Return the diagonal of ``B middle B'``, for a symmetric `middle`."""
        out = np.zeros(self.matrix.shape[0])
        for rows in chunks(len(out), 8 * WIDTH):
            first, values = self._entries(rows)
            for i, j in _PAIRS:
                band = middle.diagonal(j - i)[i:] * (1 if i == j else 2)
                out[rows] += band[first] * values[i] * values[j]
        return out

    def _entries(self, rows: slice) -> tuple[Indices, Array]:
        """Return these rows' first columns, and their entries with shape (WIDTH, n_rows)."""
        first = self.matrix.indices[::WIDTH][rows].astype(np.intp)
        return first, self.matrix.data.reshape(-1, WIDTH)[rows].T.copy()
