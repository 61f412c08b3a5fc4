"""The block-diagonal part A of the covariance: each unit's own terms, plus noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._arrays.groups import Groups
from ..._arrays.linalg import log_determinant, lower_inverse
from ..._resources import chunks, require_memory
from ..._typing import Array
from ...kernels._calculus import Gram
from ...kernels._nodes import sum_of
from ..functional import Functional
from ..model import Batch, Model
from .block_cross import block_cross
from .local import Cross, LocalCovariance

# NumPy's batched inverse ignores a triangle's zeros, which pays only below this size.
_LEAST_LAPACK_SIZE = 12
# Arrays of a block's size that are alive at once, besides the tangents.
_COPIES_PER_BLOCK = 5


@dataclass(frozen=True)
class Block:
    """A batch's covariances, their inverses, and the inverses of their Cholesky factors."""

    batch: Batch
    gram: Gram
    inverse: Array
    whitener: Array


@dataclass(frozen=True)
class BlockCovariance(LocalCovariance):
    """Each unit's block, factorised whole."""

    blocks: tuple[Block, ...]

    def solve(self, right: Array) -> Array:
        return self._apply([block.inverse for block in self.blocks], right)

    def multiply(self, right: Array) -> Array:
        return self._apply([block.gram.value for block in self.blocks], right)

    def innovations(self, right: Array) -> Array:
        return self._apply([block.whitener for block in self.blocks], right)

    def _apply(self, matrices: list[Array], right: Array) -> Array:
        out = np.empty(right.shape)
        for batch, matrix in zip(self.model.batches, matrices, strict=True):
            batch.multiply(matrix, right, out)
        return out

    def inverse_diagonal(self) -> Array:
        out = np.empty(len(self.scale))
        for block in self.blocks:
            block.batch.of(out)[:] = np.diagonal(block.inverse, axis1=1, axis2=2)
        return out

    def inverse_blocks(self) -> Sequence[Array]:
        return [block.inverse for block in self.blocks]

    def add_traces(self, root: Array, out: Array) -> None:
        def weights(block: Block) -> Array:
            own = block.batch.of(root)
            if len(block.inverse) == 1 and block.batch.size > own.shape[2]:
                # Only their sum is needed, and long blocks would not fit side by side.
                beside = own.transpose(1, 0, 2).reshape(block.batch.size, -1)
                return len(own) * block.inverse - beside @ beside.T
            return block.inverse - own @ own.mT

        self.add_block_traces(map(weights, self.blocks), out)

    def add_block_traces(self, weights: Iterator[Array], out: Array) -> None:
        """Add ``sum(W * dA)`` per hyperparameter, given W's blocks batch by batch."""
        for block, blocks_of_w in zip(self.blocks, weights, strict=True):
            if len(blocks_of_w) > len(block.inverse):
                blocks_of_w = blocks_of_w.sum(axis=0, keepdims=True)
            for tangent in block.gram.tangents:
                tangent.add_traces(blocks_of_w, out)

    def add_products(self, vector: Array, out: Array) -> None:
        for block in self.blocks:
            for tangent in block.gram.tangents:
                tangent.add_products(block.batch.of(vector), block.batch.of(out))

    def cross(self, functional: Functional, groups: Groups | None) -> Cross:
        return block_cross(self, functional, groups)

    def prior_variances(self, functional: Functional, groups: Groups) -> Array:
        model = self.model
        if not functional.seen(model.local).terms:
            return np.zeros(groups.n_groups)
        cells, owners = groups.split(functional.points[0][:, model.block_column])
        variances = functional.sum_variances(model.local, self.params, cells)
        return np.bincount(owners, variances).astype(float)

    def split(self, functional: Functional, width: int) -> list[Functional]:
        pieces = chunks(len(functional), width + self.model.batches[-1].size)
        return [functional[rows] for rows in pieces]


def factor_blocks(
    model: Model,
    params: Array,
    tangents: bool = False,
    weights: Array | None = None,
    extra: Array | None = None,
) -> BlockCovariance:
    """Evaluate and factorise A, with any `extra` noise variance per row.

    Sampling `weights` enter as in a multilevel pseudo-likelihood: a unit's mean weight divides
    its whole block, and a row's own weight divides its noise. Weighting the noise alone would
    do nothing where trends dominate it; weighting rows of the block unequally would keep unit
    intercepts from cancelling.
    """
    node = sum_of(*model.local.terms, *model.noise.terms)
    distinct = (len(b.patterns) if weights is extra is None else b.n_blocks for b in model.batches)
    require_memory(
        (_COPIES_PER_BLOCK + tangents * len(params))
        * sum(n * b.size**2 for n, b in zip(distinct, model.batches, strict=True)),
        f"A panel whose longest unit has {model.batches[-1].size:,} rows",
        "Aggregate to fewer periods",
    )
    blocks, total, scale = [], 0.0, np.ones(len(model.X))
    for batch in model.batches:
        gram = node.gram(params, batch.patterns, None, tangents)
        if weights is not None:
            own = batch.of(weights)
            batch.of(scale)[:] = of_unit = 1 / own.mean(axis=1, keepdims=True)
            noise = model.noise.gram(params, batch.patterns, None).value
            gram = Gram(gram.value * of_unit[..., None] + noise * (1 / own - of_unit)[..., None])
        if extra is not None:
            shape = (batch.n_blocks, batch.size, batch.size)
            spread = (replace(t, matrix=np.broadcast_to(t.matrix, shape)) for t in gram.tangents)
            gram = Gram(gram.value + batch.of(extra)[..., None] * np.eye(batch.size), tuple(spread))
        factor = np.linalg.cholesky(gram.value)
        total += log_determinant(factor) * batch.n_blocks / len(factor)
        whitener = _invert_triangles(factor)
        blocks.append(Block(batch, gram, whitener.mT @ whitener, whitener))
    return BlockCovariance(model, params, total, scale, tuple(blocks))


def _invert_triangles(factors: Array) -> Array:
    if factors.shape[-1] < _LEAST_LAPACK_SIZE:
        return np.linalg.inv(factors)
    return np.array([lower_inverse(factor) for factor in factors])
