"""The link between a linear predictor and a mean: the logit if the outcome is binary."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from .._typing import Array

#: Probabilities stay this far from 0 and 1, so that no one row can make a loss infinite.
CERTAINTY = 1e-6


def inverse_link(linear: Array, binary: bool) -> Array:
    """Return the mean for a linear predictor."""
    return expit(linear) if binary else linear


def link(mean: Any, binary: bool) -> Any:
    """Return the linear predictor for a mean."""
    return logit(np.clip(mean, CERTAINTY, 1 - CERTAINTY)) if binary else mean


def link_slope(mean: Array, binary: bool) -> Array:
    """Return the derivative of `inverse_link` where it gives `mean`."""
    return np.maximum(mean * (1 - mean), CERTAINTY) if binary else np.ones_like(mean)
