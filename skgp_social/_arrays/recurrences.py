"""Recurrences over many steps with small matrices, without a Python loop over the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from .._typing import Array

_Steps = tuple[Array, ...]


@dataclass(frozen=True)
class Recurrence:
    """``x[t] = F[t] @ x[t - 1] + inputs[t]``, which is a banded triangular system.

    Inputs and results have the shape (n_sequences, n_steps, size). Inputs are overwritten.
    """

    band: Array

    @classmethod
    def of(cls, transitions: Array) -> Self:
        """Store F, of shape (n_steps, size, size), in LAPACK's layout."""
        n_steps, size, _ = transitions.shape
        band = np.zeros((n_steps, size, 2 * size))
        for column in range(size):
            band[:-1, column, size - column : 2 * size - column] = -transitions[1:, :, column]
        return cls(band.reshape(-1, 2 * size).T)

    def forward(self, inputs: Array) -> Array:
        """Run the recurrence."""
        return self._solve(inputs, "N")

    def backward(self, inputs: Array) -> Array:
        """Run its transpose, ``x[t] = F[t + 1].T @ x[t + 1] + inputs[t]``."""
        return self._solve(inputs, "T")

    def _solve(self, inputs: Array, transposed: str) -> Array:
        if not inputs.size:
            return inputs
        right = inputs.reshape(len(inputs), -1).T
        solved = lapack.dtbtrs(self.band, right, "L", transposed, "U", overwrite_b=True)[0]
        return solved.T.reshape(inputs.shape)


def product(left: Array, right: Array) -> Array:
    """Multiply two stacks of small matrices.

    If the steps run along memory, as in Fortran's order, this is many times faster than ``@``.
    """
    return np.einsum("...ij,...jk->...ik", left, right, order="F")


def transformed(covariances: Array, transitions: Array) -> Array:
    """Return ``F @ covariance @ F.T`` for each step."""
    return product(product(transitions, covariances), transitions.mT)


def lyapunov_sequence(added: Array, transitions: Array) -> Array:
    """Return ``X[t] = added[t] + F[t] @ X[t - 1] @ F[t].T``, starting from zero."""

    def apply(steps: _Steps, X: Array) -> Array:
        return steps[0] + transformed(X, steps[1])

    def compose(first: _Steps, second: _Steps) -> _Steps:
        return apply(second, first[0]), product(second[1], first[1])

    return _scan((added, transitions), compose, apply)


def riccati_sequence(added: Array, transitions: Array, information: Array) -> Array:
    """Return ``X[t] = added[t] + F[t] @ inv(inv(X[t - 1]) + information[t]) @ F[t].T``.

    These are a Kalman filter's covariances, which may be singular. Two steps make one of the same
    form (Särkkä and García-Fernández 2021).
    """
    identity = np.eye(added.shape[-1])

    def informed(X: Array, J: Array, right: Array) -> Array:
        return np.asfortranarray(np.linalg.solve(identity + product(X, J), right))

    def apply(steps: _Steps, X: Array) -> Array:
        Q, F, J = steps
        return Q + transformed(informed(X, J, X), F)

    def compose(first: _Steps, second: _Steps) -> _Steps:
        (Q1, F1, J1), (Q2, F2, J2) = first, second
        both = informed(Q1, J2, np.concatenate([Q1, F1], axis=-1))
        Q, F = both[..., : len(identity)], both[..., len(identity) :]
        return Q2 + transformed(Q, F2), product(F2, F), J1 + product(product(F1.mT, J2), F)

    return _scan((added, transitions, information), compose, apply)


def _scan(
    steps: _Steps,
    compose: Callable[[_Steps, _Steps], _Steps],
    apply: Callable[[_Steps, Array], Array],
) -> Array:
    """Solve for every second value from the steps in pairs, and then fill in the others.

    The first array of the `steps` holds what each makes of zero.
    """

    def every_second(start: int, stop: int | None = None) -> _Steps:
        return tuple(part[start:stop:2] for part in steps)

    steps = tuple(map(np.asfortranarray, steps))
    values = steps[0].copy(order="F")
    if len(values) > 1:
        values[1::2] = _scan(compose(every_second(0, -1), every_second(1)), compose, apply)
        values[2::2] = apply(every_second(2), values[1:-1:2])
    return values
