"""Stationary kernels as functions g(s) of the squared, scaled distance s.

Formulas follow Rasmussen and Williams (2006), section 4.2, in scikit-learn's parametrisation.
``shape`` is the hyperparameter, if any, that a kernel has beside its scale of distance.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .._typing import Array


def _over(numerator: Array, distance: Array) -> Array:
    """Divide by a distance. At zero the result only ever multiplies a zero."""
    return np.divide(numerator, distance, out=np.zeros_like(distance), where=distance > 0)


class Profile:
    """The function g, and its derivatives."""

    name: ClassVar[str]

    def value(self, s: Array, shape: float) -> Array:
        """Return g(s)."""
        raise NotImplementedError

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        """Return -2 g'(s)."""
        raise NotImplementedError

    def bend(self, s: Array, value: Array, shape: float) -> Array:
        """Return 4 g''(s)."""
        raise NotImplementedError

    def shape_tangent(self, s: Array, value: Array, shape: float) -> Array:
        """Return the derivative of g in ``log(shape)``."""
        raise NotImplementedError


@dataclass(frozen=True)
class _SquaredExponential(Profile):
    name = "smooth"

    def value(self, s: Array, shape: float) -> Array:
        # The cap keeps subnormal numbers, which are very slow, out of later products.
        exponent = -0.5 * s
        return np.exp(exponent.clip(-200.0, 0.0, out=exponent), out=exponent)

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        return value

    def bend(self, s: Array, value: Array, shape: float) -> Array:
        return value


@dataclass(frozen=True)
class _Matern12(Profile):
    name = "Matérn-1/2"

    def value(self, s: Array, shape: float) -> Array:
        return np.exp(-np.sqrt(s))

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        return _over(value, np.sqrt(s))


@dataclass(frozen=True)
class _Matern32(Profile):
    name = "Matérn-3/2"

    def value(self, s: Array, shape: float) -> Array:
        r = np.sqrt(3 * s)
        return (1 + r) * np.exp(-r)

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        return 3 * value / (1 + np.sqrt(3 * s))

    def bend(self, s: Array, value: Array, shape: float) -> Array:
        r = np.sqrt(3 * s)
        return _over(9 * value / (1 + r), r)


@dataclass(frozen=True)
class _Matern52(Profile):
    name = "Matérn-5/2"

    def value(self, s: Array, shape: float) -> Array:
        r = np.sqrt(5 * s)
        return (1 + r + r**2 / 3) * np.exp(-r)

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        r = np.sqrt(5 * s)
        return 5 / 3 * (1 + r) * np.exp(-r)

    def bend(self, s: Array, value: Array, shape: float) -> Array:
        return 25 / 3 * np.exp(-np.sqrt(5 * s))


@dataclass(frozen=True)
class _RationalQuadratic(Profile):
    """``shape`` is scikit-learn's ``alpha``."""

    name = "rational quadratic"

    def value(self, s: Array, shape: float) -> Array:
        return np.exp(-shape * np.log1p(s / (2 * shape)))

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        return value / (1 + s / (2 * shape))

    def bend(self, s: Array, value: Array, shape: float) -> Array:
        return (1 + 1 / shape) * value / (1 + s / (2 * shape)) ** 2

    def shape_tangent(self, s: Array, value: Array, shape: float) -> Array:
        return value * shape * (s / (s + 2 * shape) - np.log1p(s / (2 * shape)))


@dataclass(frozen=True)
class _Periodic(Profile):
    """Distance is in periods, and ``shape`` is scikit-learn's ``length_scale``."""

    name = "periodic"

    def value(self, s: Array, shape: float) -> Array:
        return np.exp(-2 * (np.sin(np.pi * np.sqrt(s)) / shape) ** 2)

    def decay(self, s: Array, value: Array, shape: float) -> Array:
        return (2 * np.pi / shape) ** 2 * np.sinc(2 * np.sqrt(s)) * value

    def bend(self, s: Array, value: Array, shape: float) -> Array:
        rate, sinc = (2 * np.pi / shape) ** 2, np.sinc(2 * np.sqrt(s))
        return rate * value * (rate * sinc**2 + _over(sinc - np.cos(2 * np.pi * np.sqrt(s)), s))

    def shape_tangent(self, s: Array, value: Array, shape: float) -> Array:
        return 4 * (np.sin(np.pi * np.sqrt(s)) / shape) ** 2 * value


SQUARED_EXPONENTIAL = _SquaredExponential()
RATIONAL_QUADRATIC = _RationalQuadratic()
PERIODIC = _Periodic()
MATERN = {0.5: _Matern12(), 1.5: _Matern32(), 2.5: _Matern52(), np.inf: SQUARED_EXPONENTIAL}
