"""Products with the covariance K of a Markov chain, and with its derivatives."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..._arrays.recurrences import transformed
from ..._arrays.transfer import Transfer, few_columns
from ..._typing import Array, Indices
from ...kernels._states import StateSpace, gaps_between


@dataclass(frozen=True)
class ChainPrior:
    """`states` at rows that are sorted by unit and time.

    `transitions` and `steps` lead to each row from the one before, and are zero at a unit's first.
    """

    states: StateSpace
    steps: Array
    transitions: Array

    @classmethod
    def of(cls, states: StateSpace, units: Array, times: Array) -> Self:
        """Lay the states along these rows."""
        gaps = gaps_between(units, times)
        return cls(states, np.where(gaps < np.inf, gaps, 0), states.transitions(gaps))

    @cached_property
    def added(self) -> Array:
        """The covariance that each step adds to the state."""
        return self.states.covariance - transformed(self.states.covariance, self.transitions)

    def multiply(self, right: Array) -> Array:
        """Return ``K @ right``."""
        out = self.states.reader @ self.states.with_value * right
        for some in few_columns(right):
            out[:, some] += self._lower.symmetric_times(right[:, some])
        return out

    def one_sided(
        self, right: Array, rows: Indices, readers: Array, later: bool
    ) -> Iterator[Array]:
        """Yield what some `readers` see at their `rows`, for a few columns of `right` at a time.

        That is the state's covariance with the rows up to it; or how the rows from it on, the
        `later` ones, depend on it. Either is summed with the weights in the column.
        """
        F, own = self.transitions, self.states.with_value
        if later:
            F, own = np.roll(F.mT[::-1], 1, axis=0), self.states.reader
            right, rows = right[::-1], len(F) - 1 - rows
        from_others = _system(F, own, np.eye(len(own))).at(rows, readers)
        for some in few_columns(right):
            yield from_others(right[:, some]) + (readers @ own)[:, None] * right[rows, some]

    def add_products(self, vector: Array, out: Array) -> None:
        """Add ``dK @ vector`` to each hyperparameter's column of `out`."""
        self._add(self._tangents.symmetric_times(vector[:, None]), vector, out)

    def subtract_traces(self, root: Array, out: Array) -> None:
        """Take ``trace(root' dK root)`` from each hyperparameter's entry of `out`."""
        self._add(-2 * self._tangents.traces(root), -float(np.vdot(root, root)), out)

    def _add(self, off_diagonal: Array, own: Array | float, out: Array) -> None:
        """Add sums over the `_tangents`, and `own` times the diagonal, to their hyperparameters."""
        terms = self.states.terms
        for i, entry in enumerate(terms):
            variance = self.states.covariance[entry.part.start, entry.part.start]
            out[..., entry.amplitudes] += (off_diagonal[..., i] + own * variance)[..., None]
            out[..., entry.length_scales] -= off_diagonal[..., len(terms) + i, None]

    @cached_property
    def _lower(self) -> Transfer:
        """K below its diagonal."""
        return _system(self.transitions, self.states.with_value, self.states.reader[None])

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
        values = np.eye(size)[[entry.part.start for entry in states.terms]]
        own = np.append(states.with_value, np.zeros(size))
        return _system(doubled, own, block_diag(values, values @ states.drift))


def _system(transitions: Array, own: Array, readers: Array) -> Transfer:
    """Return the system in which each input adds a multiple of `own` to its step's state."""
    return Transfer.of(transitions, np.einsum("nij,j->ni", transitions, own), readers)
