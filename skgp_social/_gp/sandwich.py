"""How much each unit's own errors move the posterior mean of a functional."""

import numpy as np

from .._arrays.influence import Influence
from .._resources import chunks, progress
from .._typing import Array
from .posterior import Posterior
from .solver import Projection

# With fewer functionals at a time, the time goes into reading the low-rank factor again.
_FEWEST_AT_ONCE = 32


def unit_influence(posterior: Posterior, projection: Projection) -> Influence:
    """Return the sandwich of each functional. Each weighs every row, so that sets the cost."""
    solver, alpha = posterior.solver, posterior.fit.alpha[:, None]
    clusters = None if posterior.clusters is None else posterior.clusters.matrix

    def by_cluster(of_blocks: Array) -> Array:
        return of_blocks if clusters is None else clusters @ of_blocks

    def inner(left: Array, right: Array) -> Array:
        return by_cluster(solver.model.block_sums(left, right))

    residual, ones = solver.local.multiply(alpha), np.ones_like(alpha)
    # Each unit's mean squared whitened residual, shrunk towards one by a row's worth.
    loudness = (1 + inner(residual, alpha)) / (1 + inner(ones, ones))
    pieces, at_once = [], min(_FEWEST_AT_ONCE, solver.woodbury.V.shape[1])
    for some in progress(list(chunks(len(projection.features), len(alpha), at_once)), "Groups"):
        weights = posterior.outcome_weights(projection.of(some))
        spread = solver.local.multiply(weights)
        expected = by_cluster(solver.block_quadratics(spread))
        scores, variances = inner(weights, residual), inner(weights, spread)
        pieces.append(Influence.of_clusters(scores, variances, expected, loudness))
    return Influence(*np.hstack(pieces))
