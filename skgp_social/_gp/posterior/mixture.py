"""Posteriors at several settings of the hyperparameters, as one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._arrays.groups import Groups
from ..._inference import Covariance, Deferred, JointEstimates, Root, independent
from ..._typing import Array
from ..functional import Functional
from .conditional import Posterior
from .roughness import Roughness
from .sandwich import Sandwich


@dataclass(frozen=True)
class Mixture:
    """Equally weighted `members`, and the posterior at the hyperparameters' `mode`."""

    mode: Posterior
    draws: tuple[Posterior, ...] = ()

    @property
    def members(self) -> tuple[Posterior, ...]:
        """The `draws` of the hyperparameters; or the mode, if there are none."""
        return self.draws or (self.mode,)

    def with_basis(self, basis: Array) -> "Mixture":
        """Give every member more basis functions."""
        return Mixture(self.mode.with_basis(basis), tuple(d.with_basis(basis) for d in self.draws))

    def means(self, functional: Functional) -> Array:
        """Return each row's posterior mean."""
        return np.mean([member.means(functional) for member in self.members], axis=0)

    def rows(self, functional: Functional) -> JointEstimates:
        """Estimate the functional at each row."""
        return _pooled([member.rows(functional) for member in self.members])

    def averages(
        self,
        functional: Functional,
        groups: Groups,
        sandwich: Callable[[Posterior], Sandwich] | None,
        roughness: Roughness | None = None,
    ) -> JointEstimates:
        """Estimate the averages over `groups`, with any `sandwich`, and any `roughness` as bias."""
        if not groups.weights.all():
            rows = np.flatnonzero(groups.weights)
            functional = functional[rows]
            groups = Groups(groups.codes[rows], groups.weights[rows], groups.n_groups)
        found = []
        for member in self.members:
            projection = member.solver.project(functional, groups)
            estimates = member.averages(functional, groups, projection)
            if sandwich:
                estimates = sandwich(member).added_to(estimates, projection)
            if roughness:
                squared_bias = roughness.squared_errors(member, functional, groups, projection)
                estimates = estimates.with_part("bias", independent(squared_bias))
            found.append(estimates)
        return _pooled(found)

    def outcome_weights(self, functional: Functional) -> Array:
        """Return the W for which the means are ``W @ y``, with y in the caller's order."""
        total = sum(m.outcome_weights(m.solver.project(functional)) for m in self.members)
        return np.asarray(total)[np.argsort(self.mode.solver.model.order)].T / len(self.members)

    def noise_variances(self, X: Array) -> Array:
        """Return the variance of a new observation's noise at each row."""
        return np.mean([member.noise_variances(X) for member in self.members], axis=0)


def _pooled(members: list[JointEstimates]) -> JointEstimates:
    """Average each part over the members, whose disagreement adds to the posterior's."""
    if len(members) == 1:
        return members[0]
    means = np.array([member.mean for member in members])
    found: dict[str, list[Covariance]] = {"posterior": [Root((means - means.mean(axis=0)).T)]}
    for member in members:
        for name, part in member.parts.items():
            found.setdefault(name, []).append(part)

    def averaged(parts: list[Covariance]) -> Covariance:
        diagonal = np.sum([part.variances() for part in parts], axis=0) / len(members)
        return Deferred(diagonal, lambda: np.asarray(sum(p.matrix() for p in parts)) / len(members))

    return JointEstimates(
        means.mean(axis=0),
        {name: averaged(parts) for name, parts in found.items()},
        rule=members[0].rule,
        sandwich_df=sum(member.sandwich_df for member in members) / len(members),
        n_clusters=members[0].n_clusters,
    )
