"""Products with the covariance K of a Markov chain, by one pass in each direction."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..._arrays.recurrences import Recurrence, transformed
from ..._arrays.transfer import Transfer
from ..._resources import chunks
from ..._typing import Array
from ...kernels._states import StateSpace, gaps_between


@dataclass(frozen=True)
class ChainPrior:
    """`states` at rows that are sorted by unit and time. Vectors come as the rows of a matrix.

    `transitions` and `steps` lead to each row from the one before, and are zero at a unit's first.
    """

    states: StateSpace
    steps: Array
    transitions: Array
    recurrence: Recurrence

    @classmethod
    def of(cls, states: StateSpace, units: Array, times: Array) -> Self:
        """Lay the states along these rows."""
        gaps = gaps_between(units, times)
        transitions = states.transitions(gaps)
        return cls(
            states, np.where(gaps < np.inf, gaps, 0), transitions, Recurrence.of(transitions)
        )

    @cached_property
    def added(self) -> Array:
        """The covariance that each step adds to the state."""
        return self.states.covariance - transformed(self.states.covariance, self.transitions)

    def column_chunks(self, n_vectors: int) -> Iterator[slice]:
        """Slice some vectors into as many as can pass along the chain at once."""
        return chunks(n_vectors, len(self.steps) * len(self.states.reader))

    def spread(self, vectors: Array, direction: Array | None = None) -> Array:
        """Return states that are the entries of `vectors` times a `direction`, or the reader."""
        direction = self.states.reader if direction is None else direction
        out = np.zeros((*vectors.shape, len(direction)))
        for i in np.flatnonzero(direction):
            np.multiply(vectors, direction[i], out=out[..., i])
        return out

    def read(self, states: Array, direction: Array | None = None) -> Array:
        """Return the states' products with a `direction`, or with the reader."""
        return np.tensordot(states, self.states.reader if direction is None else direction, 1)

    def earlier_sums(self, vectors: Array, inclusive: bool = True) -> Array:
        """Return each state's covariance with the rows up to it, weighted by the `vectors`."""
        with_own = self.states.covariance @ self.states.reader
        sums = self.recurrence.forward(self.spread(vectors, with_own))
        return sums if inclusive else np.subtract(sums, self.spread(vectors, with_own), out=sums)

    def later_sums(self, vectors: Array) -> Array:
        """Return how the rows from each on, weighted by the `vectors`, depend on its state."""
        return self.recurrence.backward(self.spread(vectors))

    def multiply(self, vectors: Array) -> Array:
        """Return ``vectors @ K``."""
        earlier = self.read(self.earlier_sums(vectors, inclusive=False))
        return earlier + self.read(
            self.later_sums(vectors), self.states.covariance @ self.states.reader
        )

    def traces(self, root: Array, n_slots: int) -> Array:
        """Return ``trace(root' dK root)`` for each hyperparameter."""
        terms, own, out = self.states.terms, np.vdot(root, root), np.zeros(n_slots)
        of_variances, of_rates = 2 * self._tangents.traces(root).reshape(2, len(terms))
        for entry, of_variance, of_rate in zip(terms, of_variances, of_rates, strict=True):
            variance = self.states.covariance[entry.part.start, entry.part.start]
            out[entry.amplitudes] += of_variance + own * variance
            out[entry.length_scales] -= of_rate
        return out

    @cached_property
    def _tangents(self) -> Transfer:
        """Below the diagonal, K's derivative in each term's log variance and then its log rate.

        The second is the time between two rows, times the drift. So the state has a second half,
        which weights each earlier row by its age.
        """
        states, F, size = self.states, self.transitions, len(self.states.reader)
        doubled = np.zeros((len(F), 2 * size, 2 * size))
        doubled[:, :size, :size] = doubled[:, size:, size:] = F
        doubled[:, size:, :size] = self.steps[:, None, None] * F
        loadings = np.tensordot(doubled[..., :size], states.covariance @ states.reader, 1)
        values = np.eye(size)[[entry.part.start for entry in states.terms]]
        return Transfer.of(doubled, loadings, block_diag(values, values @ states.drift))

    def add_products(self, vector: Array, out: Array) -> None:
        """Add ``dK @ vector`` to each hyperparameter's column of `out`."""
        states, steps = self.states, self.steps[:, None]
        earlier, later = self.earlier_sums(vector[None], False), self.later_sums(vector[None])
        earlier_moved = self.recurrence.forward(steps * earlier @ states.drift.T)
        passed_back = (later - self.spread(vector[None])) * np.roll(steps, -1, axis=0)
        later_moved = self.recurrence.backward(passed_back @ states.drift)
        of_variance = (earlier + later @ states.covariance)[0]
        of_rate = (earlier_moved + later_moved @ states.covariance)[0]
        for entry in states.terms:
            out[:, entry.amplitudes] += of_variance[:, [entry.part.start]]
            out[:, entry.length_scales] -= of_rate[:, [entry.part.start]]
