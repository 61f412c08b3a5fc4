"""Linear functionals of f: values, differences and slopes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from .._arrays.groups import Groups, equal_sized, sum_rows
from .._resources import chunks
from .._typing import Array, Indices
from ..kernels._nodes import Product, Sum, filled, sum_of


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

    def only(self, node: Sum) -> Self:
        """Return this functional of the terms of `node` alone."""
        return replace(self, terms=self.seen(node).terms)

    def apply(self, function: Callable[[Array], Array]) -> Array:
        """Return this signed sum of values, with each column of `function` in the place of f."""
        return self._signed([function(point) for point in self.points], -1)

    def cross(self, node: Sum, params: Array, b: Array) -> Array:
        """Return the prior covariance with f at the rows `b`."""
        a, node = self.points[0], self.seen(node)
        if self.signs is not None and node.terms:
            return self.apply(lambda point: node.gram(params, point, b).value)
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

    def sum_variances(self, node: Sum, params: Array, groups: Groups) -> Array:
        """Return the prior variance of each group's sum, at a cost quadratic in their sizes."""
        out = np.zeros(groups.n_groups)
        for batch in equal_sized(groups.codes) if self.seen(node).terms else ():
            size = batch.shape[1]
            for members in (batch[some] for some in chunks(len(batch), size**2)):
                # A group on its own takes the kernels' faster path, without a batch axis.
                rows = members if len(members) > 1 else members[0]
                for band in chunks(size, rows.size):
                    near, onward = rows[..., band], rows[..., band.start :]
                    weights = groups.weights[onward]
                    weights[..., near.shape[-1] :] *= 2  # For the mirror image below the diagonal.
                    prior = self[near].covariance(node, params, self[onward])
                    sums = groups.weights[near][..., None, :] @ prior @ weights[..., None]
                    out[groups.codes[members[:, 0]]] += sums.ravel()
        return out

    def sum_covariance(self, node: Sum, params: Array, groups: Groups) -> Array:
        """Return the prior covariance of the groups' sums, from a few rows at a time."""
        sums = groups.matrix
        return (
            sums
            @ sum_rows(sums, lambda rows: self[rows].covariance(node, params, self), len(self)).T
        )
