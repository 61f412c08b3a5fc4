"""The nodes of a compiled kernel expression.

A node holds no hyperparameter values, only their slots in a vector ``params``. It takes rows
``a`` of shape (..., n, columns) and ``b`` of shape (..., m, columns). As in scikit-learn,
``b=None`` means the very same observations as ``a``, which alone share white noise.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from .._typing import Array
from ._calculus import GatheredTangent, Gram, Jet, Tangent

# With fewer pairs of rows, finding the distinct ones saves no time.
_FEWEST_GATHERED_PAIRS = 20_000


@dataclass(frozen=True)
class Node:
    """A covariance function that reads `columns`."""

    columns: tuple[int, ...]

    #: Whether rows with equal values have equal covariances, as they do not under noise.
    reads_values_alone: ClassVar[bool] = True

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all within it."""
        yield self
        for child in self._children():
            yield from child.walk()

    def _children(self) -> tuple["Node", ...]:
        return ()

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        """Return k(a, b), and if `tangents` its derivatives in the log hyperparameters."""
        raise NotImplementedError

    def diagonal(self, params: Array, a: Array) -> Array:
        """Return each row's variance."""
        return self.gram(params, a[:, None], None).value[:, 0, 0]

    def jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        """Return k(a, b) and its derivative in a's `column`; if `both`, those in b's too."""
        if column in self.columns:
            return self._jet(params, a, b, column, both)
        return Jet(self.gram(params, a, b).value)

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        return Jet(self.gram(params, a, b).value)

    def _inputs(self, a: Array, b: Array | None) -> tuple[Array, Array]:
        left = a[..., self.columns]
        return left, left if b is None else b[..., self.columns]


def pair_shape(a: Array, b: Array | None) -> tuple[int, ...]:
    """Return the shape of k(a, b)."""
    return (*a.shape[:-1], (a if b is None else b).shape[-2])


def filled(value: Any, a: Array, b: Array | None) -> Array:
    """Return `value` at the full shape of k(a, b)."""
    shape = pair_shape(a, b)
    return value if np.shape(value) == shape else np.full(shape, value)


def refuse_slope(kernel_name: str) -> ValueError:
    """Return the error for a kernel whose sample paths have no derivative."""
    return ValueError(
        f"{kernel_name} has no derivative, so slopes through it do not exist. "
        "Use nu=1.5 or more, or ask for a first_difference."
    )


@dataclass(frozen=True)
class Constant(Node):
    """A variance shared by all rows."""

    slot: int

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        value = params[self.slot]
        return Gram(value, (Tangent(self.slot, value),) if tangents else ())


@dataclass(frozen=True)
class White(Node):
    """Independent noise."""

    slot: int

    reads_values_alone = False

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        value = filled(params[self.slot] * np.eye(a.shape[-2]) if b is None else 0.0, a, b)
        return Gram(value, (Tangent(self.slot, value),) if tangents else ())


@dataclass(frozen=True)
class Indicator(Node):
    """One where two rows agree in all of `columns`."""

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        left, right = self._inputs(a, b)
        return Gram((left[..., :, None, :] == right[..., None, :, :]).all(axis=-1).astype(float))


@dataclass(frozen=True)
class Dot(Node):
    """The inner product, plus the square of the hyperparameter at `slot`."""

    slot: int

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        left, right = self._inputs(a, b)
        offset = params[self.slot] ** 2
        value = left @ right.mT + offset
        return Gram(value, (Tangent(self.slot, filled(2 * offset, a, b)),) if tangents else ())

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        value = self.gram(params, a, b).value
        return Jet(value, b[..., None, :, column], a[..., :, None, column], 1.0)


@dataclass(frozen=True)
class Product(Node):
    """A product of factors: one term of a kernel."""

    factors: tuple[Node, ...]

    def _children(self) -> tuple[Node, ...]:
        return self.factors

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        is_large = a.ndim == 2 and math.prod(pair_shape(a, b)) >= _FEWEST_GATHERED_PAIRS
        if (
            is_large
            and len(self.columns) == 1
            and all(node.reads_values_alone for node in self.walk())
        ):
            return self._gathered(params, a, a if b is None else b, tangents)
        return self._multiplied(params, a, b, tangents)

    def _gathered(self, params: Array, a: Array, b: Array, tangents: bool) -> Gram:
        """Evaluate a term of one column, such as the period, once for each of its values."""
        (_, first, rows), (_, others, columns) = (
            np.unique(side[:, self.columns[0]], return_index=True, return_inverse=True)
            for side in (a, b)
        )
        if 2 * len(first) > len(a):
            return self._multiplied(params, a, b, tangents)
        value, parts = self._multiplied(params, a[first], b[others], tangents)
        spread = (GatheredTangent(t.slot, t.matrix, rows, columns) for t in parts)
        return Gram(value[:, columns][rows], tuple(spread))

    def _multiplied(self, params: Array, a: Array, b: Array | None, tangents: bool) -> Gram:
        grams = [factor.gram(params, a, b, tangents) for factor in self.factors]
        if not any(np.ndim(gram.value) for gram in grams):
            grams.append(Gram(filled(1.0, a, b)))
        return reduce(Gram.times, grams)

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        return reduce(Jet.times, (f.jet(params, a, b, column, both) for f in self.factors))

    def has(self, kind: type[Node]) -> bool:
        """Return whether some factor is of this kind."""
        return any(isinstance(factor, kind) for factor in self.factors)


@dataclass(frozen=True)
class Sum(Node):
    """A sum of terms, which may be none."""

    terms: tuple[Product, ...]

    def _children(self) -> tuple[Node, ...]:
        return self.terms

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        if not self.terms:
            return Gram(filled(0.0, a, b))
        return reduce(Gram.plus, (term.gram(params, a, b, tangents) for term in self.terms))

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        return reduce(Jet.plus, (term.jet(params, a, b, column, both) for term in self.terms))


@dataclass(frozen=True)
class Power(Node):
    """A kernel raised to a fixed exponent."""

    base: Sum
    exponent: float

    def _children(self) -> tuple[Node, ...]:
        return (self.base,)

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        return self.base.gram(params, a, b, tangents).power(self.exponent)

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        return self.base.jet(params, a, b, column, both).power(self.exponent)


def _columns_of(nodes: tuple[Node, ...]) -> tuple[int, ...]:
    return tuple(sorted({column for node in nodes for column in node.columns}))


def product_of(*factors: Node) -> Product:
    """Multiply nodes."""
    return Product(_columns_of(factors), factors)


def sum_of(*terms: Product) -> Sum:
    """Add terms."""
    return Sum(_columns_of(terms), terms)
