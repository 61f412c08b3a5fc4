"""An outcome of zeros and ones, whose log odds are the latent value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logit, ndtr

from .._storage import stored
from .._typing import Array
from .base import LEAST_CURVATURE, Derivatives, Family

#: Probabilities stay this far from 0 and 1, so that no one row can make a loss infinite.
LEAST_PROBABILITY = 1e-6
# A least-squares fit of ``shares @ ndtr(scales * f)`` to the logistic function, within 1e-4.
_PROBIT_SCALES = np.array([0.905421, 0.576368, 0.363618])
_PROBIT_SHARES = np.array([0.255789, 0.583136, 0.161075])


@stored("bernoulli")
@dataclass(frozen=True)
class Bernoulli(Family):
    """The logistic likelihood. It has no parameters of its own."""

    name = "bernoulli"
    loss_name = "log_loss"
    is_linear = False
    mean_range = (0.0, 1.0)
    largest_curvature = 0.25

    def log_density(self, y: Array, latent: Array) -> Array:
        return log_expit((2 * y - 1) * latent)

    def derivatives(self, y: Array, latent: Array) -> Derivatives:
        chance = expit(latent)
        curvature = np.maximum(chance * (1 - chance), LEAST_CURVATURE)
        return Derivatives(y - chance, curvature, curvature * (1 - 2 * chance))

    def mean(self, latent: Array) -> Array:
        return expit(latent)

    def link(self, mean: Any) -> Any:
        return logit(self.clip_mean(mean, LEAST_PROBABILITY))

    def mean_slope(self, mean: Any) -> Any:
        return np.maximum(mean * (1 - mean), LEAST_PROBABILITY)

    def average_mean(self, latent: Array, variance: Array) -> tuple[Array, Array]:
        # The mean of a normal distribution function, unlike the logistic one, has a closed form.
        scales = _PROBIT_SCALES / np.sqrt(1 + variance[:, None] * _PROBIT_SCALES**2)
        z = latent[:, None] * scales
        density = np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)
        return ndtr(z) @ _PROBIT_SHARES, (density * scales) @ _PROBIT_SHARES

    def loss(self, y: Array, mean: Array) -> Array:
        return -np.log(_chance_of(y, mean))

    def mean_derivatives(self, y: Array, mean: Array) -> tuple[Array, Array]:
        inverse = 1 / _chance_of(y, mean)
        return (1 - 2 * y) * inverse, inverse**2


def _chance_of(y: Array, mean: Array) -> Array:
    return np.abs(1 - y - mean).clip(LEAST_PROBABILITY, 1)
