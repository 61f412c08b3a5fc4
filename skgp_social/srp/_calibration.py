"""Means that respect known results, such as an election's."""

import numpy as np
from scipy import sparse

from .._arrays.groups import Groups
from .._inference import JointEstimates
from .._typing import Array
from ._stack import Stack

# Newton's method on a logit overshoots with longer steps, and with these it reaches any share.
_LONGEST_STEP, _MOST_STEPS = 1.0, 200
# Targets are met to the digits that anyone prints.
_TOLERANCE = 1e-10


def calibrated(
    stack: Stack, values: Array, groups: Groups, known: Groups, targets: Array
) -> JointEstimates:
    """Shift predictions on the link scale until the `known` groups' means meet their `targets`.

    A target of NaN leaves its group alone. Each shift is a function of the predictions, so the
    means of `groups` lose the part of their uncertainty that the targets settle.
    """
    likelihood, sums, free = stack.encoding.likelihood, known.matrix, np.isnan(targets)
    unshifted = stack.predict(values)
    latent, shifts = likelihood.link(unshifted), np.zeros(len(targets))
    for _ in range(_MOST_STEPS):
        predictions = likelihood.mean(latent + shifts[known.codes])
        slopes = likelihood.mean_slope(predictions)
        step = np.where(free, 0.0, targets - sums @ predictions) / (sums @ slopes)
        shifts += likelihood.limit_step(step, _LONGEST_STEP)
        if np.abs(step).max() < _TOLERANCE:
            break
    exposure = sparse.csr_array(
        (groups.weights * slopes, (groups.codes, known.codes)), (groups.n_groups, known.n_groups)
    )
    settled = exposure * (~free / (sums @ slopes))
    # The deep model's errors are on the link scale too, so the shift rescales their effect.
    rescale = slopes / likelihood.mean_slope(likelihood.mean(latent))
    both = stack.totals(values, unshifted, sparse.vstack([groups.matrix, sums]) * rescale)
    return both.net_of(settled).with_mean(groups.matrix @ predictions)
