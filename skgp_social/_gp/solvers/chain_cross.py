"""The covariance of functionals with a Markov chain, through the states to either side of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..._arrays.groups import Groups
from ..._arrays.linalg import row_norms
from ..._arrays.recurrences import Recurrence
from ..._resources import chunks
from ..._typing import Array, Indices, Sparse
from ...kernels._states import StateSpace
from ..functional import Functional
from ..model import Model
from .chain_prior import ChainPrior
from .local import Cross

if TYPE_CHECKING:
    from .chain import Chain

# With fewer functionals at a time, the time goes into reading the other factor again.
_FEWEST_AT_ONCE = 16


class Readings(NamedTuple):
    """Functionals as `sums` over ``reader @ state``, with the states of some units and times."""

    sums: Sparse
    units: Array
    times: Array
    reader: Array

    @classmethod
    def of(
        cls, model: Model, states: StateSpace, functional: Functional, groups: Groups | None
    ) -> Self:
        """Read each row, or each group's sum."""
        is_slope = functional.signs is None and functional.moved is not None
        if is_slope:
            functional[:1].variances(model.local, model.expression.params)  # Or say why not.
        n, points = len(functional), functional.points
        signs = np.ones((n, 1)) if functional.signs is None else functional.signs
        units, times = model.places(np.vstack(points))
        # Points that differ in the covariates alone read the same state.
        distinct, columns = np.unique(units + 1j * times, return_inverse=True)
        rows = np.tile(np.arange(n), len(points))
        sums = sparse.csr_array((signs.T.ravel(), (rows, columns)), (n, len(distinct)))
        return cls(
            sums if groups is None else (groups.matrix @ sums).tocsr(),
            distinct.real,
            distinct.imag,
            states.reading(functional.seen(model.local), is_slope),
        )

    def prior_variances(self, states: StateSpace) -> Array:
        """Return each functional's variance, from a chain along its own readings."""
        entries = self.sums.sorted_indices().tocoo()
        cells = entries.row * (self.units.max() - self.units.min() + 1) + self.units[entries.col]
        chain = ChainPrior.of(replace(states, reader=self.reader), cells, self.times[entries.col])
        products = entries.data * chain.multiply(entries.data[:, None])[:, 0]
        return np.bincount(entries.row, products, self.sums.shape[0]).astype(float)


