"""The training inputs and the kernel, arranged once for the solvers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._arrays.groups import equal_sized
from .._arrays.linalg import row_norms
from .._typing import Array, Indices
from ..kernels._expression import Expression
from ..kernels._nodes import Indicator, Node, Product, Sum, product_of, sum_of
from ..kernels._radial import Radial, fused
from ..kernels._states import is_markov


@dataclass(frozen=True)
class Batch:
    """Consecutive blocks of equal size.

    `patterns` has shape (n_blocks, size, n_columns), or (1, size, n_columns) if every block
    has the same covariance, as in a balanced panel.
    """

    start: int
    n_blocks: int
    size: int
    patterns: Array

    @property
    def rows(self) -> slice:
        """The rows that these blocks cover."""
        return slice(self.start, self.start + self.n_blocks * self.size)

    def of(self, array: Array) -> Array:
        """View these rows of `array` with shape (n_blocks, size, ...)."""
        return array[self.rows].reshape(self.n_blocks, self.size, *array.shape[1:])

    def multiply(self, blocks: Array, right: Array, out: Array) -> None:
        """Fill these rows of `out` with the block-diagonal product of `blocks` and `right`."""
        (np.multiply if self.size == 1 else np.matmul)(blocks, self.of(right), out=self.of(out))


@dataclass(frozen=True)
class Model:
    """The covariance of the observations, ``shared + local + noise + basis @ basis.T``.

    Local terms carry the indicator of `block_column`, so that with the noise they are block
    diagonal. Without such a column, each row is a block. Rows are stored block by block.

    With a `chain_column`, the local terms are Markov over the times in that column. In a single
    series, whose blocks are its rows, they are then the terms that are Markov and run through all.

    Attributes
    ----------
    X : ndarray of shape (n, n_columns)
    basis : ndarray of shape (n, n_basis)
        The mean's basis functions, whose coefficients have a standard normal prior.
    order : ndarray of shape (n,)
        Row i here is row ``order[i]`` of the caller's arrays.
    """

    X: Array
    basis: Any
    order: Indices
    expression: Expression
    shared: Sum
    local: Sum
    noise: Sum
    block_column: int | None
    batches: tuple[Batch, ...]
    chain_column: int | None = None

    @property
    def signal(self) -> Sum:
        """The shared and the local terms."""
        return sum_of(*self.shared.terms, *self.local.terms)

    @property
    def n_blocks(self) -> int:
        """The number of blocks."""
        return sum(batch.n_blocks for batch in self.batches)

    @property
    def block_sizes(self) -> Indices:
        """The number of rows in each block."""
        return np.repeat([b.size for b in self.batches], [b.n_blocks for b in self.batches])

    def block_sums(self, left: Array, right: Array) -> Array:
        """Sum ``left * right``, which have a row per observation, within each block."""
        parts = (np.einsum("gi...,gi...->g...", b.of(left), b.of(right)) for b in self.batches)
        return np.concatenate(list(parts))

    def subset(self, rows: Indices) -> tuple["Model", Indices]:
        """Return the model of some rows, and where its rows lie in this one."""
        part = arrange(self.X[rows], self.basis[rows], self.expression, self.block_column, None)
        part = replace(part, shared=self.shared, local=self.local, chain_column=self.chain_column)
        return part, rows[part.order]

    def chained(self, time: int) -> "Model | None":
        """Return this model as a Markov chain over `time`; or None, if its kernel is not one."""
        unit = self.block_column
        if unit is not None:
            fits = self.local.terms and all(is_markov(t, unit, time) for t in self.local.terms)
            return replace(self, chain_column=time) if fits else None
        moving = [
            term for term in self.shared.terms if term.columns and is_markov(term, unit, time)
        ]
        others = sum_of(*(t for t in self.shared.terms if all(t is not u for u in moving)))
        return (
            replace(self, shared=others, local=sum_of(*moving), chain_column=time)
            if moving
            else None
        )

    def places(self, rows: Array) -> tuple[Array, Array]:
        """Return the places of some `rows` in the chain: a number for the unit, and the time."""
        if self.block_column is None:
            return np.zeros(len(rows)), rows[:, self.chain_column]
        known = self.X[np.cumsum(self.block_sizes) - 1, self.block_column]
        ids, codes = np.unique(np.append(known, rows[:, self.block_column]), return_inverse=True)
        numbers = len(known) + np.arange(len(ids), dtype=float)
        numbers[codes[: len(known)]] = np.arange(len(known))
        return numbers[codes[len(known) :]], rows[:, self.chain_column]

    @cached_property
    def noise_alone(self) -> "Model":
        """The model without its local terms, so that each row is a block."""
        patterns = self.X[: None if self.noise.columns else 1, None]
        batches = (Batch(0, len(self.X), 1, patterns),)
        return replace(self, local=sum_of(), block_column=None, batches=batches, chain_column=None)

    def pooling(self, column: int | None) -> "Model":
        """Join the shared terms that read this `column` alone, so that they share their pivots."""
        alone = [term for term in self.shared.terms if term.columns == (column,)]
        others = [term for term in self.shared.terms if term.columns != (column,)]
        return replace(self, shared=sum_of(*others, product_of(sum_of(*alone))))

    def radii(self, rows: Array, node: Node) -> Array:
        """Return how far `rows` lie from the centre of the data, in the columns of `node`.

        Sorting by this gives an order that no row order, column order or unit of measure affects.
        """
        inputs = self.X[:, node.columns]
        spread = inputs.std(axis=0)
        return row_norms(
            (rows[:, node.columns] - inputs.mean(axis=0)) / np.where(spread, spread, 1)
        )


def arrange(
    X: Array, basis: Array, expression: Expression, unit: int | None, time: int | None
) -> Model:
    """Sort the rows into blocks, and the terms into shared, local and noise."""
    noise, signal = list(expression.noise.terms), list(map(fused, expression.signal.terms))
    column = _block_column(X, signal, unit, time)
    local = [term for term in signal if column in _id_columns(term.factors)]
    shared = [term for term in signal if column not in _id_columns(term.factors)]

    by_time = np.arange(len(X)) if time is None else np.argsort(X[:, time], kind="stable")
    ids = np.arange(len(X)) if column is None else X[by_time, column]
    ids = np.unique(ids, return_inverse=True)[1]
    groups = [by_time[rows] for rows in equal_sized(ids)]
    order = np.concatenate([rows.ravel() for rows in groups])
    X = X[order]

    factors = [f for term in local + noise for f in term.factors if column not in _id_columns([f])]
    read = sorted({c for factor in factors for c in factor.columns})
    stationary = all(isinstance(factor, Radial) for factor in factors if factor.columns)
    batches, start = [], 0
    for rows in groups:
        patterns = X[start : start + rows.size].reshape(*rows.shape, -1)
        inputs = patterns[..., read] - stationary * patterns[:, :1, read]
        alike = (inputs == inputs[0]).all()
        batches.append(Batch(start, len(rows), rows.shape[1], patterns[:1] if alike else patterns))
        start += rows.size
    parts = sum_of(*shared), sum_of(*local), sum_of(*noise)
    return Model(X, basis[order], order, expression, *parts, column, tuple(batches))


def _id_columns(factors: Iterable[Node]) -> set[int]:
    return {f.columns[0] for f in factors if isinstance(f, Indicator) and len(f.columns) == 1}


def _block_column(X: Array, terms: list[Product], unit: int | None, time: int | None) -> int | None:
    """Return `unit`, or else the finest column of ids in the kernel; None if there is one id."""
    in_kernel = _id_columns(f for term in terms for f in term.factors) - {time}
    counts = {c: len(np.unique(X[:, c])) for c in (sorted(in_kernel) if unit is None else [unit])}
    return max((c for c in counts if counts[c] > 1), key=counts.__getitem__, default=None)
