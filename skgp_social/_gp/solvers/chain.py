"""A as a Markov chain over time, factorised by Kalman's filter in time linear in the periods.

All units form one chain, which forgets its state between them. The recursions and their letters
are those of Durbin and Koopman (2012), sections 4.3, 4.4 and 7.3.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._arrays.groups import Groups
from ..._arrays.linalg import row_norms
from ..._arrays.recurrences import lyapunov_sequence, riccati_sequence
from ..._arrays.transfer import Transfer, few_columns
from ..._resources import chunks, require_memory
from ..._typing import Array
from ...kernels._states import StateSpace
from ..functional import Functional
from ..model import Model
from .blocks import BlockCovariance, factor_blocks
from .chain_cross import ChainCross, Readings
from .chain_prior import ChainPrior
from .local import Cross, LocalCovariance

# Arrays of shape (rows, state, state) that are alive at once.
_COPIES_PER_STATE = 12
# A cross-covariance runs along the whole chain, so questions come in at most this many pieces.
_MOST_PIECES = 4


@dataclass(frozen=True)
class Chain(LocalCovariance):
    """A over `scale` is the covariance of the `prior` chain, plus the `noise` over `scale`.

    Attributes
    ----------
    predicted : ndarray of shape (n, state, state)
        P, the covariance of each row's state given the rows before.
    variances : ndarray of shape (n,)
        That of the row itself, given the same.
    gains : ndarray of shape (n, state)
        K, which carries a row's innovation into the next row's state.
    filter : Transfer
        It predicts each row from the rows before.
    """

    prior: ChainPrior
    noise: BlockCovariance
    predicted: Array
    variances: Array
    gains: Array
    filter: Transfer

    @property
    def errors(self) -> LocalCovariance:
        return self.noise if self.model.block_column is None else self

    @cached_property
    def later_information(self) -> Array:
        """N: what each row and those after it tell about the error of its predicted state."""
        reader = self.prior.states.reader
        L = _next(self.prior.transitions) - self.gains[:, :, None] * reader
        added = np.outer(reader, reader) / self.variances[:, None, None]
        return lyapunov_sequence(added[::-1], L.mT[::-1])[::-1]

    def solve(self, right: Array) -> Array:
        out = np.empty(right.shape)
        for some in few_columns(right):
            weighted = self._prediction_errors(right[:, some])
            weighted /= (self.scale * self.variances)[:, None]
            np.subtract(weighted, self.filter.transposed_times(weighted), out=out[:, some])
        return out

    def multiply(self, right: Array) -> Array:
        return self.noise.multiply(right) + self.scale[:, None] * self.prior.multiply(right)

    def innovations(self, right: Array) -> Array:
        errors = np.hstack([self._prediction_errors(right[:, some]) for some in few_columns(right)])
        return errors / np.sqrt(self.scale * self.variances)[:, None]

    def _prediction_errors(self, right: Array) -> Array:
        predictions = self.filter.times(right)
        return np.subtract(right, predictions, out=predictions)

    def inverse_diagonal(self) -> Array:
        gains, N = self.gains, _next(self.later_information)
        return (1 / self.variances + np.einsum("ni,nij,nj->n", gains, N, gains)) / self.scale

    def inverse_blocks(self) -> Sequence[Array]:
        batches, n = self.model.batches, len(self.scale)
        if self.model.block_column is None:
            return [self.inverse_diagonal()[:, None, None]]
        longest = batches[-1].size
        require_memory(3 * n * longest, f"Leaving out units of {longest:,} rows", "Leave out rows")
        places = np.concatenate([np.arange(size) for size in self.model.block_sizes])
        solved = self.solve(np.eye(longest)[places])
        return [batch.of(solved)[..., : batch.size] for batch in batches]

    def add_traces(self, root: Array, out: Array) -> None:
        diagonal = self.inverse_diagonal() - row_norms(root)
        self.noise.add_block_traces(iter([diagonal[:, None, None]]), out)

        # How the log determinant depends on each step's transition, and on what the step adds.
        prior, N = self.prior, self.later_information
        states, steps = prior.states, prior.steps[:, None]
        spread = steps[..., None] * (self.predicted - states.covariance)
        of_rate = 2 * np.einsum("ij,ji->i", states.drift, np.einsum("nik,njk->ij", spread, N))
        of_variance = np.einsum("nij,nij->i", N, prior.added)
        for some in few_columns(root):
            prior.subtract_traces(root[:, some] * np.sqrt(self.scale)[:, None], out)
        for entry in states.terms:
            out[entry.amplitudes] += of_variance[entry.part].sum()
            out[entry.length_scales] -= of_rate[entry.part].sum()

    def add_products(self, vector: Array, out: Array) -> None:
        self.noise.add_products(vector, out)
        self.prior.add_products(self.scale * vector, out)

    def cross(self, functional: Functional, groups: Groups | None) -> Cross:
        if not functional.seen(self.model.local).terms:
            return self.noise.cross(functional, groups)
        return ChainCross.at(self, functional, groups)

    def prior_variances(self, functional: Functional, groups: Groups) -> Array:
        if not functional.seen(self.model.local).terms:
            return np.zeros(groups.n_groups)
        states = self.prior.states
        return Readings.of(self.model, states, functional, groups).prior_variances(states)

    def split(self, functional: Functional, width: int) -> list[Functional]:
        fewest = len(self.scale) // _MOST_PIECES * bool(functional.seen(self.model.local).terms)
        return [functional[rows] for rows in chunks(len(functional), width, fewest)]


def factor_chain(
    model: Model, params: Array, tangents: bool, weights: Array | None, extra: Array | None
) -> Chain:
    """Run the filter. The arguments are those of `factor_blocks`."""
    states, n = StateSpace.of(model.local, params), len(model.X)
    require_memory(_COPIES_PER_STATE * n * states.drift.size, f"A panel of {n:,} rows", "Use fewer")
    noise = factor_blocks(model.noise_alone, params, tangents, weights, extra)
    scale = np.ones(n)
    if weights is not None and model.block_column is not None:
        sizes = model.block_sizes
        scale = np.repeat(sizes / model.block_sums(weights, scale), sizes)
    prior, precisions = (
        ChainPrior.of(states, *model.places(model.X)),
        scale * noise.inverse_diagonal(),
    )

    F, reader = prior.transitions, states.reader
    information = np.outer(reader, reader) * np.roll(precisions, 1)[:, None, None]
    predicted = riccati_sequence(prior.added, F, information)
    with_row = np.einsum("nij,j->ni", predicted, reader)
    variances = with_row @ reader + 1 / precisions
    if not np.all(variances > 0):
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    gains = np.einsum("nij,nj->ni", _next(F), with_row / variances[:, None])
    arriving = np.roll(gains, 1, axis=0)
    kalman = Transfer.of(F - arriving[:, :, None] * reader, arriving, reader[None])
    total = float(np.log(scale * variances).sum())
    return Chain(model, params, total, scale, prior, noise, predicted, variances, gains, kalman)


def _next(matrices: Array) -> Array:
    """Return each row's successor. The last row gets the first, whose transition is zero."""
    return np.roll(matrices, -1, axis=0)
