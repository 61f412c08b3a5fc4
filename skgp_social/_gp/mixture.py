"""Posteriors at several settings of the hyperparameters, as one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtrit
from scipy.stats import qmc

from .._groups import Groups
from .._typing import Array
from .averages import average_variances
from .evidence import LogPosterior
from .functional import Functional
from .influence import Influence
from .posterior import Posterior
from .sandwich import unit_influence
from .search import Point

#: How many settings stand for the hyperparameters' posterior.
N_MEMBERS = 32
_LOG2_PROPOSALS, _ROUNDS, _TAIL_DF = 7, 3, 8
_TOLERANCE = 0.05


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
            influences += [unit_influence(member, projection)] if robust else []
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


def sample_hyperparameters(objective: LogPosterior, mode: Point) -> Array:
    """Return `N_MEMBERS` values of theta that stand for its posterior, by importance resampling.

    The first proposal is Laplace's approximation with heavier tails, and each later one has the
    moments that the one before found. The points are quasi-random with a fixed scramble.
    """
    expression = objective.factorise.model.expression
    lower, upper = expression.bounds.T
    centre = mode.theta
    covariance = np.linalg.inv(mode.curvature + np.diag(12 / (upper - lower) ** 2))
    sobol, size = qmc.Sobol(len(centre), rng=0), 2**_LOG2_PROPOSALS
    for _ in range(_ROUNDS):
        steps = stdtrit(_TAIL_DF, sobol.random(size))
        thetas = centre + steps @ np.linalg.cholesky(covariance).T
        proposal = -(_TAIL_DF + 1) / 2 * np.log1p(steps**2 / _TAIL_DF).sum(axis=1)
        weights = softmax([_log_density(objective, theta) for theta in thetas] - proposal)
        # Truncation (Ionides 2008) keeps one lucky point from taking all the weight.
        weights = np.minimum(weights, size**-0.5)
        weights /= weights.sum()
        trust = 1 / (1 + len(centre) * weights @ weights)
        covariance += trust * (np.cov(thetas.T, aweights=weights, ddof=0) - covariance)
        centre = centre + trust * (weights @ thetas - centre)
    # Taken in Sobol's own order, every fourth point would lie in the same corner.
    order = np.argsort(thetas @ np.linalg.eigh(covariance)[1][:, -1])
    chosen = np.searchsorted(np.cumsum(weights[order]), (np.arange(N_MEMBERS) + 0.5) / N_MEMBERS)
    return thetas[order[chosen]]


def _log_density(objective: LogPosterior, theta: Array) -> float:
    expression = objective.factorise.model.expression
    if (theta != theta.clip(*expression.bounds.T)).any():
        return -np.inf
    try:
        posterior = objective.posterior(expression.params_at(theta), _TOLERANCE)
    except np.linalg.LinAlgError:
        return -np.inf
    return posterior.fit.log_evidence + objective.prior.log_density(theta)
