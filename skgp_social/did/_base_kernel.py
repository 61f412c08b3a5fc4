"""The stationary covariance over time towards which the units' own covariance is shrunk."""

import numpy as np

from .._gp.fitting.optimizers import Point, newton
from .._typing import Array
from ..kernels._profiles import MATERN

# Weak priors on the logarithms of a smooth trend's variance and length scale, of a rough one's, and
# of the variances of the noise and of the units' levels. Variances are in typical squared steps.
_PRIOR_SD = np.array([3.0, 1.5, 3.0, 1.5, 3.0, 3.0])
_VARIANCES = [0, 2, 4, 5]
_BOUND_IN_SD = 4
# The kernel is only a target for shrinkage, so more units than this need not sharpen its search.
_MOST_UNITS, _LEAST_GAIN = 30, 0.05


class BaseKernel:
    """A Matérn-3/2 trend, a Matérn-1/2 trend, noise and a level, over some `times`."""

    def __init__(self, times: Array, step_variance: float, level_variance: float) -> None:
        self.squared_gaps, self.unit = (times[:, None] - times) ** 2, step_variance
        span, n = float(np.ptp(times)), len(times)
        self.centre = np.log(
            [n / 3, span / 2, n / 10, span / 2, 0.2, 1 + level_variance / self.unit]
        )
        self.theta = self.centre

    def matrix(self) -> Array:
        """Return the covariance at the current hyperparameters."""
        return self.unit * self._tangents(self.theta)[_VARIANCES].sum(axis=0)

    def fit(self, moments: Array, n_units: float) -> None:
        """Fit the hyperparameters to the second `moments` of so many units' paths."""
        sample, half = moments / self.unit, min(n_units, _MOST_UNITS) / 2

        def objective(theta: Array, _: float) -> Point:
            tangents = self._tangents(theta)
            covariance = tangents[_VARIANCES].sum(axis=0)
            precision, z = np.linalg.inv(covariance), (theta - self.centre) / _PRIOR_SD
            turned, fit = precision @ tangents, precision @ sample
            value = -half * (np.linalg.slogdet(covariance)[1] + np.trace(fit)) - z @ z / 2
            flat = turned.reshape(len(theta), -1)
            gradient = half * flat @ (fit.T - np.eye(len(fit))).ravel() - z / _PRIOR_SD
            information = half * flat @ turned.mT.reshape(flat.shape).T
            return Point(theta, value, gradient, information + np.diag(_PRIOR_SD**-2))

        bounds = self.centre[:, None] + np.outer(_BOUND_IN_SD * _PRIOR_SD, [-1, 1])
        self.theta = newton(objective, self.theta, bounds, _LEAST_GAIN)[0].theta

    def _tangents(self, theta: Array) -> Array:
        """Return the derivatives in theta. Those in the variances are the terms themselves."""
        params, found = np.exp(theta), []
        for nu, variance, length in ((1.5, *params[:2]), (0.5, *params[2:4])):
            s = self.squared_gaps / length**2
            value = MATERN[nu].value(s, 1.0)
            found += [variance * value, variance * s * MATERN[nu].decay(s, value, 1.0)]
        return np.array([*found, params[4] * np.eye(len(s)), np.full_like(s, params[5])])
