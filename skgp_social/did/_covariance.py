"""Learn the covariance of the units' paths.

It is the mode under an inverse-Wishart prior around a stationary kernel, found by EM. The part that
the units add to the kernel holds their shared factors, as the weights of a synthetic control do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from .._storage import stored
from .._typing import Array
from ._base_kernel import BaseKernel
from ._paths import Paths, Patterns

# Rounds for the kernel, and then of EM for the covariance. Each cuts the error to under a half.
_KERNEL_ROUNDS, _COVARIANCE_ROUNDS = 3, 3
# So many units settle the covariance.
_MOST_UNITS = 4000
# However many controls there are, the kernel need not count for more than these.
_MOST_PRIOR_UNITS = 100
# Of the outcome's variance. It keeps the covariance invertible for data without noise.
_LEAST_STEP_VARIANCE = 1e-9


@dataclass(frozen=True)
class Shrinkage:
    """The tuned constants. benchmarks/calibrate_did.py chose them.

    Attributes
    ----------
    prior_units : float
        How many units the kernel is worth, for each control.
    prior_periods : float
        How many periods' worth of a typical unit's variance each unit's own is shrunk by.
    weight_power : float
        A unit's weight is its variance to minus this power.
    factor_edge : float
        A factor counts as shared if it is this many times as large as chance would make the
        largest.
    """

    prior_units: float = 2.0
    prior_periods: float = 6.0
    weight_power: float = 0.5
    factor_edge: float = 1.0


@stored("path_covariance")
@dataclass(frozen=True)
class PathCovariance:
    """What was learned about the units' paths.

    Attributes
    ----------
    matrix : ndarray of shape (n_periods, n_periods)
        The covariance by which they are predicted.
    scales : ndarray of shape (n_units,)
        Each unit's variance, over a typical one's.
    weights : ndarray of shape (n_units,)
        How much each counts as a control.
    n_units : float
        How many units the `matrix` is worth, those of the prior included. It is infinite if the
        matrix was not learned.
    sample_share : float
        The real units' share of that.
    level_variance : float
        What is added to the variance of the units' levels.
    """

    matrix: Array
    scales: Array
    weights: Array
    n_units: float
    sample_share: float
    level_variance: float = 0.0


def learn_covariance(
    grids: Array,
    everyone: Patterns,
    times: Array,
    weights: Array,
    n_controls: float,
    tuning: Shrinkage,
) -> PathCovariance:
    """Learn from the untreated cells of `everyone`, given the units' sampling `weights`."""
    untreated = everyone.seen[everyone.of_unit]
    informative = np.flatnonzero(untreated.sum(axis=1) > 1)
    steps = np.diff(grids[0]) * (followed := untreated[:, 1:] & untreated[:, :-1])
    steps = (steps - steps.sum(axis=0) / followed.sum(axis=0).clip(1)) * followed
    # Spread over the units' roughness, so that neither their order nor their names matter.
    order = informative[np.argsort(np.sum(steps[informative] ** 2, axis=1))]
    used = order[:: len(order) // _MOST_UNITS + 1]
    levels = np.mean(grids[0][used], axis=1, where=untreated[used])
    least = _LEAST_STEP_VARIANCE * np.var(grids[0], where=untreated) or 1.0
    kernel = BaseKernel(times, max(np.sum(steps**2) / max(followed.sum(), 1), least), levels.var())
    patterns, own = Patterns.of(untreated[used]), weights[used]

    def variance_scales(paths: Paths) -> Array:
        squares, counts = paths.misfits()
        typical = squares.sum() / counts.sum() or 1.0
        return (tuning.prior_periods + squares / typical) / (tuning.prior_periods + counts)

    first = Paths.of(patterns, grids[:, used], own, kernel.matrix(), np.inf)
    net, relative = first.net(grids[:, used])[None], variance_scales(first) ** -tuning.weight_power

    def moments(covariance: Array) -> Array:
        return Paths.of(patterns, net, own * relative, covariance, 0.0).moments(relative)

    kernel.fit(moments(kernel.matrix()), len(used))
    sample = moments(kernel.matrix())
    edge = tuning.factor_edge * (1 + np.sqrt(len(times) / min(len(used), _MOST_PRIOR_UNITS))) ** 2
    for _ in range(_KERNEL_ROUNDS):
        # Shared factors would inflate the kernel, and shrinking towards that would blur them.
        sizes, axes = eigh(sample, base := kernel.matrix())
        factors = base @ axes[:, sizes > edge] * np.sqrt(sizes[sizes > edge] - 1)
        kernel.fit(sample - factors @ factors.T, len(used))
        if not factors.size:
            break
    n_prior = min(tuning.prior_units * n_controls * len(used) / len(order), _MOST_PRIOR_UNITS)
    share, matrix = len(used) / (len(used) + n_prior), (base := kernel.matrix())
    for _ in range(_COVARIANCE_ROUNDS):
        matrix = (1 - share) * base + share * moments(matrix)
    scales = variance_scales(Paths.of(everyone, grids, weights, base, np.inf))
    return PathCovariance(
        matrix, scales, weights * scales**-tuning.weight_power, len(used) + n_prior, share
    )
