"""Linear functionals of f: values, differences and slopes, and weighted averages of them."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
from scipy import sparse

from .._resources import chunks
from .._typing import Array, Indices, Sparse
from ..kernels._nodes import Product, Sum, filled, sum_of
from .linalg import equal_sized


@dataclass(frozen=True)
class Functional:
    """One linear functional per row: a weighted sum of values of f, or a slope of f.

    Attributes
    ----------
    points : tuple of ndarray of shape (n, n_columns)
        Where f is evaluated.
    basis : ndarray of shape (n, n_basis)
        The functional applied to the mean's basis functions.
    signs : ndarray of shape (n, n_points) or None
        What multiplies f at each of the `points`. None for one point, taken once.
    moved : tuple of int or None
        The functional is zero on any term that reads none of these columns. For a slope, which
        has no `signs`, this is its one column.
    terms : tuple of Product or None
        If given, f stands for these terms of the kernel alone.
    """

    points: tuple[Array, ...]
    basis: Array
    signs: Array | None = None
    moved: tuple[int, ...] | None = None
    terms: tuple[Product, ...] | None = None

    def __len__(self) -> int:
        return len(self.basis)

    def __getitem__(self, rows: slice | Indices) -> Self:
        points, signs = tuple(p[rows] for p in self.points), self.signs
        return replace(
            self,
            points=points,
            basis=self.basis[rows],
            signs=signs if signs is None else signs[rows],
        )

    def seen(self, node: Sum) -> Sum:
        """Return the terms of `node` on which the functional may not be zero."""
        moving = (t for t in node.terms if self.moved is None or set(self.moved) & set(t.columns))
        return sum_of(*(t for t in moving if self.terms is None or any(t is u for u in self.terms)))

    def cross(self, node: Sum, params: Array, b: Array) -> Array:
        """Return the prior covariance with f at the rows `b`."""
        a, node = self.points[0], self.seen(node)
        if self.signs is not None and node.terms:
            return self._signed([node.gram(params, point, b).value for point in self.points], -1)
        if self.moved is None or not node.terms:
            return node.gram(params, a, b).value
        return filled(node.jet(params, a, b, self.moved[0], both=False).left, a, b)

    def covariance(self, node: Sum, params: Array, other: Self) -> Array:
        """Return the prior covariance with the same functional at `other` rows."""
        a, b = self.points[0], other.points[0]
        if self.signs is not None:
            return other._signed([self.cross(node, params, point) for point in other.points], -2)
        if self.moved is None:
            return self.cross(node, params, b)
        return filled(self.seen(node).jet(params, a, b, self.moved[0], both=True).both, a, b)

    def _signed(self, matrices: list[Array], new_axis: int) -> Array:
        signs = np.moveaxis(np.asarray(self.signs), -1, 0)
        pairs = zip(signs, matrices, strict=True)
        return reduce(np.add, (np.expand_dims(sign, new_axis) * matrix for sign, matrix in pairs))

    def variances(self, node: Sum, params: Array) -> Array:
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

    def prior_variances(self, functional: Functional, node: Sum, params: Array) -> Array:
        """Return the prior variance of each sum, at a cost quadratic in the groups' sizes."""
        out = np.zeros(self.n_groups)
        for batch in equal_sized(self.codes) if functional.seen(node).terms else ():
            size = batch.shape[1]
            for rows in (batch[some] for some in chunks(len(batch), size**2)):
                whole = functional[rows if len(rows) > 1 else rows[0]]
                for part in (rows[:, some] for some in chunks(size, rows.size)):
                    prior = functional[part if len(rows) > 1 else part[0]]
                    sums = prior.covariance(node, params, whole) @ self.weights[rows][..., None]
                    out[self.codes[rows[:, 0]]] += (self.weights[part] * sums[..., 0]).sum(axis=1)
        return out
