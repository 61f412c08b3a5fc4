"""Intercepts and Matérn terms over time, as a Markov process (Hartikainen and Särkkä 2010).

A Matérn term's state is its value and its derivatives, each in units of the term's own rate of
decay. So the state's variance does not depend on the length scale.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from .._typing import Array
from ._nodes import Constant, Indicator, Product, Sum
from ._profiles import MATERN
from ._radial import Radial

# For a state of each size: how it drifts, and its stationary covariance.
_DRIFTS = {1: [[-1.0]], 2: [[0, 1.0], [-1, -2]], 3: [[0, 1.0, 0], [0, 0, 1], [-1, -3, -3]]}
_COVARIANCES = {1: [[1.0]], 2: np.eye(2), 3: [[1, 0, -1 / 3], [0, 1 / 3, 0], [-1 / 3, 0, 1]]}
_SIZES = {MATERN[0.5]: 1, MATERN[1.5]: 2, MATERN[2.5]: 3}
# A correlation below the exponential of minus this is zero. Subnormal numbers are very slow.
_FORGOTTEN = 100.0


def is_markov(term: Product, unit: int | None, time: int) -> bool:
    """Return whether a term is a constant times at most one Matérn over `time`, within a `unit`."""
    others = [
        factor
        for factor in term.factors
        if not isinstance(factor, Constant)
        and not (isinstance(factor, Indicator) and factor.columns == (unit,))
    ]
    return len(others) <= 1 and all(
        isinstance(f, Radial) and f.columns == (time,) and f.profile in _SIZES for f in others
    )


class StateTerm(NamedTuple):
    """A term's `part` of the state, and the slots of its hyperparameters."""

    term: Product
    part: slice
    amplitudes: list[int]
    length_scales: list[int]


@dataclass(frozen=True)
class StateSpace:
    """The sum of some terms is ``reader @ state``, and the state's mean slope ``drift @ state``.

    `covariance` is that of the state at any one time, and `rates` are how fast its entries decay.
    """

    terms: tuple[StateTerm, ...]
    reader: Array
    drift: Array
    covariance: Array
    rates: Array

    @classmethod
    def of(cls, node: Sum, params: Array) -> Self:
        """Stack the states of terms that are all Markov."""
        radials = [[f for f in term.factors if isinstance(f, Radial)] for term in node.terms]
        sizes = [_SIZES[found[0].profile] if found else 1 for found in radials]
        edges = list(accumulate(sizes, initial=0))
        terms, rates, covariances = [], [], []
        for term, found, size, span in zip(
            node.terms, radials, sizes, pairwise(edges), strict=True
        ):
            amplitudes = [f.slot for f in term.factors if isinstance(f, Constant)]
            terms.append(StateTerm(term, slice(*span), amplitudes, [f.slots[0] for f in found]))
            rates += size * [np.sqrt(2 * size - 1) / params[found[0].slots[0]] if found else 0.0]
            covariances.append(params[amplitudes].prod() * np.array(_COVARIANCES[size]))
        drift = np.array(rates)[:, None] * block_diag(*(_DRIFTS[size] for size in sizes))
        reader = np.eye(edges[-1])[edges[:-1]].sum(axis=0)
        return cls(tuple(terms), reader, drift, block_diag(*covariances), np.array(rates))

    @property
    def with_value(self) -> Array:
        """The covariance of the state with the sum of the terms."""
        return self.covariance @ self.reader

    def transitions(self, gaps: Array) -> Array:
        """Return ``expm(gap * drift)`` for each of the `gaps`, or zero if it is infinite."""
        finite = np.isfinite(gaps)
        gaps = np.where(finite, gaps, 0.0)
        # The cube of this matrix is zero, so that its exponential series ends.
        rest = self.drift.T + np.diag(self.rates)
        series = np.stack([np.eye(len(rest)), rest, rest @ rest / 2]).reshape(3, -1)
        polynomials = series.T @ np.array([finite, gaps, gaps**2])
        exponents = self.rates[:, None] * gaps
        decays = np.exp(-exponents) * (exponents < _FORGOTTEN)
        # Transposed, the steps run along memory, which suits `recurrences.product`.
        return (polynomials.reshape(*rest.shape, -1) * decays).T

    def reading(self, node: Sum, slope: bool) -> Array:
        """Return what reads the terms of `node`, or their `slope`, off the state."""
        reader = np.zeros_like(self.reader)
        for entry in self.terms:
            reader[entry.part.start] = any(entry.term is term for term in node.terms)
        return reader @ self.drift if slope else reader


def gaps_between(keys: Array, times: Array) -> Array:
    """Return the time since the row before, or infinity where the `keys` change."""
    gaps = np.diff(times, prepend=times[:1])
    gaps[np.diff(keys, prepend=np.nan) != 0] = np.inf
    return gaps
