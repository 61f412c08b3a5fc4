"""Linear functionals of f: values, differences and slopes, and weighted averages of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._resources import chunks
from .._typing import Array, Indices, Sparse
from ..kernels._nodes import Node, filled
from .linalg import equal_sized


@dataclass(frozen=True)
class Functional:
    """One linear functional per row: f there, a slope of f, or a difference of two values.

    Attributes
    ----------
    points : tuple of ndarray of shape (n, n_columns)
        Where f is evaluated. With two arrays, the functional is the first minus the second.
    basis : ndarray of shape (n, n_basis)
        The functional applied to the mean's basis functions.
    moved : tuple of int or None
        The columns in which two `points` differ, or the one column of a slope. None for values.
    """

    points: tuple[Array, ...]
    basis: Array
    moved: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self.basis)

    def __getitem__(self, rows: slice | Indices) -> Self:
        return replace(self, points=tuple(p[rows] for p in self.points), basis=self.basis[rows])

    def sees(self, node: Node) -> bool:
        """Return False where the functional is sure to be zero on this part of f."""
        return self.moved is None or not set(self.moved).isdisjoint(node.columns)

    def cross(self, node: Node, params: Array, b: Array) -> Array:
        """Return the prior covariance with f at the rows `b`."""
        a = self.points[0]
        if not self.sees(node):
            return filled(0.0, a, b)
        if len(self.points) == 2:
            return node.gram(params, a, b).value - node.gram(params, self.points[1], b).value
        if self.moved is None:
            return node.gram(params, a, b).value
        return filled(node.jet(params, a, b, self.moved[0], both=False).left, a, b)

    def covariance(self, node: Node, params: Array, other: Self) -> Array:
        """Return the prior covariance with the same functional at `other` rows."""
        a, b = self.points[0], other.points[0]
        if len(self.points) == 2:
            return self.cross(node, params, b) - self.cross(node, params, other.points[1])
        if self.moved is None:
            return self.cross(node, params, b)
        return filled(node.jet(params, a, b, self.moved[0], both=True).both, a, b)

    def variances(self, node: Node, params: Array) -> Array:
        """Return each row's prior variance."""
        alone = self[np.arange(len(self))[:, None]]
        return alone.covariance(node, params, alone)[:, 0, 0]


@dataclass(frozen=True)
class Groups:
    """Weighted sums of rows: row i adds to the sum ``codes[i]`` with ``weights[i]``."""

    codes: Indices
    weights: Array
    n_groups: int

    @classmethod
    def averaging(cls, codes: Indices, weights: Array | None = None) -> Self:
        """Return the (weighted) mean of each group."""
        weights = np.ones(len(codes)) if weights is None else weights
        totals = np.bincount(codes, weights)
        return cls(codes, weights / totals[codes], len(totals))

    @property
    def matrix(self) -> Sparse:
        """The sums as a matrix of shape (n_groups, n_rows)."""
        n = len(self.codes)
        return sparse.csc_array((self.weights, self.codes, np.arange(n + 1)), (self.n_groups, n))

    def thinned(self, most: int, key: Array) -> tuple[Indices, Self]:
        """Return up to `most` rows per group, spread evenly along `key`, and their averages."""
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

    def prior_variances(self, functional: Functional, node: Node, params: Array) -> Array:
        """Return the prior variance of each sum, at a cost quadratic in the groups' sizes."""
        out = np.zeros(self.n_groups)
        for batch in equal_sized(self.codes) if functional.sees(node) else ():
            size = batch.shape[1]
            for rows in (batch[some] for some in chunks(len(batch), size**2)):
                whole = functional[rows if len(rows) > 1 else rows[0]]
                for part in (rows[:, some] for some in chunks(size, rows.size)):
                    prior = functional[part if len(rows) > 1 else part[0]]
                    sums = prior.covariance(node, params, whole) @ self.weights[rows][..., None]
                    out[self.codes[rows[:, 0]]] += (self.weights[part] * sums[..., 0]).sum(axis=1)
        return out
