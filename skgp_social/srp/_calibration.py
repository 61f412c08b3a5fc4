"""Means that respect known results, such as an election's."""

import numpy as np
from scipy import sparse

from .._arrays.groups import Groups
from .._typing import Array
from ._link import inverse_link, link, link_slope
from ._stack import Stack
from ._totals import AreaLoadings, Totals


def calibrated(
    stack: Stack, values: Array, groups: Groups, known: Groups, targets: Array
) -> Totals:
    """Shift predictions on the link scale until the `known` groups' means meet their `targets`.

    A target of NaN leaves its group alone. Each shift is a function of the predictions, so the
    means of `groups` lose the part of their uncertainty that the targets settle.
    """
    binary, sums, free = stack.encoding.binary, known.matrix, np.isnan(targets)
    unshifted = stack.predict(values)
    linear, shifts = link(unshifted, binary), np.zeros(len(targets))
    for _ in range(200):
        predictions = inverse_link(linear + shifts[known.codes], binary)
        slopes = link_slope(predictions, binary)
        step = np.where(free, 0.0, targets - sums @ predictions) / (sums @ slopes)
        shifts += step.clip(-1, 1) if binary else step
        if np.abs(step).max() < 1e-10:
            break
    exposure = sparse.csr_array(
        (groups.weights * slopes, (groups.codes, known.codes)), (groups.n_groups, known.n_groups)
    )
    settled = exposure * (~free / (sums @ slopes))
    # The deep model's errors are on the link scale too, so the shift rescales their effect.
    rescale = slopes / link_slope(inverse_link(linear, binary), binary)
    both = Totals.of(stack, values, unshifted, sparse.vstack([groups.matrix, sums]) * rescale)
    ours, theirs = slice(groups.n_groups), slice(groups.n_groups, None)
    return Totals(
        groups.matrix @ predictions,
        both.on_terms[ours] - settled @ both.on_terms[theirs],
        AreaLoadings(both.on_areas.own[ours], settled.tocsr(), both.on_areas.own[theirs]),
        both.gap[ours] - settled @ both.gap[theirs],
    )
