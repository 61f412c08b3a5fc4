"""Counts, whose log mean is the latent value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import digamma, expit, gammaln, log_expit

from .._storage import stored
from .._typing import Array
from .base import LEAST_CURVATURE, Derivatives, Likelihood, ParameterDerivatives

# Half an event stands in for none, where a logarithm is needed.
_HALF = 0.5


@stored("negative_binomial")
@dataclass(frozen=True)
class NegativeBinomial(Likelihood):
    """The variance is ``mean + mean**2 / size``, and `theta` is the logarithm of the `size`."""

    size: float = 5.0

    name = "negative_binomial"
    is_linear = False
    mean_range = (0.0, np.inf)

    def log_density(self, y: Array, latent: Array) -> Array:
        size, odds = self.size, latent - np.log(self.size)
        ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return ways + y * log_expit(odds) + size * log_expit(-odds)

    def derivatives(self, y: Array, latent: Array) -> Derivatives:
        share, rest = self._shares(latent)
        curvature = np.maximum((y + self.size) * share * rest, LEAST_CURVATURE)
        return Derivatives(y * rest - self.size * share, curvature, curvature * (rest - share))

    def average_mean(self, latent: Array, variance: Array) -> tuple[Array, Array]:
        mean = np.exp(latent + variance / 2)
        return mean, mean

    def rough_latent(self, y: Array) -> Array:
        return np.log(y + _HALF)

    @property
    def theta(self) -> Array:
        return np.log([self.size])

    def with_theta(self, theta: Array) -> Self:
        return replace(self, size=float(np.exp(theta[0])))

    def parameter_derivatives(self, y: Array, latent: Array) -> ParameterDerivatives:
        size, (share, rest) = self.size, self._shares(latent)
        score, curvature, slope = self.derivatives(y, latent)
        # The size enters directly, and as a shift of the latent value.
        direct = digamma(y + size) - digamma(size) + log_expit(np.log(size) - latent)
        found = size * direct - score, curvature - size * share, size * share * rest - slope
        return ParameterDerivatives(*np.array(found)[:, None])

    def _shares(self, latent: Array) -> tuple[Array, Array]:
        odds = latent - np.log(self.size)
        return expit(odds), expit(-odds)