@dataclass(frozen=True)
class ChainCross(Cross):
    """Functionals as `sums` of readings, each between the chain's rows `last` and ``last + 1``.

    A reading's mean given the state at `last` is ``before @ state``, and `after` is its covariance
    with the next state. Either is zero where that row belongs to another unit. The `functional` is
    kept unless its rows are summed.
    """

    chain: "Chain"
    sums: Sparse
    last: Indices
    before: Array
    after: Array
    functional: Functional | None

    @classmethod
    def at(cls, chain: "Chain", functional: Functional, groups: Groups | None) -> Self:
        """Find the readings' neighbours in the chain."""
        readings = Readings.of(chain.model, chain.prior.states, functional, groups)
        states, (units, times) = chain.prior.states, chain.model.places(chain.model.X)
        keys = units + 1j * times  # NumPy sorts complex numbers by one part and then the other.
        last = np.searchsorted(keys, readings.units + 1j * readings.times, side="right") - 1

        def transitions(rows: Indices) -> Array:
            inside = rows.clip(0, len(keys) - 1)
            is_own = (inside == rows) & (units[inside] == readings.units)
            gaps = np.where(is_own, np.abs(times[inside] - readings.times), np.inf)
            return states.transitions(gaps)

        before = readings.reader @ transitions(last)
        after = transitions(last + 1) @ (states.covariance @ readings.reader)
        return cls(
            chain, readings.sums, last % len(keys), before, after, None if groups else functional
        )

    @property
    def _next(self) -> Indices:
        return (self.last + 1) % len(self.chain.scale)

    @property
    def _neighbour(self) -> Indices:
        """A row of each reading's own unit, if it has any."""
        return np.where(self.before.any(axis=1), self.last, self._next)

    def _on_states(self, rows: Indices, loadings: Array) -> Sparse:
        """Return the functionals' loadings on all states, given the readings' at these `rows`."""
        size = loadings.shape[1]
        columns = size * rows[:, None] + np.arange(size)
        starts = size * np.arange(len(rows) + 1)
        shape = len(rows), size * len(self.chain.scale)
        return self.sums @ sparse.csr_array((loadings.ravel(), columns.ravel(), starts), shape)

    @cached_property
    def support(self) -> Sparse:
        touches = np.where(self.before.any(axis=1) | self.after.any(axis=1), 1.0, 0.0)
        places = np.arange(len(touches)), self._neighbour
        shape = len(touches), len(self.chain.scale)
        return abs(self.sums) @ sparse.csr_array((touches, places), shape)

    def of(self, rows: slice | Indices) -> Self:
        functional = None if self.functional is None else self.functional[rows]
        return replace(self, sums=self.sums[rows], functional=functional)

    def times(self, right: Array) -> Array:
        chain, n_sums = self.chain, self.sums.shape[0]
        if n_sums < right.shape[1]:  # Whichever side has fewer vectors passes along the chain.
            pieces = chunks(n_sums, len(right), _FEWEST_AT_ONCE)
            return np.vstack([_trimmed_product(self.of(some).toarray(), right) for some in pieces])
        used = np.unique(self.sums.indices)
        sums = self.sums[:, used] * chain.scale[self._neighbour[used]]

        def side(rows: Indices, readers: Array, later: bool) -> Array:
            parts = chain.prior.one_sided(right, rows[used], readers[used], later)
            return np.hstack([sums @ part for part in parts])

        return side(self.last, self.before, False) + side(self._next, self.after, True)

    def toarray(self) -> Array:
        if self.functional is None:
            return self._along_the_chain()
        # For single rows it is quicker to evaluate the kernel, at the rows of their own units.
        chain, out = self.chain, np.zeros((len(self.functional), len(self.chain.scale)))
        units, own = (
            chain.model.places(chain.model.X)[0],
            chain.model.places(self.functional.points[0])[0],
        )
        for unit in np.unique(own[own <= units[-1]]):
            rows, span = (
                np.flatnonzero(own == unit),
                slice(*np.searchsorted(units, [unit, unit + 1])),
            )
            cross = self.functional[rows].cross(
                chain.model.local, chain.params, chain.model.X[span]
            )
            out[rows, span] = chain.scale[span] * cross
        return out

    def _along_the_chain(self) -> Array:
        prior, shape = self.chain.prior, (self.sums.shape[0], len(self.chain.scale), -1)
        before = self._on_states(self.last, self.before).toarray().reshape(shape)
        after = self._on_states(self._next, self.after).toarray().reshape(shape)
        recurrence, states = Recurrence.of(prior.transitions), prior.states
        earlier = np.tensordot(recurrence.backward(before), states.with_value, 1)
        return self.chain.scale * (
            earlier + np.tensordot(recurrence.forward(after), states.reader, 1)
        )

    def explained(self) -> Array:
        return self.chain.innovations(self.toarray().T).T / np.sqrt(self.chain.scale)

    def explained_variances(self) -> Array:
        chain, last = self.chain, self.last
        if np.diff(self.sums.indptr).max(initial=0) > 1:
            pieces = chunks(self.sums.shape[0], chain.gains.size)
            return np.concatenate([row_norms(self.of(rows).explained()) for rows in pieces])
        # The rows up to a reading explain its state's prediction, and the later ones its error.
        states, predicted = chain.prior.states, chain.predicted[last]
        with_row = predicted @ states.reader
        share = np.einsum("ni,ni->n", with_row, self.before) / chain.variances[last]
        known = np.einsum("nij,nj->ni", states.covariance - predicted, self.before)
        known += with_row * share[:, None]
        error = self.after - np.einsum("nij,nj->ni", chain.prior.transitions[self._next], known)
        by_later = np.einsum("ni,nij,nj->n", error, chain.later_information[self._next], error)
        return self.sums**2 @ (np.einsum("ni,ni->n", self.before, known) + by_later)


def _trimmed_product(left: Array, right: Array) -> Array:
    """Multiply, without the columns of zeros that other units leave at either end of `left`."""
    used = np.flatnonzero(left.any(axis=0))
    span = slice(used.min(initial=len(right)), used.max(initial=0) + 1)
    return left[:, span] @ right[span]
