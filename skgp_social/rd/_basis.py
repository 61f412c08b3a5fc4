"""Cubic B-splines at some rows. Only four neighbouring splines are not zero at any row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._arrays.groups import run_starts
from .._typing import Array, Indices, Sparse

WIDTH = 4


@dataclass(frozen=True)
class Basis:
    """The matrix B, which stores exactly `WIDTH` neighbouring entries in each row."""

    matrix: Sparse

    @classmethod
    def of(cls, columns: Indices, values: Array, size: int) -> "Basis":
        """Put each row of `values` into its `columns`."""
        starts = np.arange(0, values.size + 1, WIDTH, dtype=columns.dtype)
        return cls(sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), size)))

    def gram(self, weights: Array) -> Array:
        """Return ``B' diag(weights) B``."""
        gram = np.zeros((self.matrix.shape[1],) * 2)
        for rows, columns, block in self._blocks:
            gram[columns, columns] += np.dot(block * weights[rows], block.T)
        return gram

    def quadratic_forms(self, middle: Array) -> Array:
        """Return the diagonal of ``B middle B'``."""
        out = np.empty(self.matrix.shape[0])
        for rows, columns, block in self._blocks:
            np.einsum("ij,ij->j", np.dot(middle[columns, columns], block), block, out=out[rows])
        return out

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice, Array]]:
        """Each run of rows with the same columns, and its transposed entries.

        There are few if the rows are sorted, as those of a study are.
        """
        first, values = self.matrix.indices[::WIDTH], self.matrix.data.reshape(-1, WIDTH)
        starts = run_starts(first)
        runs = zip(pairwise([*starts.tolist(), len(first)]), first[starts].tolist(), strict=True)
        return [(slice(*r), slice(c, c + WIDTH), values[slice(*r)].T.copy()) for r, c in runs]
