"""Draws from the hyperparameters' posterior."""

import numpy as np
from scipy.special import softmax, stdtrit
from scipy.stats import qmc

from .._typing import Array
from .evidence import LogPosterior
from .search import Point

#: How many settings stand for the hyperparameters' posterior.
N_MEMBERS = 32
_LOG2_PROPOSALS, _ROUNDS, _TAIL_DF = 7, 3, 8
_TOLERANCE = 0.05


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
