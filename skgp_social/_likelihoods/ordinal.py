"""Ordered answers 0, 1, ..., by a cumulative logit (McCullagh 1980)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from .._storage import stored
from .._typing import Array
from .base import LEAST_CURVATURE, Derivatives, Likelihood, ParameterDerivatives
from .bernoulli import Bernoulli


@stored("ordinal")
@dataclass(frozen=True)
class Ordinal(Likelihood):
    """The answer is the number of `cutpoints` below the latent value plus logistic noise.

    The first cutpoint stays where it starts, since the latent function has an intercept. `theta`
    holds the logarithms of the gaps between them.
    """

    cutpoints: Array

    name = "ordinal"
    is_linear = False
    mean_range = (0.0, 1.0)

    @classmethod
    def of(cls, y: Array) -> Self:
        """Start from the answers' overall shares."""
        return cls(logit(np.cumsum(np.bincount(y.astype(int)))[:-1] / len(y)))

    def log_density(self, y: Array, latent: Array) -> Array:
        lower, upper = self._ends(y)
        return (
            log_expit(upper - latent) + log_expit(latent - lower) + np.log(-np.expm1(lower - upper))
        )

    def derivatives(self, y: Array, latent: Array) -> Derivatives:
        chances, slopes, bends = _logistic(self._ends(y) - latent)
        curvature = np.maximum(slopes.sum(axis=0), LEAST_CURVATURE)
        return Derivatives(chances.sum(axis=0) - 1, curvature, -bends.sum(axis=0))

    def average_mean(self, latent: Array, variance: Array) -> tuple[Array, Array]:
        """Return each answer's probability and its derivative, with shape (n_answers, n_rows)."""
        above, slopes = np.stack(
            [Bernoulli().average_mean(latent - c, variance) for c in self.cutpoints], 1
        )
        return -np.diff(above, axis=0, prepend=1, append=0), -np.diff(
            slopes, axis=0, prepend=0, append=0
        )

    def rough_latent(self, y: Array) -> Array:
        ends = np.concatenate([self.cutpoints[:1] - 2, self.cutpoints, self.cutpoints[-1:] + 2])
        return (ends[1:] + ends[:-1])[y.astype(int)] / 2

    @property
    def theta(self) -> Array:
        return np.log(np.diff(self.cutpoints))

    def with_theta(self, theta: Array) -> Self:
        return replace(self, cutpoints=np.cumsum(np.append(self.cutpoints[0], np.exp(theta))))

    def parameter_derivatives(self, y: Array, latent: Array) -> ParameterDerivatives:
        ends, gaps = self._ends(y), np.diff(self.cutpoints)
        (below, above), slopes, bends = _logistic(ends - latent)
        width = np.exp(ends[0] - ends[1]) / -np.expm1(ends[0] - ends[1])
        in_ends = np.array([[-below - width, 1 - above + width], slopes, bends])
        # A gap moves every cutpoint above it.
        moves = gaps[:, None, None] * (np.array([y - 1, y]) > np.arange(len(gaps))[:, None, None])
        return ParameterDerivatives(*np.einsum("den,gen->dgn", in_ends, moves))

    def _ends(self, y: Array) -> Array:
        ends, codes = np.concatenate([[-np.inf], self.cutpoints, [np.inf]]), y.astype(int)
        return np.array([ends[codes], ends[codes + 1]])


def _logistic(x: Array) -> tuple[Array, Array, Array]:
    """Return the logistic function, and its first two derivatives."""
    value = expit(x)
    slope = value * (1 - value)
    return value, slope, slope * (1 - 2 * value)
