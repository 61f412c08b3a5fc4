"""The interface of a prior over the two curves."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from sklearn.gaussian_process.kernels import Kernel

from .._inference import VarianceRule
from .._typing import Array
from ._basis import Basis
from ._noise import Noise, Pilot
from ._spline import Splines
from ._study import Study


class Regression(NamedTuple):
    """The outcome `y`, without its mean and its covariates' part, on the splines of a study."""

    study: Study
    splines: Splines
    basis: Basis
    pilot: Pilot
    y: Array

    def normal_equations(self, weights: Array) -> tuple[Array, Array]:
        """Return ``B'WB`` and ``B'Wy``."""
        return self.basis.gram(weights), self.basis.moment(weights * self.y)


class Smoothing(NamedTuple):
    """The posterior of the splines' coefficients.

    Attributes
    ----------
    precision : ndarray of shape (n,)
        Each row's weight over its noise variance.
    gram, moment : ndarray
        The normal equations at that precision.
    smoother : ndarray of shape (size, size)
        Times `moment`, it is the posterior mean.
    covariance : ndarray of shape (size, size)
    rule : VarianceRule
    kernels : tuple of Kernel
        Any kernels that were fitted.
    noise : Noise or None
        What is known of the errors beyond their `precision`.
    """

    precision: Array
    gram: Array
    moment: Array
    smoother: Array
    covariance: Array
    rule: VarianceRule
    kernels: tuple[Kernel, ...] = ()
    noise: Noise | None = None


class Prior(ABC):
    """A Gaussian process on each side, or a mixture of them."""

    @abstractmethod
    def n_intervals(self, n_observations: int) -> int:
        """Return how many intervals a side's spline needs."""

    @abstractmethod
    def smooth(self, regression: Regression) -> Smoothing:
        """Estimate the noise, and return the posterior."""
