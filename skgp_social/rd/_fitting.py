"""Fit the curves: place the knots, estimate the noise, and apply a prior."""

import numpy as np
from scipy.linalg import block_diag
from sklearn.gaussian_process.kernels import Kernel

from .._typing import Array
from ._basis import Basis
from ._curves import Curves
from ._mixture import integrate
from ._noise import Pilot
from ._plug_in import Problem
from ._spline import Piece, Splines
from ._study import FEWEST_DISTINCT, Settings, Study

_MIXTURE_INTERVALS, _PLUG_IN_INTERVALS = 16, 40
_ROWS_PER_INTERVAL = 5
# The two sides' biases often add up, where independent ones would partly cancel. So undersmoothing
# also multiplies the variance that is not noise, up to this factor.
_MOST_CAUTION = 1.5


def fit_curves(study: Study, settings: Settings) -> Curves:
    """Fit both sides; or one curve through everything, if a side has too few scores."""
    splines = _place_knots(study, settings.plug_in)
    basis = splines.basis(study.score, study.treated)
    pilot = Pilot.of(study, basis)
    adjusted, level, slopes = study.adjusted(study.y, pilot.slope_weights)
    kernels: tuple[Kernel, ...] = ()
    if settings.plug_in:
        kernels, noise, smoother = _plug_in(study, settings, splines, basis, adjusted, pilot)
        between = np.zeros_like(smoother)
    else:
        noise, near = pilot.noise(study, splines, basis)
    precision = study.weights / noise
    gram, moment = basis.gram(precision), basis.matrix.T @ (precision * adjusted)
    if not settings.plug_in:
        factor = _amplification(
            settings.undersmooth, study.count_clusters(np.ones_like(study.treated))
        )
        smoother, between = integrate(splines, gram, moment, near, factor)

    sampling = smoother @ gram @ smoother
    caution = min(settings.undersmooth, _MOST_CAUTION)
    return Curves(
        study,
        settings,
        splines,
        basis,
        precision,
        smoother,
        covariance=sampling + caution * (smoother + between - sampling),
        coefficients=level + smoother @ moment,
        slopes=slopes,
        span=pilot.span,
        slope_weights=pilot.slope_weights,
        kernels=kernels,
    )


def _amplification(undersmooth: float, n: int) -> float:
    """Raise `undersmooth` to a power that grows from 1 at 5,000 observations to 3 at 200,000.

    A constant factor removes less and less of a smooth kernel's bias as the data grows.
    """
    return float(undersmooth ** np.interp(np.log(n), np.log([5e3, 2e5]), [1.0, 3.0]))


def _place_knots(study: Study, plug_in: bool) -> Splines:
    if min(study.count_distinct(FEWEST_DISTINCT)) < FEWEST_DISTINCT:
        origin, sides = float(study.score.min()), [np.ones_like(study.treated)]
    else:
        origin, sides = 0.0, [~study.treated, study.treated]
    pieces = []
    for rows in sides:
        supported = np.clip(study.count_clusters(rows) // _ROWS_PER_INTERVAL, 1, _MIXTURE_INTERVALS)
        n_intervals = _PLUG_IN_INTERVALS if plug_in else int(supported)
        pieces.append(Piece.over(study.score[rows], origin, n_intervals))
    return Splines(tuple(pieces))


def _plug_in(
    study: Study, settings: Settings, splines: Splines, basis: Basis, y: Array, pilot: Pilot
) -> tuple[tuple[Kernel, ...], Array, Array]:
    """Return the fitted kernels, each row's noise variance, and the smoother."""
    gram, moment = basis.gram(study.weights), basis.matrix.T @ (study.weights * y)
    leftover, members = pilot.leftover(study, splines), splines.members(study.treated)
    every = list(range(len(members)))
    noise, kernels, smoothers = np.empty(len(y)), [], []
    for sides in [every] if settings.method == "global" else [[side] for side in every]:
        kernel, variance, smoother = Problem.of(splines, sides, gram, moment, leftover).solve(
            settings.kernel, settings.name, settings.cutoff, splines.reach, settings.undersmooth
        )
        noise[np.any([members[side] for side in sides], axis=0)] = variance
        kernels.append(kernel)
        smoothers.append(smoother)
    return tuple(kernels), noise, block_diag(*smoothers)
