"""Posteriors at several settings of the hyperparameters, as one."""

from dataclasses import dataclass

import numpy as np

from .._arrays.groups import Groups
from .._arrays.influence import Influence
from .._typing import Array
from .averages import average_variances
from .functional import Functional
from .posterior import Posterior
from .sandwich import Sandwich


@dataclass(frozen=True)
class Mixture:
    """Equally weighted `members`, and the posterior at the hyperparameters' `mode`."""

    mode: Posterior
    members: tuple[Posterior, ...]

    def means(self, functional: Functional) -> Array:
        """Return each row's posterior mean."""
        return np.mean([member.means(functional) for member in self.members], axis=0)

    def pointwise(self, functional: Functional) -> tuple[Array, Array]:
        """Return each row's posterior mean and variance."""
        means, variances = np.swapaxes([m.pointwise(functional) for m in self.members], 0, 1)
        return means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)

    def joint(self, functional: Functional) -> tuple[Array, Array]:
        """Return the rows' posterior mean and covariance."""
        mean, covariance = self.members[0].joint(functional)
        if len(self.members) == 1:
            return mean, covariance
        means = [mean]
        for mean, other in (member.joint(functional) for member in self.members[1:]):
            means.append(mean)
            covariance += other
        return np.mean(means, axis=0), covariance / len(means) + np.cov(means, rowvar=False, ddof=0)

    def averages(
        self, functional: Functional, groups: Groups, robust: bool
    ) -> tuple[Array, Array, Influence | None]:
        """Return each average's posterior mean and variance, and if `robust` its sandwich."""
        means, variances, influences = [], [], []
        for member in self.members:
            projection = member.project(functional, groups)
            means.append(member.mean(projection))
            variances.append(average_variances(member, functional, groups, projection))
            influences += [Sandwich(member).influence(projection)] if robust else []
        variance = np.mean(variances, axis=0) + np.var(means, axis=0)
        influence = Influence(*np.mean(influences, axis=0)) if robust else None
        return np.mean(means, axis=0), variance, influence

    def outcome_weights(self, functional: Functional) -> Array:
        """Return the W for which the means are ``W @ y``, with y in the caller's order."""
        total = sum(m.outcome_weights(m.project(functional)) for m in self.members)
        return np.asarray(total)[np.argsort(self.mode.solver.model.order)].T / len(self.members)

    def noise_variances(self, X: Array) -> Array:
        """Return the variance of a new observation's noise at each row."""
        return np.mean([member.noise_variances(X) for member in self.members], axis=0)
