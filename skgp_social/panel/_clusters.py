"""Which rows of a panel may share errors, and the sandwich that follows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._arrays.groups import Groups
from .._data import Design
from .._gp.model import Model
from .._gp.posterior import Posterior
from .._gp.posterior.sandwich import Crossing, Sandwich, Scores
from .._gp.solvers import Projection
from .._inference import JointEstimates, VarianceRule
from .._typing import Array, Indices
from ._decomposition import Decomposition, Factor
from ._prior import CLUSTER_ROLES, intercept_roles
from ._space import InputSpace

# With fewer periods, the covariance of units within them is too noisy to add by default.
_FEWEST_PERIODS = 12


def check_clusters(design: Design) -> None:
    """Refuse a column of clusters that has only one."""
    for role in set(CLUSTER_ROLES) & set(design.schema.roles):
        if np.ptp(design.rows.values[:, design.schema.roles[role]]) == 0:
            name = design.schema.role_name(role)
            raise ValueError(f"Clustering needs at least 2 clusters, but {name!r} has one value.")


def clustered_roles(design: Design, variance: str) -> list[str]:
    """Return the roles by which errors are clustered. Without any, each row is on its own."""
    given = [role for role in CLUSTER_ROLES if role in design.schema.roles]
    grouped, periods = intercept_roles(design), design.codes("time")
    roles = given or [role for role in grouped if role == "unit"]
    shares_shocks = (
        "time" in grouped and periods is not None and periods.max() + 1 >= _FEWEST_PERIODS
    )
    return [*roles, "time"] if variance == "robust" and shares_shocks and not given else roles


def sandwich_for(
    space: InputSpace, model: Model, variance: str, is_linear: bool
) -> Callable[[Posterior], Sandwich] | None:
    """Return what makes the sandwich of a posterior of this `model`."""
    if variance == "posterior":
        return None
    ways = [
        _codes(space.design, role)[model.order] for role in clustered_roles(space.design, variance)
    ]
    blocks = np.repeat(np.arange(model.n_blocks), model.block_sizes)
    if variance == "cluster":
        factors = [Factor(f.column) for f in space.mean.parts.factors] if is_linear else []
        return partial(_PlainSandwich, space=space, ways=ways or [blocks], absorbed=factors)
    # A unit's own errors are always allowed for, so the main clusters must hold whole units.
    units = _codes(space.design, "unit")[model.order] if len(space.cuts) else blocks
    main = next((way for way in ways if _is_nested(units, way)), units)
    clusters = Groups(
        main[np.cumsum(model.block_sizes) - 1], np.ones(model.n_blocks), main.max() + 1
    )
    crossings = [Crossing.of(way, main) for way in ways if not _is_nested(way, main)]
    return partial(Sandwich, clusters=clusters, crossings=crossings)


class _PlainSandwich(Sandwich):
    """The clustered variance with the small-sample factors of fixest and Stata's reghdfe."""

    def __init__(
        self, posterior: Posterior, space: InputSpace, ways: list[Indices], absorbed: list[Factor]
    ) -> None:
        model = posterior.solver.model
        super().__init__(posterior, Groups.each(model.n_blocks))
        levels = [np.unique(model.X[:, f.column], return_inverse=True)[1] for f in absorbed]
        if absorbed:
            weights = None if space.design.weights is None else space.design.weights[model.order]
            parts = Decomposition.of(self.residual, model.X, absorbed, weights)
            within = self.residual - sum(parts.means(self.residual, model.X))
            self.residual = within - np.average(within, axis=0, weights=weights)
        kept = _without_singletons(levels, len(model.X))
        slopes = space.mean.parts.within if absorbed else space.mean.covariates
        free = [codes for codes in levels if not any(_is_nested(codes, way) for way in ways)]
        size = 1 + len(slopes.variances) + sum(len(np.unique(codes[kept])) - 1 for codes in free)
        self.n_clusters = min(len(np.unique(way[kept])) for way in ways)
        rows_factor = (len(kept) - 1) / max(len(kept) - size, 1)
        self.factor = rows_factor * self.n_clusters / max(self.n_clusters - 1, 1)
        self.ways = [Crossing.of(way, ways[0]) for way in ways]

    def added_to(self, estimates: JointEstimates, projection: Projection) -> JointEstimates:
        found = super().added_to(estimates, projection)
        return replace(found, rule=VarianceRule(floor=0.0), n_clusters=self.n_clusters)

    def _scores(self, weights: Array, spread: Array) -> Scores:
        scores = np.sqrt(self.factor) * weights * self.residual
        added = np.vstack([way.clusters @ scores for way in self.ways])
        removed = np.vstack([scores[:0], *(way.cells @ scores for way in self.ways[1:])])
        return Scores(added, removed, np.full(scores.shape[1], self.n_clusters - 1.0))


def _codes(design: Design, role: str) -> Indices:
    codes = design.codes(role)
    assert codes is not None
    return codes


def _is_nested(inner: Indices, outer: Indices) -> bool:
    """Return whether each level of `inner` lies within one of `outer`."""
    owners = np.empty(inner.max() + 1, int)
    owners[inner] = outer
    return bool(np.all(owners[inner] == outer))


def _without_singletons(levels: Sequence[Indices], n_rows: int) -> Indices:
    """Return the rows that no fixed effect fits exactly."""
    kept = np.arange(n_rows)
    while np.any(alone := [np.bincount(codes[kept])[codes[kept]] == 1 for codes in levels]):
        kept = kept[~np.any(alone, axis=0)]
    return kept
