"""Simulated panels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d
from scipy.special import expit

from .._data import check_choice
from .._typing import Array

PANEL_DESIGNS = ("paper", "weak", "confounded", "serial", "heteroskedastic", "nonlinear")


def make_panel(
    design: str = "paper",
    *,
    n_units: int | None = None,
    n_periods: int | None = None,
    return_truth: bool = False,
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Simulate a balanced panel whose effects are known.

    Parameters
    ----------
    design : str, default="paper"
        - "paper": ``x0**2 - x0 * x1`` plus a trend per unit (Prati et al., equations 15 to 20).
        - "weak": a slope of 0.05 on x0 beside a strong nonlinear effect of x1.
        - "confounded": unit and period shocks drive both x0 and the outcome.
        - "serial": x0 and the errors are both persistent.
        - "heteroskedastic": the units in which x0 moves most are the noisiest.
        - "nonlinear": x1 confounds x0 through its square.

        In the last four, the slope of x0 is 0.5.
    n_units, n_periods : int, optional
        By default 50 and 20 for "paper", and 40 and 8 otherwise.
    return_truth : bool, default=False
        Whether to return the true slopes too.
    random_state : int, Generator or None, default=None

    Returns
    -------
    X : pandas.DataFrame
        The covariates x0, x1 and (except for "paper") x2, then ``unit`` and ``time``.
    y : pandas.Series
    slopes : pandas.DataFrame
        If `return_truth`: each covariate's slope at each row.

    See Also
    --------
    skgp_social.PanelGPRegressor : The estimator for this data.

    References
    ----------
    Prati, Chen, Montgomery and Garnett (2023), A Gaussian Process Framework for Structured,
    Flexible, and Interpretable Machine-Learning Models.

    Examples
    --------
    >>> X, y = make_panel("serial", random_state=0)
    >>> X.shape
    (320, 5)
    """
    check_choice("design", design, PANEL_DESIGNS)
    default = (50, 20) if design == "paper" else (40, 8)
    shape = (
        default[0] if n_units is None else n_units,
        default[1] if n_periods is None else n_periods,
    )
    if min(shape) < 1:
        raise ValueError(f"n_units and n_periods must be at least 1, but are {shape}.")
    x, y, slopes = _draw(design, np.random.default_rng(random_state), shape)

    def table(grids: Any) -> pd.DataFrame:
        return pd.DataFrame(
            {f"x{i}": np.broadcast_to(g, shape).ravel() for i, g in enumerate(grids)}
        )

    unit, time = np.indices(shape).reshape(2, -1)
    data = table(x).assign(unit=unit, time=time), pd.Series(y.ravel(), name="y")
    return (*data, table(slopes)) if return_truth else data


def make_count_panel(
    design: str = "confounded",
    *,
    mean: float = 3.0,
    dispersion: float = 0.2,
    return_truth: bool = False,
    random_state: Any = None,
    **shape: int,
) -> tuple[Any, ...]:
    """Simulate negative binomial counts, whose log mean is half the outcome of `make_panel`.

    Parameters
    ----------
    design : str, default="confounded"
        As in `make_panel`.
    mean : float, default=3.0
        The expected count of a typical row.
    dispersion : float, default=0.2
        The variance is ``mean + dispersion * mean**2``.
    return_truth, random_state, **shape
        As in `make_panel`, whose `n_units` and `n_periods` are the shape.

    Returns
    -------
    X : pandas.DataFrame
    y : pandas.Series
    slopes : pandas.DataFrame
        If `return_truth`: the expected count's slope in each covariate, at each row.

    See Also
    --------
    skgp_social.PanelGPCountRegressor : The estimator for this data.

    Examples
    --------
    >>> X, y = make_count_panel(random_state=0)
    >>> int(y.min())
    0
    """
    rng = np.random.default_rng(random_state)
    X, latent, slopes = make_panel(design, return_truth=True, random_state=rng, **shape)
    expected = mean * np.exp((latent - latent.median()) / 2)
    y = pd.Series(rng.poisson(expected * rng.gamma(1 / dispersion, dispersion, len(X))), name="y")
    return (X, y, slopes.mul(expected / 2, axis=0)) if return_truth else (X, y)


