"""The dense solver: exact for any kernel, in time cubic in the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from ..._arrays.groups import Groups
from ..._arrays.linalg import cholesky, cholesky_solve, log_determinant, row_norms, whiten
from ..._resources import require_memory
from ..._threads import threads_for
from ..._typing import Array, Indices, Sparse
from ...kernels._calculus import Tangent
from ..functional import Functional
from ..model import Batch, Model
from .base import Conditioned, Derivatives, Projection, Solver, Woodbury
from .blocks import BlockCovariance
from .local import Cross, LocalCovariance


@dataclass(frozen=True)
class DenseSolver(Solver):
    """B holds every term of the kernel, and U the mean's basis alone."""

    local: BlockCovariance
    factor: Array
    tangents: tuple[Tangent, ...]

    name = "dense"
    is_exact = True

    def base_solve(self, right: Array) -> Array:
        return cholesky_solve(self.factor, right)

    def _base_inverse(self) -> Array:
        """Return the lower triangle of B^-1."""
        with threads_for(len(self.factor)):
            return lapack.dpotri(self.factor, lower=True)[0]

    def base_inverse_blocks(self) -> Sequence[Array]:
        folded = self._blocks_of(_folded(self._base_inverse()))
        return [(blocks + blocks.mT) / 2 for blocks in folded]

    def for_keeping(self) -> Self:
        return replace(super().for_keeping(), tangents=())

    def with_local(self, local: LocalCovariance) -> Solver:
        return factor_dense(local, bool(self.tangents))

    def _blocks_of(self, matrix: Array) -> Iterator[Array]:
        return (matrix[_block_index(batch)] for batch in self.model.batches)

    def derivatives(self, vector: Array) -> Derivatives:
        inverse = self._base_inverse()
        if self.woodbury.U.size:
            correction = whiten(self.woodbury.V, self.woodbury.factor).T
            inverse = blas.dsyrk(
                -1.0, correction, 1.0, inverse, trans=True, lower=True, overwrite_c=True
            )
        inverse = _folded(inverse)
        out = Derivatives.zero(len(vector), len(self.params))
        for tangent in self.tangents:
            tangent.add_products(vector, out.products)
            tangent.add_traces(inverse, out.traces)
        self.local.add_products(vector, out.products)
        self.local.add_block_traces(self._blocks_of(inverse), out.traces)
        return out

    @property
    def n_anchors(self) -> int:
        return len(self.factor)

    def anchor_covariance(self, functional: Functional) -> Array:
        return functional.cross(self.model.shared, self.params, self.model.X)

    def anchor_coefficients(self, fit: Conditioned) -> Array:
        return fit.alpha

    def _projection(self, anchored: Array, basis: Array, local: Cross) -> Projection:
        return Projection(basis, local, anchored)

    def explained(self, projection: Projection) -> tuple[Array, Array | Sparse]:
        cross = np.asarray(projection.cross())
        return whiten(cross, self.factor), projection.local.explained() * np.sqrt(self.local.scale)

    def unexplained_variances(
        self, functional: Functional, groups: Groups, explained: Array, rest: Array
    ) -> Array:
        prior = functional.sum_variances(self.model.shared, self.params, groups)
        return prior - row_norms(explained)

    @property
    def low_ranks(self) -> None:
        return None

    def describe(self) -> str:
        return self.name


def dense_floats(model: Model) -> int:
    """Return the dense solver's peak memory, as a number of floats."""
    return (3 + 3 * len(model.shared.terms)) * len(model.X) ** 2


def require_dense_memory(model: Model) -> None:
    """Refuse a model that is too large for the dense solver."""
    require_memory(
        dense_floats(model),
        f"The dense solver on {len(model.X):,} rows",
        'Use fewer rows, or solver="auto" with a kernel made of built-in parts',
    )


def factor_dense(local: LocalCovariance, tangents: bool) -> DenseSolver:
    """Add the shared terms to `local` and factorise the sum."""
    assert isinstance(local, BlockCovariance)
    model = local.model
    gram = model.shared.gram(local.params, model.X, None, tangents)
    covariance = gram.value
    if any(np.may_share_memory(covariance, tangent.matrix) for tangent in gram.tangents):
        covariance = covariance.copy()
    for block in local.blocks:
        covariance[_block_index(block.batch)] += block.gram.value
    with threads_for(len(covariance)):
        factor = cholesky(covariance)
    woodbury = Woodbury.build(model.basis, cholesky_solve(factor, model.basis))
    return DenseSolver(local, woodbury, log_determinant(factor), factor, gram.tangents)


def _block_index(batch: Batch) -> tuple[Indices, Indices]:
    rows = np.arange(batch.rows.start, batch.rows.stop).reshape(batch.n_blocks, batch.size)
    return rows[:, :, None], rows[:, None, :]


def _folded(lower: Array) -> Array:
    """Turn the lower triangle of a symmetric W into a matrix that acts as W in any trace.

    Against a symmetric matrix, doubling one triangle is as good as filling the other, and it
    needs no slow transposed copy.
    """
    lower *= 2
    lower[np.diag_indices_from(lower)] /= 2
    return lower.T
