"""The splines at a study's rows, as a matrix B that is multiplied without being formed.

Between two breaks each spline is a cubic, and the product of two a sextic. The rows are sorted, so
an interval's rows are a slice, and any sum over them is one product with these polynomials' terms.
The terms are Bernstein's, ``t**k * (1 - t)**(degree - k)``. None is negative, so nothing cancels.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from .._typing import Array, Sparse
from ._spline import WIDTH, Splines
from ._study import Study

# Which term of a sextic each product of two terms of a cubic is.
_PRODUCT_TERM = np.add.outer(np.arange(WIDTH), np.arange(WIDTH))
_GATHER_PRODUCTS = np.eye(2 * WIDTH - 1)[_PRODUCT_TERM.ravel()]


class _Terms:
    """A polynomial's terms, of shape (n_terms, n_rows), cut into `intervals` of rows."""

    def __init__(self, terms: Array, intervals: list[slice]) -> None:
        self._n_rows = terms.shape[1]
        self._blocks = [(rows, terms[:, rows]) for rows in intervals]

    def sums(self, values: Array) -> Array:
        """Return each interval's sums of each term times the rows' `values`."""
        return np.array([block @ values[rows] for rows, block in self._blocks])

    def evaluate(self, coefficients: Array) -> Array:
        """Return, at each row, the polynomial with its interval's `coefficients`."""
        out = np.empty((self._n_rows, *coefficients.shape[2:]))
        for (rows, block), own in zip(self._blocks, coefficients, strict=True):
            np.matmul(block.T, own, out[rows])
        return out


@dataclass(frozen=True)
class Basis:
    """`polynomials`, of shape (n_intervals, 4, size), are each spline's cubic in each interval."""

    splines: Splines
    study: Study
    polynomials: Array
    cubics: _Terms
    sextics: _Terms

    @classmethod
    def of(cls, splines: Splines, study: Study) -> Self:
        """Place each row within its interval."""
        t, intervals, polynomials = np.empty(len(study.y)), [], []
        size = splines.spans[-1].stop
        for piece, span, rows in zip(
            splines.pieces, splines.spans, splines.rows(study), strict=True
        ):
            ends, own = piece.intervals()
            starts = [0, *study.score[rows].searchsorted(ends[1:-1]), rows.stop - rows.start]
            counts = np.diff(starts)
            np.subtract(study.score[rows], ends[:-1].repeat(counts), out=t[rows])
            t[rows] /= np.diff(ends).repeat(counts)
            intervals += [slice(rows.start + a, rows.start + b) for a, b in pairwise(starts)]
            polynomials.append(np.zeros((len(own), WIDTH, size)))
            polynomials[-1][..., span] = own
        terms = (_Terms(terms, intervals) for terms in _bernstein_terms(t))
        return cls(splines, study, np.concatenate(polynomials), *terms)

    @cached_property
    def matrix(self) -> Sparse:
        """B itself."""
        return self.splines.basis(self.study.score, self.study.treated)

    def curve(self, coefficients: Array) -> Array:
        """Return ``B @ coefficients``."""
        return self.cubics.evaluate(self.polynomials @ coefficients)

    def moment(self, values: Array) -> Array:
        """Return ``B' @ values``."""
        return self._stacked.T @ np.concatenate(self.cubics.sums(values))

    def gram(self, weights: Array) -> Array:
        """Return ``B' diag(weights) B``."""
        halves = self.sextics.sums(weights)[:, _PRODUCT_TERM] @ self.polynomials
        return self._stacked.T @ halves.reshape(self._stacked.shape)

    def quadratic_forms(self, middle: Array) -> Array:
        """Return the diagonal of ``B middle B'``."""
        pairs = (self._stacked @ middle).reshape(self.polynomials.shape) @ self.polynomials.mT
        return self.sextics.evaluate(pairs.reshape(len(pairs), -1) @ _GATHER_PRODUCTS)

    @property
    def _stacked(self) -> Array:
        return self.polynomials.reshape(-1, self.polynomials.shape[-1])


def _bernstein_terms(t: Array) -> tuple[Array, Array]:
    """Return the terms of a cubic, and of a sextic."""
    cubics, sextics = np.split(np.empty((3 * WIDTH - 1, len(t))), [WIDTH])
    for k, factor in enumerate(factors := (1 - t, t)):
        square = np.square(factor, out=sextics[0])
        for j, last in enumerate(factors):
            np.multiply(square, last, out=cubics[2 * k + j])
    np.square(cubics, out=sextics[::2])
    np.multiply(cubics[:-1], cubics[1:], out=sextics[1::2])
    return cubics, sextics
