"""The posterior that a fitted model keeps: at the hyperparameters' mode, or mixed over draws."""

import numpy as np
from scipy.special import softmax, stdtrit
from scipy.stats import qmc

from ..._resources import require_memory
from ..._typing import Array
from ..posterior import Posterior
from .objective import LogPosterior
from .optimizers import Point

# So many settings stand for the posterior. Their spread is then known to about an eighth.
_N_DRAWS = 32
# Four proposals for each draw, in a number that Sobol's points balance. Later rounds than the
# third no longer move them.
_N_PROPOSALS, _ROUNDS = 128, 3
# Student's t has heavier tails than the posterior, which keeps the weights bounded.
_TAIL_DF = 8
# An error of this size in a log weight is small beside the weights' spread.
_TOLERANCE = 0.05


def posterior_draws(
    objective: LogPosterior,
    mode: Point,
    at_mode: Posterior,
    tolerance: float,
    weights: Array | None,
) -> tuple[Posterior, ...]:
    """Condition on the data at draws from the hyperparameters' posterior."""
    size = 2 * at_mode.solver.n_anchors + 2 * objective.model.basis.shape[1]
    require_memory(_N_DRAWS * size * len(objective.y), "integrate=True", "Set it to False")
    thetas = _sample_hyperparameters(objective, mode)
    return tuple(objective.posterior(theta, tolerance, weights).for_keeping() for theta in thetas)


def _sample_hyperparameters(objective: LogPosterior, mode: Point) -> Array:
    """Return values of theta that stand for its posterior, by importance resampling.

    The first proposal is Laplace's approximation with heavier tails, and each later one has the
    moments that the one before found. The points are quasi-random with a fixed scramble.
    """
    lower, upper = objective.bounds.T
    centre = mode.theta
    # The bounds count as a uniform prior, whose variance is a twelfth of their squared distance.
    covariance = np.linalg.inv(mode.curvature + np.diag(12 / (upper - lower) ** 2))
    sobol, size = qmc.Sobol(len(centre), rng=0), _N_PROPOSALS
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
    chosen = np.searchsorted(np.cumsum(weights[order]), (np.arange(_N_DRAWS) + 0.5) / _N_DRAWS)
    return thetas[order[chosen]]


def _log_density(objective: LogPosterior, theta: Array) -> float:
    if (theta != theta.clip(*objective.bounds.T)).any():
        return -np.inf
    try:
        posterior = objective.posterior(theta, _TOLERANCE)
    except np.linalg.LinAlgError:
        return -np.inf
    return posterior.fit.log_evidence + objective.prior.log_density(theta)
