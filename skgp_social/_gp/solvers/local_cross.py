"""The covariance of functionals with the observations, through the units' own terms."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..._arrays.groups import Groups, equal_sized
from ..._resources import chunks
from ..._typing import Array, Indices, Sparse
from ..functional import Functional
from .blocks import Block, BlockCovariance


def local_cross(
    local: BlockCovariance, functional: Functional, groups: Groups | None
) -> tuple[Sparse, Sparse]:
    """Return that covariance c, for each row or each group's sum, and ``c L^-T``."""
    model, pieces = local.model, []
    cells = _cells(local, functional, groups) if functional.seen(model.local).terms else ()
    for block, which, rows in cells:
        batch, owners = block.batch, rows
        plain = functional[rows].cross(model.local, local.params, batch.of(model.X)[which])
        if groups is not None:
            plain, owners = groups.weights[rows][:, None] @ plain, groups.codes[rows[:, :1]]
        columns = batch.start + batch.size * which[:, None, None] + np.arange(batch.size)
        plain = plain * local.scale[columns]
        white = plain @ block.whitener[which if len(block.whitener) > 1 else 0].mT
        pieces.append((plain, white, *np.broadcast_arrays(owners[..., None], columns)))

    shape = len(functional) if groups is None else groups.n_groups, len(model.X)
    if not pieces:
        return sparse.csr_array(shape), sparse.csr_array(shape)
    plain, white, *places = (
        np.concatenate(parts, axis=None) for parts in zip(*pieces, strict=True)
    )
    return sparse.csr_array((plain, places), shape), sparse.csr_array((white, places), shape)


def _cells(
    local: BlockCovariance, functional: Functional, groups: Groups | None
) -> Iterator[tuple[Block, Indices, Indices]]:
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
