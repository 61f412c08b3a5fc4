"""Effects that take time: which lags a fit keeps, and how far a lasting change has acted.

Every fit has each covariate's three shortest lag terms. It has the rest only as far as the evidence
asks for them, which spares the precision of effects that arrive at once. No interval for a later
horizon may rest on that shrinkage. So each such question first frees all the lags of its own
covariate, at the fitted hyperparameters.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from .._effects import Horizon
from .._gp.posterior import Mixture, Posterior
from .._typing import Array, Mask
from ._space import InputSpace

# The prior widths that are tried for a covariate's lags, as shares of the mean's.
_WIDTHS = np.geomspace(1e-6, 0.1, 26)
# Lags that add less to the log evidence would be shrunk to almost nothing, and cost a second
# search.
_LEAST_GAIN = 0.5
# The short lags' prior width, in standard deviations of outcome and covariate: a typical effect.
_SHORT_WIDTH = 0.15
# The size of the random walk that a single series allows for, over that of its fitted trend.
# Chosen by benchmarks/series_coverage.py.
WALK_SHARE = 0.5
# Up to so many rows give the size of a trend.
_ROWS_FOR_SIZE = 1000


def with_short_lags(space: InputSpace, latent_variance: float) -> InputSpace:
    """Add the shortest lags of each covariate that moves over time."""
    for column in space.longest_lags:
        lags = space.lags_of(column, short=True)
        space = space.with_lags(lags.with_width(_SHORT_WIDTH * latent_variance**0.5))
    return space


def with_evident_lags(space: InputSpace, posterior: Posterior) -> tuple[InputSpace, float]:
    """Add any lags that raise the log evidence, each at its best width; also return the gain."""
    widths, values = _WIDTHS * space.layout.mean_width, space.design.rows.values
    offered, total = [], 0.0
    for column in space.longest_lags:
        lags = space.lags_of(column, short=False)
        gain = posterior.evidence_gains(space.lag_basis(lags, values), widths).max()
        offered += [(gain, lags)] if gain > _LEAST_GAIN else []
    # One covariate's lags can stand in for another's, so each is judged again after the stronger.
    for _, lags in sorted(offered, key=lambda entry: -entry[0]):
        basis = space.lag_basis(lags, values)
        if (gains := posterior.evidence_gains(basis, widths)).max() > _LEAST_GAIN:
            width = float(widths[gains.argmax()])
            space = space.with_lags(lags.with_width(width))
            posterior, total = posterior.with_basis(width * basis), total + gains.max()
    return space, total


def with_free_lags(
    space: InputSpace, posterior: Mixture, columns: list[int], trend_size: float
) -> tuple[InputSpace, Mixture]:
    """Add these features' lags under the mean's wide prior.

    The trends of a single series are smooth. If it is really a random walk, they take its slow
    changes for better known than they are, and long lags give a spurious regression. So a walk in
    proportion to `trend_size` is added, in equal independent parts for each feature.
    """
    width, part = space.layout.mean_width, WALK_SHARE * trend_size / len(columns) ** 0.5
    freed = [space.lags_of(c, short=False).with_width(width, part) for c in columns]
    basis = np.hstack([space.lag_basis(lags, space.design.rows.values) for lags in freed])
    return reduce(InputSpace.with_lags, freed, space), posterior.with_basis(basis)


def series_trend_size(space: InputSpace, posterior: Posterior) -> float:
    """Return the standard deviation of a single series' fitted trends; zero for a panel."""
    if space.history is None or len(space.history.units) > 1:
        return 0.0
    values, time = space.design.rows.values, space.place("time")
    evenly = np.argsort(values[:, space.schema.roles["time"]])[:: 1 + len(values) // _ROWS_FOR_SIZE]
    whole = space.values(values[evenly])
    trends = tuple(term for term in posterior.solver.model.signal.terms if time in term.columns)
    return float(posterior.means(replace(whole, basis=0 * whole.basis, terms=trends)).std())


def passed_filters(
    space: InputSpace,
    direction: Array,
    target: Array | None,
    horizon: Horizon,
    longest: int,
    values: Array,
) -> tuple[Array, Mask | None]:
    """Return how far a change has passed each filter at these rows, and to which rows it applies.

    A sustained change began with the panel. But a change to a `target` that is one of two values,
    or a category, applies to the rows that have it, for as long as they really had it.
    """
    history, at = space.history, space.locate(values)
    assert history is not None
    if isinstance(horizon, int):
        return history.responses(np.full(len(values), float(horizon))), None
    since_start = history.responses(np.minimum(history.ages(at), longest))
    moved = np.flatnonzero(direction)
    seen = space.schema.expand(space.design.rows.values)[:, moved]
    low, high = seen.min(axis=0), seen.max(axis=0)
    if target is None or not np.all((seen == low) | (seen == high)):
        return since_start, None

    def has_target(features: Array) -> Mask:
        return np.all(np.abs(features - target[moved]) <= 1e-9 * (high - low), axis=1)

    if not has_target(seen).any():
        return since_start, None
    path = history.cells.matrix @ has_target(seen)
    first = np.where(at.known, path[at.first], 1.0)[:, None]
    applies = has_target(space.schema.expand(values)[:, moved])
    return first * since_start + history.filtered_changes(path, at), applies
