"""Weighted sums over groups of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._resources import chunks
from .._typing import Array, Indices, Sparse


@dataclass(frozen=True)
class Groups:
    """Row i adds to the sum ``codes[i]`` with ``weights[i]``."""

    codes: Indices
    weights: Array
    n_groups: int

    @classmethod
    def averaging(cls, codes: Indices, weights: Array | None = None) -> Self:
        """Return the (weighted) mean of each group."""
        weights = np.ones(len(codes)) if weights is None else weights
        totals = np.bincount(codes, weights)
        return cls(codes, weights / totals[codes], len(totals))

    @classmethod
    def each(cls, n_rows: int) -> Self:
        """Return one group per row."""
        return cls(np.arange(n_rows), np.ones(n_rows), n_rows)

    @property
    def matrix(self) -> Sparse:
        """The sums as a matrix of shape (n_groups, n_rows)."""
        n = len(self.codes)
        return sparse.csc_array((self.weights, self.codes, np.arange(n + 1)), (self.n_groups, n))

    def repeated(self, times: int) -> Self:
        """Return the same sums for each of several copies of the rows."""
        codes = (self.codes + self.n_groups * np.arange(times)[:, None]).ravel()
        return type(self)(codes, np.tile(self.weights, times), times * self.n_groups)

    def split(self, keys: Array | Indices) -> tuple[Self, Indices]:
        """Split each group by the rows' `keys`; also return the group that each part came from."""
        ranks = np.unique(keys, return_inverse=True)[1]
        cells, codes = np.unique(ranks * self.n_groups + self.codes, return_inverse=True)
        return replace(self, codes=codes, n_groups=len(cells)), cells % self.n_groups

    def thinned(self, most: int, key: Array) -> tuple[Indices, Self]:
        """Return up to `most` rows per average, spread evenly along `key`, and their averages."""
        order = np.lexsort((key, self.codes))
        codes = self.codes[order]
        position = np.cumsum(self.weights[order]) - self.weights[order] / 2 - codes
        sizes = np.bincount(codes)
        rank = np.arange(len(codes)) - (np.cumsum(sizes) - sizes)[codes]
        stratum = codes * most + np.where(sizes[codes] > most, (position * most).astype(int), rank)
        starts = np.flatnonzero(np.diff(stratum, prepend=-1))
        middles = (starts + np.append(starts[1:], len(codes))) // 2
        weights = np.add.reduceat(self.weights[order], starts)
        return order[middles], replace(self, codes=codes[middles], weights=weights)


def equal_sized(codes: Indices) -> Iterator[Indices]:
    """Yield the rows of all groups of one size, as an array (groups, size), for each size."""
    sizes = np.bincount(codes)[codes]
    order = np.lexsort((codes, sizes))
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        if len(rows):
            yield rows.reshape(-1, sizes[rows[0]])


def distinct_rows(rows: np.ndarray) -> tuple[Indices, Indices]:
    """Return where each distinct row first stands, and each row's place among those."""
    rows = rows if rows.shape[1] else np.zeros((len(rows), 1))
    # Comparing rows as bytes is far faster than ``axis=0``. Adding zero turns -0 into 0.
    whole = np.ascontiguousarray(rows + 0).view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


def sum_rows(sums: Sparse, make_rows: Callable[[slice], Array], width: int) -> Array:
    """Return ``sums @ M``, for a matrix M of this `width` that is made a few rows at a time."""
    out, sums = np.zeros((sums.shape[0], width)), sums.tocsc()
    for rows in chunks(sums.shape[1], width):
        starts = sums.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        touched, places = np.unique(sums.indices[entries], return_inverse=True)
        shape = len(touched), len(starts) - 1
        part = sparse.csc_array((sums.data[entries], places, starts - starts[0]), shape)
        out[touched] += part @ make_rows(rows)
    return out


def run_starts(values: np.ndarray) -> Indices:
    """Return where each run of equal `values` starts."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