def make_ordinal_panel(
    design: str = "confounded",
    *,
    cutpoints: Sequence[float] = (-1.5, 0.0, 1.5),
    return_truth: bool = False,
    random_state: Any = None,
    **shape: int,
) -> tuple[Any, ...]:
    """Simulate answers 1, 2, ..., by a cumulative logit in the outcome of `make_panel`.

    Parameters
    ----------
    design : str, default="confounded"
        As in `make_panel`.
    cutpoints : sequence of float, default=(-1.5, 0.0, 1.5)
        In increasing order, around the median of the latent values.
    return_truth, random_state, **shape
        As in `make_panel`, whose `n_units` and `n_periods` are the shape.

    Returns
    -------
    X : pandas.DataFrame
    y : pandas.Series
    effects : pandas.DataFrame
        If `return_truth`: each covariate's average effect on each answer's probability.

    See Also
    --------
    skgp_social.PanelGPOrdinalClassifier : The estimator for this data.

    Examples
    --------
    >>> X, y = make_ordinal_panel(random_state=0)
    >>> y.nunique()
    4
    """
    rng = np.random.default_rng(random_state)
    X, latent, slopes = make_panel(design, return_truth=True, random_state=rng, **shape)
    distances = (latent - latent.median()).to_numpy() - np.array(cutpoints)[:, None]
    y = pd.Series(1 + np.sum(distances + rng.logistic(size=len(X)) > 0, axis=0), name="y")
    densities = expit(distances) * expit(-distances)
    effects = -np.diff(densities, axis=0, prepend=0, append=0) @ slopes / len(X)
    return (X, y, effects.set_axis(effects.index + 1)) if return_truth else (X, y)


def _draw(design: str, rng: np.random.Generator, shape: tuple[int, int]) -> tuple[Any, Array, Any]:
    """Return the covariates, the outcome and the slopes, each as grids of units by periods."""
    x0, x1, x2, noise = rng.standard_normal((4, *shape))

    def persistent(rho: float) -> Array:
        shocks = rng.standard_normal(shape)
        shocks[:, 1:] *= np.sqrt(1 - rho**2)
        for period in range(1, shape[1]):
            shocks[:, period] += rho * shocks[:, period - 1]
        return shocks

    if design == "paper":
        y = x0**2 - x0 * x1 + _smooth_trends(rng, shape) + np.sqrt(0.1) * noise
        return (x0, x1), y, (2 * x0 - x1, -x0)
    if design == "weak":
        y = 0.05 * x0 + np.sin(2 * x1) + persistent(0.8) + 0.5 * noise
        return (x0, x1, x2), y, (0.05, 2 * np.cos(2 * x1), 0.0)
    if design == "confounded":
        shock = rng.standard_normal((shape[0], 1)) + 0.5 * rng.standard_normal(shape[1])
        x0 = 0.6 * x0 + shock
        return (x0, x1, x2), 0.5 * x0 + 0.3 * x1 + shock + noise, (0.5, 0.3, 0.0)
    if design == "nonlinear":
        x0 = x0 + 0.7 * x1**2
        y = 0.5 * x0 + x1**2 - x1 * x2 + persistent(0.8) + 0.3 * noise
        return (x0, x1, x2), y, (0.5, 2 * x1 - x2, -x1)
    if design == "serial":
        x0, errors = persistent(0.9), persistent(0.7)
    else:
        volatility = rng.lognormal(sigma=0.6, size=(shape[0], 1))
        x0, errors = volatility * persistent(0.7), volatility * persistent(0.6)
    return (x0, x1, x2), 0.5 * x0 + errors, (0.5, 0.0, 0.0)


def _smooth_trends(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Draw series with covariance ``exp(-lag**2 / 2)``, as a moving average of white noise."""
    reach = 32
    lags = np.arange(-reach, reach + 1)
    spectrum = np.fft.fft(np.fft.ifftshift(np.exp(-0.5 * lags**2))).real
    taps = np.fft.fftshift(np.fft.ifft(np.sqrt(spectrum)).real)
    return convolve1d(rng.standard_normal((shape[0], shape[1] + 2 * reach)), taps)[:, reach:-reach]
