"""Means that respect known results, such as an election's."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._arrays.groups import Groups
from .._inference import JointEstimates
from .._typing import Array
from ._stack import Stack

# Newton's method on a logit overshoots with longer steps, and with these it reaches any share.
_LONGEST_STEP, _MOST_STEPS = 1.0, 200
# Raking converges linearly, and slowly where most people's answers are nearly certain.
_MOST_RAKINGS = 2000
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


def calibrated_shares(
    stack: Stack, values: Array, groups: Groups, known: Groups, targets: Array
) -> JointEstimates:
    """Do the same for several answers, by raking. `targets` has shape (n_answers, n_known)."""
    unshifted, free = stack.predict(values), np.isnan(targets[0])
    shares, sums = unshifted.reshape(len(targets), -1), known.matrix
    for _ in range(_MOST_RAKINGS):
        factors = np.where(free, 1.0, targets / (shares @ sums.T))
        shares = shares * factors[:, known.codes]
        shares /= shares.sum(axis=0)
        if np.abs(factors - 1).max() < _TOLERANCE:
            break
    # How the shares move with their logarithms, and with each known group's factors.
    by_row = sparse.vstack(list(map(sparse.diags_array, shares)))
    slopes = sparse.diags_array(shares.ravel()) - by_row @ by_row.T
    spread = stack.for_each_answer(replace(known, weights=np.ones(len(values))).matrix).T
    wanted, fixed = (stack.for_each_answer(g.matrix) @ slopes for g in (groups, known))
    # The shares' sum is already settled, so the last answer's target adds nothing.
    used = np.flatnonzero(np.tile(~free, len(targets) - 1))
    inverse = sparse.csr_array(
        sparse.linalg.inv((fixed @ spread)[used][:, used].tocsc()).reshape(len(used), -1)
    )
    both = stack.totals(values, unshifted, sparse.vstack([wanted, fixed[used]]) * (1 / unshifted))
    return both.net_of((wanted @ spread)[:, used] @ inverse).with_mean(
        (shares @ groups.matrix.T).ravel()
    )
