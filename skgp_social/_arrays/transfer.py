"""A linear system's response to many sequences of inputs, by matrix products.

A recurrence spends a hundred times longer on each number than a matrix product does. So the steps
are cut into runs. Within a run the outputs are one small matrix times its inputs and the state that
it starts from, and only those states need a recurrence.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .._resources import chunks
from .._typing import Array, Indices
from .recurrences import Recurrence

# Measured: shorter runs leave the time in the recurrence, and longer ones in their own matrices.
_RUN = 16
# With fewer sequences at a time, the time goes into reading those matrices again.
_FEWEST_COLUMNS = 32
# Copies of the sequences that should share the cache.
_TEMPORARIES = 4


@dataclass(frozen=True)
class Transfer:
    """The maps T from inputs u to ``reader @ x[t]``, for each of some readers.

    The state is ``x[t] = F[t] @ x[t - 1] + loadings[t] * u[t - 1]``, so T is strictly lower
    triangular. Inputs and outputs have a row for each step.

    Attributes
    ----------
    responses : ndarray of shape (n_readers, n_runs, run, size + run)
        The outputs of a run, from its first state and its inputs.
    carried : ndarray of shape (n_runs, size, run)
        What its inputs add to the first state of the next.
    between : Recurrence
        From one run's first state to the next one's.
    """

    responses: Array
    carried: Array
    between: Recurrence

    @classmethod
    def of(cls, transitions: Array, loadings: Array, readers: Array) -> Self:
        """Run the system once for each input and each entry of the state, in all runs at once."""
        F, loadings = (
            _in_runs(transitions[1:], len(loadings)),
            _in_runs(loadings[1:], len(loadings)),
        )
        n_runs, _, size = loadings.shape
        responses = np.empty((len(readers), n_runs, _RUN, size + _RUN))
        state = np.tile(np.eye(size, size + _RUN), (n_runs, 1, 1))
        for step in range(_RUN):
            np.matmul(readers, state, responses[:, :, step].swapaxes(0, 1))
            state = F[:, step] @ state
            state[..., size + step] = loadings[:, step]
        return cls(responses, state[..., size:], Recurrence.of(np.roll(state[..., :size], 1, 0)))

    def times(self, inputs: Array) -> Array:
        """Return ``T @ inputs`` for each reader, side by side."""
        return _in_steps(_side_by_side(self.responses @ self._with_states(inputs)), len(inputs))

    def transposed_times(self, outputs: Array) -> Array:
        """Return ``T' @ outputs`` for each reader, side by side."""
        pulls = _side_by_side(self.responses.mT @ _in_runs(outputs, len(outputs)))
        size = self.carried.shape[1]
        on_states = self.between.backward(pulls[:, :size].transpose(2, 0, 1).copy())
        inputs = np.zeros((len(pulls), _RUN, pulls.shape[2]))
        np.matmul(self.carried[:-1].mT, on_states.transpose(1, 2, 0)[1:].copy(), out=inputs[:-1])
        inputs += pulls[:, size:]
        return _in_steps(inputs, len(outputs))

    def symmetric_times(self, inputs: Array) -> Array:
        """Return ``(T + T') @ inputs`` for each reader, side by side."""
        return self.times(inputs) + self.transposed_times(inputs)

    def at(self, steps: Indices, mixtures: Array) -> Callable[[Array], Array]:
        """Return the map from inputs to the outputs at some `steps`, each a mixture of readers."""
        n_readers, n_runs, _, width = self.responses.shape
        entries = np.einsum(
            "jr,rjc->jc", mixtures, self.responses.reshape(n_readers, -1, width)[:, steps]
        )
        columns = (steps // _RUN * width)[:, None] + np.arange(width)
        starts, shape = width * np.arange(len(steps) + 1), (len(steps), n_runs * width)
        matrix = sparse.csr_array((entries.ravel(), columns.ravel(), starts), shape)
        return lambda inputs: matrix @ self._with_states(inputs).reshape(shape[1], -1)

    def traces(self, inputs: Array) -> Array:
        """Return ``trace(inputs' @ T @ inputs)`` for each reader."""
        stacked = self._with_states(inputs)
        weights = stacked[:, -_RUN:] @ stacked.mT
        return self.responses.reshape(len(self.responses), -1) @ weights.ravel()

    def _with_states(self, inputs: Array) -> Array:
        """Return each run's first state on top of its inputs."""
        size = self.carried.shape[1]
        stacked = _in_runs(inputs, len(inputs), size)
        added = np.zeros((inputs.shape[1], len(stacked), size))
        added[:, 1:] = (self.carried[:-1] @ stacked[:-1, size:]).transpose(2, 0, 1)
        stacked[:, :size] = self.between.forward(added).transpose(1, 2, 0)
        return stacked


def few_columns(inputs: Array) -> Iterator[slice]:
    """Slice some sequences into as many as should pass through a system at once."""
    return chunks(inputs.shape[1], _TEMPORARIES * len(inputs), _FEWEST_COLUMNS)


def _in_runs(rows: Array, n_steps: int, room: int = 0) -> Array:
    """Cut `rows` into the runs of so many steps, with zeros after them and `room` before each."""
    runs = np.empty((-(-n_steps // _RUN), room + _RUN, *rows.shape[1:]))
    whole, rest = divmod(len(rows), _RUN)
    runs[:whole, room:] = rows[: whole * _RUN].reshape(whole, _RUN, *rows.shape[1:])
    runs[whole:] = 0.0
    runs[whole:, room : room + rest] = rows[whole * _RUN :]
    return runs


def _side_by_side(by_reader: Array) -> Array:
    n_readers, n_runs, length, n_columns = by_reader.shape
    return by_reader.transpose(1, 2, 0, 3).reshape(n_runs, length, n_readers * n_columns)


def _in_steps(runs: Array, n_steps: int) -> Array:
    return runs.reshape(len(runs) * _RUN, runs.shape[-1])[:n_steps]
