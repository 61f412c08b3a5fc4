"""Slopes and contrasts of the stack's predictions."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._arrays.groups import Groups
from .._effects import Change, Estimates
from .._resources import chunks
from .._typing import Array
from ._stack import Stack
from ._totals import Totals

# Trees and neighbours are step functions, so a slope is a difference over this many standard
# deviations to either side.
_SLOPE_STEP = 0.25
_TYPICAL_TERMS = 256


def contrast(
    stack: Stack, variants: Sequence[Array], signs: Array, groups: Groups | None
) -> Estimates:
    """Estimate the sum of predictions at some `variants` of the rows, with one sign per row."""
    if groups is not None:
        sums = sparse.hstack([groups.matrix * column for column in signs.T])
        values = np.vstack(variants)
        return Totals.of(stack, values, stack.predict(values), sums).estimates(stack.encoding)
    found = []
    for rows in chunks(len(signs), _TYPICAL_TERMS):
        each = Groups.each(len(signs[rows]))
        some = [variant[rows] for variant in variants]
        found.append(contrast(stack, some, signs[rows], each)[:2])
    return Estimates(*np.hstack(found))


def slope(
    stack: Stack, seen: Array, position: int, values: Array, groups: Groups | None
) -> Estimates:
    """Estimate the slope in the column whose training values are `seen`."""
    # A number with few values moves at least halfway to the next.
    step = max(_SLOPE_STEP * seen.std(), float(np.median(np.diff(np.unique(seen)))) / 2)
    at = values[:, position]
    # A step that starts within the data ends there too, because trees are flat beyond it.
    inside = (seen.min() <= at) & (at <= seen.max())
    low, high = (
        np.where(inside, end.clip(seen.min(), seen.max()), end) for end in (at - step, at + step)
    )
    signs = np.outer(1 / (high - low), [1, -1])
    return contrast(stack, Change(position, low, high).ends(values), signs, groups)
