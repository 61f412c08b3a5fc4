"""Normal noise around the latent value."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._storage import stored
from .._typing import Array
from .base import Derivatives, Family, ParameterDerivatives


@stored("gaussian")
@dataclass(frozen=True)
class Gaussian(Family):
    """Its own parameter is the noise's `variance`, and `theta` is the logarithm of that."""

    variance: float = 1.0

    name = "gaussian"
    loss_name = "squared_error"
    is_linear = True
    mean_range = (-np.inf, np.inf)
    largest_curvature = 1.0

    def log_density(self, y: Array, latent: Array) -> Array:
        return -0.5 * ((y - latent) ** 2 / self.variance + np.log(2 * np.pi * self.variance))

    def derivatives(self, y: Array, latent: Array) -> Derivatives:
        curvature = np.full(len(y), 1 / self.variance)
        return Derivatives((y - latent) * curvature, curvature, np.zeros(len(y)))

    def mean(self, latent: Array) -> Array:
        return latent

    def link(self, mean: Any) -> Any:
        return mean

    def mean_slope(self, mean: Any) -> Any:
        return np.ones_like(mean)

    def average_mean(self, latent: Array, variance: Array) -> tuple[Array, Array]:
        return latent, np.ones_like(latent)

    def loss(self, y: Array, mean: Array) -> Array:
        return (mean - y) ** 2

    def mean_derivatives(self, y: Array, mean: Array) -> tuple[Array, Array]:
        score, curvature, _ = self.derivatives(y, mean)
        return -score, curvature

    @property
    def theta(self) -> Array:
        return np.log([self.variance])

    def with_theta(self, theta: Array) -> Self:
        return self.with_dispersion(float(np.exp(theta[0])))

    def parameter_derivatives(self, y: Array, latent: Array) -> ParameterDerivatives:
        score, curvature, _ = self.derivatives(y, latent)
        of_density = 0.5 * (score * (y - latent) - 1)
        return ParameterDerivatives(of_density[None], -score[None], -curvature[None])

    @property
    def dispersion(self) -> float:
        return self.variance

    def with_dispersion(self, estimate: float) -> Self:
        return replace(self, variance=estimate)
