"""Posteriors at several settings of the hyperparameters, as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from .._arrays.groups import Groups
from .._arrays.influence import Influence
from .._typing import Array
from .averages import average_variances
from .functional import Functional
from .kinks import Kinks
from .posterior import Posterior
from .sandwich import Sandwich


class Averages(NamedTuple):
    """The posterior of some averages, any sandwich, and the squared error that kinks may cause."""

    mean: Array
    variance: Array
    influence: Influence | None
    squared_bias: Array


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

    def kinks(self, columns: Sequence[int]) -> list[Kinks | None]:
        """Return the kinks that each member may have rounded off along these `columns`."""
        return [Kinks.of(member, columns) for member in self.members]

    def averages(
        self, functional: Functional, groups: Groups, robust: bool, kinks: Sequence[Kinks | None]
    ) -> Averages:
        """Return the averages over `groups`, given any `kinks` of the members."""
        means, variances, influences, biases = [], [], [], []
        for member, missed in zip_longest(self.members, kinks):
            projection = member.project(functional, groups)
            means.append(member.mean(projection))
            variances.append(average_variances(member, functional, groups, projection))
            influences += [Sandwich(member).influence(projection)] if robust else []
            biases += [missed.squared_errors(functional, groups, projection)] if missed else []
        return Averages(
            np.mean(means, axis=0),
            np.mean(variances, axis=0) + np.var(means, axis=0),
            Influence(*np.mean(influences, axis=0)) if robust else None,
            np.sum(biases, axis=0) / len(self.members),
        )

    def outcome_weights(self, functional: Functional) -> Array:
        """Return the W for which the means are ``W @ y``, with y in the caller's order."""
        total = sum(m.outcome_weights(m.project(functional)) for m in self.members)
        return np.asarray(total)[np.argsort(self.mode.solver.model.order)].T / len(self.members)

    def noise_variances(self, X: Array) -> Array:
        """Return the variance of a new observation's noise at each row."""
        return np.mean([member.noise_variances(X) for member in self.members], axis=0)
