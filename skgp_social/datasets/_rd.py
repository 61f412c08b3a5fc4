"""Simulated discontinuities."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial
from scipy.special import expit

from .._data import check_choice
from .._typing import Array

Curve = Callable[[Array], Array]
Sampler = Callable[[np.random.Generator, int], Array]


def _beta(rng: np.random.Generator, n: int) -> Array:
    return 2 * rng.beta(2, 4, n) - 1


def _uniform(rng: np.random.Generator, n: int) -> Array:
    return rng.uniform(-1, 1, n)


def _sided(below: Sequence[float], above: Sequence[float]) -> Curve:
    """Join two polynomials at zero, given their coefficients from the constant on."""
    return lambda x: np.where(
        x < 0, Polynomial(below)(x), Polynomial(above)(x) - above[0] + below[0]
    )


class _Design(NamedTuple):
    """A continuous `curve`, to which `effect` is added from zero on, and normal noise."""

    curve: Curve
    effect: float
    noise: float
    score: Sampler = _beta


# The three quintics are models 1 to 3 of Calonico, Cattaneo and Titiunik (2014).
_LEE = _sided([0.48, 1.27, 7.18, 20.21, 21.54, 7.33], [0.52, 0.84, -3.0, 7.99, -9.01, 3.56])
_LUDWIG_MILLER = _sided(
    [3.71, 2.3, 3.28, 1.45, 0.23, 0.03], [0.26, 18.49, -54.81, 74.3, -45.02, 9.83]
)
_CURVATURE = _sided(
    [0.48, 1.27, -3.59, 14.147, 23.694, 10.995], [0.52, 0.84, -0.3, -2.397, 0.901, 3.56]
)
RD_DESIGNS = {
    "linear": _Design(lambda x: x, 1.0, 0.5),
    "quadratic": _Design(lambda x: x * np.abs(x) - 1, 2.0, 0.5, lambda rng, n: rng.normal(size=n)),
    "cct_lee": _Design(_LEE, 0.04, 0.1295),
    "cct_ludwig_miller": _Design(_LUDWIG_MILLER, -3.45, 0.1295),
    "cct_curvature": _Design(_CURVATURE, 0.04, 0.1295),
    "heteroskedastic": _Design(lambda x: x + x**2 / 2, 0.5, 1.0),
    "binary": _Design(lambda x: 3 * x - 0.4, 0.8, 1.0),
    "heavy_tails": _Design(lambda x: np.sin(2 * x), 0.5, 0.5),
    "kink": _Design(lambda x: x / 2 + 2 * np.maximum(x + 0.15, 0), 0.5, 0.25),
    "wiggle": _Design(lambda x: x + 0.3 * np.sin(10 * x) * np.exp(-((x / 0.3) ** 2)), 0.0, 0.25),
    "discrete": _Design(_LEE, 0.04, 0.1295, lambda rng, n: np.floor(20 * _beta(rng, n)) / 20),
    "skewed_score": _Design(np.log1p, 0.5, 0.5, lambda rng, n: rng.lognormal(0, 1.25, n) - 1),
    "saturating": _Design(lambda x: np.where(x < 0, x / 2, -np.expm1(-12 * x)), 0.5, 0.3, _uniform),
    "steep_step": _Design(lambda x: np.tanh(8 * x) / 2, 0.5, 0.3),
    "power": _Design(lambda x: 2 * x * np.sqrt(np.abs(x)), 0.5, 0.2),
    "root": _Design(
        lambda x: np.sign(x) * (np.sqrt(np.abs(x) + 0.05) - 0.05**0.5), 0.5, 0.3, _uniform
    ),
    "cusp": _Design(lambda x: np.sign(x) * (np.sqrt(np.abs(x) + 0.01) - 0.1), 0.5, 0.3, _uniform),
}


def make_rd(
    design: str = "linear",
    *,
    n: int = 500,
    effect: float | None = None,
    noise: float | None = None,
    return_truth: bool = False,
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Simulate a sharp discontinuity at zero, where rows with ``x >= 0`` are treated.

    Parameters
    ----------
    design : str, default="linear"
        - "linear", "quadratic": the simulation and the example of Ornstein and Duck-Mayr.
        - "cct_lee", "cct_ludwig_miller", "cct_curvature": the three models of Calonico,
          Cattaneo and Titiunik (2014).
        - "heteroskedastic", "binary", "heavy_tails": awkward noise.
        - "discrete", "skewed_score": awkward running variables.
        - "kink", "wiggle", "saturating", "steep_step", "power", "root", "cusp": curves that
          bend near the cutoff.
    n : int, default=500
    effect : float, optional
        The jump (for "binary", in the log odds), in place of the design's own.
    noise : float, optional
        The noise's standard deviation at the cutoff, in place of the design's own.
    return_truth : bool, default=False
        Whether to return the true effect too.
    random_state : int, Generator or None, default=None

    Returns
    -------
    X : pandas.DataFrame
        The one column ``x``.
    y : pandas.Series
    effect : float
        If `return_truth`.

    See Also
    --------
    skgp_social.GPRegressionDiscontinuity : The estimator for this data.

    References
    ----------
    Calonico, Cattaneo and Titiunik (2014), Robust Nonparametric Confidence Intervals for
    Regression-Discontinuity Designs.

    Ornstein and Duck-Mayr (2020), Gaussian Process Regression Discontinuity.

    Examples
    --------
    >>> X, y, effect = make_rd("quadratic", return_truth=True, random_state=0)
    >>> float(effect)
    2.0
    """
    check_choice("design", design, RD_DESIGNS)
    rng, chosen = np.random.default_rng(random_state), RD_DESIGNS[design]
    effect = chosen.effect if effect is None else effect
    noise = chosen.noise if noise is None else noise
    x = chosen.score(rng, n)
    mean = chosen.curve(x) + effect * (x >= 0)
    if design == "binary":
        y = (rng.random(n) < expit(mean)).astype(float)
        at_cutoff = chosen.curve(np.zeros(1)).item()
        effect = float(expit(at_cutoff + effect) - expit(at_cutoff))
    elif design == "heavy_tails":
        y = mean + noise * rng.standard_t(3, n) / np.sqrt(3)
    else:
        spread = 0.2 + 0.8 * np.exp(-25 * x**2) if design == "heteroskedastic" else 1.0
        y = mean + noise * spread * rng.standard_normal(n)
    data = pd.DataFrame({"x": x}), pd.Series(y, name="y")
    return (*data, effect) if return_truth else data
