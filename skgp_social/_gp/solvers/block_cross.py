"""The covariance of functionals with the observations, through the units' own terms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from ..._arrays.groups import Groups, equal_sized
from ..._arrays.linalg import clumped_product, row_norms
from ..._resources import chunks
from ..._typing import Array, Indices, Sparse
from ..functional import Functional
from .local import Cross

if TYPE_CHECKING:
    from .blocks import Block, BlockCovariance


@dataclass(frozen=True)
class BlockCross(Cross):
    """c is `plain`, and F is `white`."""

    plain: Sparse
    white: Sparse

    @property
    def support(self) -> Sparse:
        return self.plain

    def of(self, rows: slice | Indices) -> Self:
        return replace(self, plain=self.plain[rows], white=self.white[rows])

    def times(self, right: Array) -> Array:
        return clumped_product(self.plain, right)

    def toarray(self) -> Array:
        return self.plain.toarray()

    def explained(self) -> Sparse:
        return self.white

    def explained_variances(self) -> Array:
        return row_norms(self.white)


def block_cross(
    local: "BlockCovariance", functional: Functional, groups: Groups | None
) -> BlockCross:
    """Return the covariance of each row, or of each group's sum."""
    model, pieces = local.model, []
    cells = _cells(local, functional, groups) if functional.seen(model.local).terms else ()
    for block, which, rows in cells:
        batch, owners = block.batch, rows
        plain = functional[rows].cross(model.local, local.params, batch.of(model.X)[which])
        if groups is not None:
            plain, owners = groups.weights[rows][:, None] @ plain, groups.codes[rows[:, :1]]
        columns = batch.start + batch.size * which[:, None, None] + np.arange(batch.size)
        scale = local.scale[columns]
        white = (plain * scale**0.5) @ block.whitener[which if len(block.whitener) > 1 else 0].mT
        pieces.append((plain * scale, white, *np.broadcast_arrays(owners[..., None], columns)))

    shape = len(functional) if groups is None else groups.n_groups, len(model.X)
    if not pieces:
        return BlockCross(sparse.csr_array(shape), sparse.csr_array(shape))
    plain, white, *places = (
        np.concatenate(parts, axis=None) for parts in zip(*pieces, strict=True)
    )
    return BlockCross(*(sparse.csr_array((part, places), shape) for part in (plain, white)))


def _cells(
    local: "BlockCovariance", functional: Functional, groups: Groups | None
) -> Iterator[tuple["Block", Indices, Indices]]:
    """Yield a few cells of one size at a time: their batch, their units in it, and their rows.

    A cell holds the rows of one known unit; with `groups`, those that are in one group.
    """
    column = local.model.block_column
    ids: Array = functional.points[0][:, column]
    cells = np.unique(ids, return_inverse=True)[1] if groups is None else groups.split(ids)[0].codes
    for block in local.blocks:
        known, size = block.batch.of(local.model.X)[:, 0, column], block.batch.size
        place = np.searchsorted(known, ids).clip(max=len(known) - 1)
        found = np.flatnonzero(known[place] == ids)
        for members in equal_sized(cells[found]):
            for some in chunks(len(members), size * (members.shape[1] + size)):
                rows = found[members[some]]
                yield block, place[rows[:, 0]], rows
