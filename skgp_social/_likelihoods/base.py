"""The interface of a likelihood."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._typing import Array

#: Gauss-Hermite quadrature for a standard normal, which resolves a logistic curve over a spread of
#: 4.
NORMAL_NODES, NORMAL_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
NORMAL_WEIGHTS /= NORMAL_WEIGHTS.sum()
#: Keeps the noise variance of a working response finite where a row is predicted perfectly.
LEAST_CURVATURE = 1e-8


class Derivatives(NamedTuple):
    """Of each row's log density in its latent value f.

    Attributes
    ----------
    score : ndarray
        The first derivative.
    curvature : ndarray
        Minus the second derivative, which is positive.
    curvature_slope : ndarray
        The derivative of `curvature`.
    """

    score: Array
    curvature: Array
    curvature_slope: Array

    def working_response(self, latent: Array) -> Array:
        """Return what Newton's method regresses on, with the noise variance ``1 / curvature``."""
        return latent + self.score / self.curvature


class ParameterDerivatives(NamedTuple):
    """Of the log density, the score and the curvature in `theta`; each (n_parameters, n_rows)."""

    log_density: Array
    score: Array
    curvature: Array


class Likelihood(ABC):
    """The distribution of an outcome y, given a latent value f.

    Attributes
    ----------
    name : str
    is_linear : bool
        Whether the mean is f itself and the log density is quadratic, so that one step of
        Newton's method is exact.
    mean_range : pair of float
        The open interval in which a mean lies.
    """

    name: ClassVar[str]
    is_linear: ClassVar[bool]
    mean_range: ClassVar[tuple[float, float]]

    @abstractmethod
    def log_density(self, y: Array, latent: Array) -> Array:
        """Return each row's log density."""

    @abstractmethod
    def derivatives(self, y: Array, latent: Array) -> Derivatives:
        """Differentiate the log density in the latent values."""

    @abstractmethod
    def average_mean(self, latent: Array, variance: Array) -> tuple[Array, Array]:
        """Return the outcome's mean if f is normal, and its derivative in f's mean `latent`."""

    def rough_latent(self, y: Array) -> Array:
        """Return the latent values that the outcomes suggest, one at a time."""
        return y

    def average_derivatives(self, y: Array, latent: Array, spread: Array) -> tuple[Array, Array]:
        """Return the expected score and curvature, if f is normal with this `spread`."""
        totals = np.zeros((2, len(y)))
        for node, weight in zip(NORMAL_NODES, NORMAL_WEIGHTS, strict=True):
            totals += weight * np.array(self.derivatives(y, latent + node * spread)[:2])
        return totals[0], totals[1]

    def clip_mean(self, mean: Any, margin: float = 0.0) -> Any:
        """Keep `mean` within its range, and this `margin` from the ends."""
        return np.clip(mean, self.mean_range[0] + margin, self.mean_range[1] - margin)

    def limit_step(self, step: Array, longest: float) -> Array:
        """Shorten a step of Newton's method in f, unless the method is exact."""
        return step if self.is_linear else step.clip(-longest, longest)

    # A likelihood with parameters of its own overrides the rest.

    @property
    def theta(self) -> Array:
        """Its own parameters, on a scale without constraints."""
        return np.empty(0)

    def with_theta(self, theta: Array) -> Self:
        """Return this likelihood with other parameters."""
        return self

    def parameter_derivatives(self, y: Array, latent: Array) -> ParameterDerivatives:
        """Differentiate in `theta`."""
        return ParameterDerivatives(*np.empty((3, 0, len(y))))


class Family(Likelihood):
    """A likelihood that its mean and a dispersion describe, as in a generalised linear model.

    `largest_curvature` is a bound on the curvature, at a dispersion of one.
    """

    loss_name: ClassVar[str]
    largest_curvature: ClassVar[float]

    @abstractmethod
    def mean(self, latent: Array) -> Array:
        """Return the outcome's mean: the inverse link."""

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """Return the latent value that gives this `mean`."""

    @abstractmethod
    def mean_slope(self, mean: Any) -> Any:
        """Return the derivative of the inverse link, where it gives this `mean`."""

    @abstractmethod
    def loss(self, y: Array, mean: Array) -> Array:
        """Return the loss of predicting `mean`, in the form that the field reports."""

    @abstractmethod
    def mean_derivatives(self, y: Array, mean: Array) -> tuple[Array, Array]:
        """Return the first and second derivatives of minus the log density in the `mean`."""

    @property
    def dispersion(self) -> float:
        """The factor on the outcome's variance, as in a generalised linear model."""
        return 1.0

    def with_dispersion(self, estimate: float) -> Self:
        """Return this likelihood with the dispersion at `estimate`, if it has one to learn."""
        return self
