"""Weak log-normal priors on hyperparameters, scaled by the data so that units do not matter."""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from ...kernels._expression import Expression
from ...kernels._nodes import Constant, Dot, Product, White
from ...kernels._profiles import PERIODIC
from ...kernels._radial import Radial

#: The prior median of each term's variance, as a share of the outcome's.
VARIANCE_SHARE = 0.1
# On the log scale. Two of these span from a thousandth of the outcome's variance to 15 times it,
_VARIANCE_SD = 2.5
# and from a few wiggles across the data to an almost straight line.
_LENGTH_SCALE_SD = 1.0
# For hyperparameters whose meaning we do not know, around their starting values.
_OTHER_SD = 3.0


@dataclass(frozen=True)
class Hyperprior:
    """Independent normal priors on ``theta``. A precision of zero is a flat prior."""

    centre: Array
    precision: Array

    @classmethod
    def flat(cls, size: int) -> "Hyperprior":
        """Return the prior under which the mode is the maximum of the evidence."""
        return cls(np.zeros(size), np.zeros(size))

    def extended(self, centre: Array) -> "Hyperprior":
        """Add weak priors around the starting values of a likelihood's own parameters."""
        precision = np.full(len(centre), _OTHER_SD**-2)
        return Hyperprior(np.append(self.centre, centre), np.append(self.precision, precision))

    def log_density(self, theta: Array) -> float:
        """Return the log density, up to a constant."""
        return -0.5 * float(self.precision @ (theta - self.centre) ** 2)

    def gradient(self, theta: Array) -> Array:
        """Return the gradient of the log density."""
        return self.precision * (self.centre - theta)


def typical_length_scales(inputs: Array) -> Array:
    """Return length scales at which two typical rows lie about one unit apart."""
    spreads = inputs.std(axis=0)
    return np.where(spreads > 0, spreads, 1.0) * np.sqrt(2 * (np.count_nonzero(spreads) or 1))


def scaled_hyperprior(expression: Expression, X: Array, outcome_variance: float) -> Hyperprior:
    """Centre each term's variance on the outcome's, and each length scale on its input's spread."""
    centre, sd = expression.params.copy(), np.full(len(expression.params), _OTHER_SD)
    for term in expression.root.terms:
        for factor in term.factors:
            if isinstance(factor, Radial) and factor.profile != PERIODIC:
                slots = list(factor.slots)
                scales = typical_length_scales(X[:, factor.columns])
                centre[slots] = scales if len(set(slots)) > 1 else np.sqrt(np.mean(scales**2))
                sd[slots] = _LENGTH_SCALE_SD
        amplitudes = [f.slot for f in term.factors if isinstance(f, Constant | White)]
        if slot := [slot for slot in amplitudes if expression.free[slot]][:1]:
            target = VARIANCE_SHARE * outcome_variance
            centre[slot] = expression.params[slot] * target / _size(term, expression.params, X)
            sd[slot] = _VARIANCE_SD
    return Hyperprior(np.log(centre[expression.free]), sd[expression.free] ** -2)


def _size(term: Product, params: Array, X: Array) -> float:
    """Return a term's prior variance, averaged over the rows if it varies between them."""
    rows = X if term.has(Dot) else X[:1]
    return float(term.diagonal(params, rows).mean()) or 1.0
