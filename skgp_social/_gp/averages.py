"""The posterior of averages of a functional, without the covariance of all their rows."""

import numpy as np

from .._arrays.groups import Groups, equal_sized
from .._arrays.linalg import row_norms
from .._resources import chunks
from .._typing import Array
from ..kernels._nodes import Sum
from .functional import Functional
from .posterior import Posterior
from .solver import Projection
from .structured import StructuredSolver

# An average's prior variance beyond the low-rank part is estimated from this many of its rows:
# first from a few, and from many only if it is more than a negligible share of the whole.
_THINNED_SIZES = (64, 2048)
_NEGLIGIBLE_SHARE = 4e-3


def average_variances(
    posterior: Posterior, functional: Functional, groups: Groups, projection: Projection
) -> Array:
    """Return the posterior variance of each average, given the averages' `projection`."""
    model, params = posterior.solver.model, posterior.solver.params
    gained, lost_shared, lost_local = posterior.roots(projection)
    variance = sum(map(row_norms, gained)) - row_norms(lost_local)
    if functional.seen(model.local).terms:
        cells, owners = groups.split(functional.points[0][:, model.block_column])
        variance += np.bincount(owners, _prior_variances(functional, cells, model.local, params))
    if isinstance(posterior.solver, StructuredSolver):
        variance += _beyond_low_rank(posterior, functional, groups, variance)
    else:
        prior = _prior_variances(functional, groups, model.shared, params)
        variance += prior - row_norms(lost_shared)
    return np.maximum(variance, 0.0)


def _beyond_low_rank(
    posterior: Posterior, functional: Functional, groups: Groups, variance: Array
) -> Array:
    """Return the prior variance that the anchors miss, which matters when extrapolating."""
    solver = posterior.solver
    shared = functional.only(solver.model.shared)
    node = shared.seen(solver.model.shared)
    key = solver.model.radii(functional.points[0], node)
    for most in _THINNED_SIZES:
        rows, thinned = groups.thinned(most, key)
        covered = row_norms(solver.explained(posterior.project(shared[rows], thinned))[0])
        missed = _prior_variances(shared[rows], thinned, node, solver.params) - covered
        if len(rows) == len(functional) or np.all(missed <= _NEGLIGIBLE_SHARE * variance):
            break
    return np.maximum(missed, 0.0)


def _prior_variances(functional: Functional, groups: Groups, node: Sum, params: Array) -> Array:
    """Return the prior variance of each sum, at a cost quadratic in the groups' sizes."""
    out = np.zeros(groups.n_groups)
    for batch in equal_sized(groups.codes) if functional.seen(node).terms else ():
        size = batch.shape[1]
        for members in (batch[some] for some in chunks(len(batch), size**2)):
            # A group on its own takes the kernels' faster path, without a batch axis.
            rows = members if len(members) > 1 else members[0]
            for band in chunks(size, rows.size):
                near, onward = rows[..., band], rows[..., band.start :]
                weights = groups.weights[onward]
                weights[..., near.shape[-1] :] *= 2  # For the mirror image below the diagonal.
                prior = functional[near].covariance(node, params, functional[onward])
                sums = groups.weights[near][..., None, :] @ prior @ weights[..., None]
                out[groups.codes[members[:, 0]]] += sums.ravel()
    return out
