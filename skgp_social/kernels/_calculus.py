"""Covariance matrices that carry their derivatives, and the rules that combine them.

A `Gram` carries derivatives in the hyperparameters, for the search. A `Jet` carries
derivatives in the inputs, for slopes. Matrices have shape (..., n, m): any leading axes are
a batch of independent blocks.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._arrays.groups import Groups
from .._typing import Array, Indices


@dataclass(frozen=True)
class Tangent:
    """The derivative of a covariance in the logarithm of the hyperparameter at `slot`."""

    slot: Any
    matrix: Any

    def add_traces(self, weights: Array, out: Array) -> None:
        """Add ``sum(weights * dK)`` to this hyperparameter's entry of `out`."""
        out[self.slot] += np.vdot(weights, self.matrix)

    def add_products(self, vector: Array, out: Array) -> None:
        """Add ``dK @ vector`` to this hyperparameter's column of `out`."""
        out[..., self.slot] += (self.matrix @ vector[..., None])[..., 0]

    def transpose(self) -> Self:
        """Return the tangent of the transposed covariance."""
        return replace(self, matrix=self.matrix.mT)

    def times(self, factor: Any) -> "Tangent":
        """Multiply each entry by that of a `factor`."""
        return replace(self, matrix=self.matrix * factor)


@dataclass(frozen=True)
class GatheredTangent(Tangent):
    """The derivative ``matrix[rows][:, columns]``, for an input with few distinct values."""

    rows: Indices
    columns: Indices

    def add_traces(self, weights: Array, out: Array) -> None:
        """Add ``sum(weights * dK)`` to this hyperparameter's entry of `out`."""
        sums = Groups(self.rows, np.ones(len(self.rows)), len(self.matrix)).matrix
        out[self.slot] += np.vdot(sums @ weights, self.matrix[:, self.columns])

    def add_products(self, vector: Array, out: Array) -> None:
        """Add ``dK @ vector`` to this hyperparameter's column of `out`."""
        out[:, self.slot] += (self.matrix @ np.bincount(self.columns, vector))[self.rows]

    def transpose(self) -> Self:
        """Return the tangent of the transposed covariance."""
        return replace(self, matrix=self.matrix.T, rows=self.columns, columns=self.rows)

    def times(self, factor: Any) -> Tangent:
        """Multiply each entry by that of a `factor`."""
        return Tangent(self.slot, self.matrix[:, self.columns][self.rows] * factor)


@dataclass(frozen=True)
class LengthScaleTangents(Tangent):
    """The derivatives ``matrix * (left[:, d] - right[:, d])**2``, one per input d.

    `slot` has an entry for each input, and inputs may share one. Expanding the square turns all
    of them into one matrix product, so that no array of shape (n, m, inputs) is ever built.
    """

    left: Array
    right: Array

    def _row_sums(self, matrix: Array, vector: Array | float) -> Array:
        width = self.left.shape[-1]
        powers = np.concatenate([np.ones_like(self.right[..., :1]), self.right, self.right**2], -1)
        total, first, second = np.split(matrix @ (powers * vector), [1, 1 + width], axis=-1)
        return self.left * (self.left * total - 2 * first) + second

    def add_traces(self, weights: Array, out: Array) -> None:
        """Add ``sum(weights * dK)`` to each length scale's entry of `out`."""
        sums = self._row_sums(weights * self.matrix, 1.0)
        np.add.at(out, list(self.slot), sums.reshape(-1, sums.shape[-1]).sum(axis=0))

    def add_products(self, vector: Array, out: Array) -> None:
        """Add ``dK @ vector`` to each length scale's column of `out`."""
        to_slots = np.eye(out.shape[-1])[list(self.slot)]
        out += self._row_sums(self.matrix, vector[..., None]) @ to_slots

    def transpose(self) -> Self:
        """Return the tangents of the transposed covariance."""
        return replace(self, matrix=self.matrix.mT, left=self.right, right=self.left)


class Gram(NamedTuple):
    """A covariance matrix (or a scalar that stands for one) and its tangents."""

    value: Any
    tangents: tuple[Tangent, ...] = ()

    def plus(self, other: "Gram") -> "Gram":
        """Apply the sum rule."""
        value = self.value + other.value
        tangents = tuple(
            t if np.shape(own.value) == np.shape(value) else t.times(np.ones_like(value))
            for own in (self, other)
            for t in own.tangents
        )
        return Gram(value, tangents)

    def times(self, other: "Gram") -> "Gram":
        """Apply the product rule."""
        value = self.value * other.value
        # An amplitude's tangent is the covariance itself, and need not be multiplied again.
        tangents = tuple(
            replace(t, matrix=value) if t.matrix is own.value else t.times(rest.value)
            for own, rest in ((self, other), (other, self))
            for t in own.tangents
        )
        return Gram(value, tangents)

    def power(self, exponent: float) -> "Gram":
        """Apply the chain rule to ``value ** exponent``."""
        slope = _power_derivative(self.value, exponent, 1) if self.tangents else 0.0
        tangents = tuple(t.times(slope) for t in self.tangents)
        return Gram(self.value**exponent, tangents)


class Jet(NamedTuple):
    """k(a, b) with its derivatives along one input: in a, in b, and in both."""

    value: Any
    left: Any = 0.0
    right: Any = 0.0
    both: Any = 0.0

    def plus(self, other: "Jet") -> "Jet":
        """Apply the sum rule."""
        return Jet(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def times(self, other: "Jet") -> "Jet":
        """Apply the product rule."""
        return Jet(
            self.value * other.value,
            _dot((self.left, other.value), (self.value, other.left)),
            _dot((self.right, other.value), (self.value, other.right)),
            _dot(*zip(self, reversed(other), strict=True)),
        )

    def power(self, exponent: float) -> "Jet":
        """Apply the chain rule to ``value ** exponent``."""
        slope, bend = (_power_derivative(self.value, exponent, order) for order in (1, 2))
        both = slope * self.both + bend * self.left * self.right
        return Jet(self.value**exponent, slope * self.left, slope * self.right, both)


def _dot(*pairs: tuple[Any, Any]) -> Any:
    """Sum the products of pairs, skipping those with a scalar zero: most, in practice."""
    products = [a * b for a, b in pairs if (np.ndim(a) or a) and (np.ndim(b) or b)]
    return sum(products[1:], products[0]) if products else 0.0


def _power_derivative(base: Any, exponent: float, order: int) -> Array:
    """Differentiate ``base ** exponent``; where a covariance has underflowed, so has the result."""
    factor = exponent if order == 1 else exponent * (exponent - 1)
    defined = (np.abs(base) > 1e-150) | (exponent >= order)
    return factor * np.power(base, exponent - order, out=np.zeros(np.shape(base)), where=defined)
