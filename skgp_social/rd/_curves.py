"""The fitted curves on both sides, and the uncertainty of any linear functional of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from sklearn.gaussian_process.kernels import Kernel

from .._effects import Estimates
from .._effects.identification import Span
from .._gp.influence import Influence
from .._linalg import row_norms
from .._typing import Array, Mask, Sparse
from ._mixture import integrate
from ._noise import Pilot, quadratic_forms, weighted_gram
from ._plug_in import Problem
from ._spectrum import covariance_root
from ._spline import Piece, Splines
from ._study import FEWEST_DISTINCT, Settings, Study

_MIXTURE_INTERVALS, _PLUG_IN_INTERVALS = 16, 40
_ROWS_PER_INTERVAL = 5
# The two sides' biases often add up, where independent ones would partly cancel. So undersmoothing
# also multiplies the variance that is not noise, up to this factor.
_MOST_CAUTION = 1.5
# A sandwich can be near zero by chance, as when a rare outcome never occurs near the cutoff.
_LEAST_SHARE_OF_POSTERIOR = 0.5


@dataclass(frozen=True)
class Curves:
    """``f = splines @ coefficients + covariates @ slopes``, a linear smoother of the outcome.

    Attributes
    ----------
    basis : sparse array of shape (n, size)
    precision : ndarray of shape (n,)
        Each row's weight over its noise variance.
    smoother : ndarray of shape (size, size)
        ``coefficients = smoother @ basis.T @ (precision * adjusted outcome)``.
    covariance : ndarray of shape (size, size)
        Of the coefficients, given the slopes.
    span, slope_weights
        As in `Pilot`.
    kernels : tuple of Kernel
        The fitted kernels, if the hyperparameters were plugged in.
    """

    study: Study
    settings: Settings
    splines: Splines
    basis: Sparse
    precision: Array
    smoother: Array
    covariance: Array
    span: Span
    slope_weights: Array
    kernels: tuple[Kernel, ...]

    def fit(self, outcome: Array) -> tuple[Array, Array]:
        """Return the coefficients and slopes that this smoother gives any outcome."""
        slopes = (outcome - outcome.mean()) @ self.slope_weights
        adjusted = outcome - self.study.covariates @ slopes
        level = adjusted.mean()
        return level + self.smoother @ (
            self.basis.T @ (self.precision * (adjusted - level))
        ), slopes

    def residuals(self, outcome: Array) -> Array:
        """Return what this smoother leaves of an outcome."""
        coefficients, slopes = self.fit(outcome)
        return outcome - self.basis @ coefficients - self.study.covariates @ slopes

    def pointwise(self, on_curves: Sparse, on_slopes: Array) -> Estimates:
        """Estimate one functional per row, with its posterior variance."""
        coefficients, slopes = self.fit(self.study.y)
        pulled = self.basis.T @ (self.precision[:, None] * self.study.covariates)
        net = on_slopes - on_curves @ (self.smoother @ pulled)
        slope_covariance = self.slope_weights.T @ (self.slope_weights / self.precision[:, None])
        variance = quadratic_forms(on_curves, covariance_root(self.covariance))
        variance += row_norms(net @ covariance_root(slope_covariance))
        return Estimates(on_curves @ coefficients + on_slopes @ slopes, variance)

    def weights(self, on_curves: Array, on_slopes: Array | float = 0.0) -> Array:
        """Return the w for which one functional's estimate is ``w @ outcome``."""
        direct = self.precision * (self.basis @ (self.smoother @ on_curves))
        return direct + self.slope_weights @ (on_slopes - direct @ self.study.covariates)

    def estimate(
        self, on_curves: Array, on_slopes: Array | float = 0.0, outcomes: Array | None = None
    ) -> tuple[Estimates, Influence]:
        """Estimate one contrast, for each column of `outcomes`; by default, for the study's own."""
        outcomes = self.study.y[:, None] if outcomes is None else outcomes
        weights = self.weights(on_curves, on_slopes)
        sums = self.study.cluster_sums(weights)
        variances = sums @ (weights / self.precision)
        fitted = quadratic_forms(sums @ self.basis, covariance_root(self.smoother))
        # The covariates' slopes use up their share of the residuals too.
        expected = (variances - fitted) * (1 - self.span.axes.shape[1] / len(weights))
        scores = sums @ np.column_stack([self.residuals(outcome) for outcome in outcomes.T])
        influence = Influence.of_clusters(scores, variances[:, None], expected[:, None])

        direct = self.basis @ (self.smoother @ on_curves)
        shape = on_curves @ self.covariance @ on_curves - self.precision @ direct**2
        mean = weights @ (outcomes - outcomes.mean(axis=0))
        posterior = np.full(len(mean), variances.sum() + max(shape, 0.0))
        if self.settings.variance == "posterior":
            return Estimates(mean, posterior), influence
        least = _LEAST_SHARE_OF_POSTERIOR * posterior
        return Estimates.robust(mean, posterior, influence, least), influence

    def noise(self, basis: Sparse) -> Array:
        """Return the variance of one observation where the splines take the values `basis`."""
        squares = self.residuals(self.study.y) ** 2
        # Local averages, each with a few rows' worth of the overall one.
        local = (self.basis.T @ squares + 5 * squares.mean()) / (self.basis.sum(axis=0) + 5)
        return (abs(basis) @ local) / abs(basis).sum(axis=1)

    def beyond(self, score: Array, treated: Mask, order: int = 0) -> Array:
        """Return the variance that unknown curvature adds past the last row on a side."""
        variance, coefficients = np.zeros(len(score)), self.fit(self.study.y)[0]
        splines = self.splines
        for piece, span, rows in zip(
            splines.pieces, splines.spans, splines.members(treated), strict=True
        ):
            distance = piece.distance(score[rows])
            excess = np.abs(distance - distance.clip(0.0, piece.breaks[-1]))
            bends = piece.functions(piece.breaks[len(piece.breaks) // 2 :], 2)
            doubt = np.diag(bends @ self.covariance[span, span] @ bends.T)
            curvature = np.mean((bends @ coefficients[span]) ** 2 + doubt)
            variance[rows] = curvature * (excess if order else excess**2 / 2) ** 2
        return variance


def fit_curves(study: Study, settings: Settings) -> Curves:
    """Fit both sides; or one curve through everything, if a side has too few scores."""
    splines = _place_knots(study, settings.plug_in)
    basis = splines.basis(study.score, study.treated)
    pilot = Pilot.of(study, basis)
    centred = study.y - study.y.mean()
    adjusted = centred - study.covariates @ (centred @ pilot.slope_weights)
    adjusted -= adjusted.mean()
    kernels: tuple[Kernel, ...] = ()

    if settings.plug_in:
        kernels, noise, smoother = _plug_in(study, settings, splines, basis, adjusted, pilot)
        precision = study.weights / noise
        gram, between = weighted_gram(basis, precision), np.zeros_like(smoother)
    else:
        noise, near = pilot.noise(study, splines, basis)
        precision = study.weights / noise
        gram, moment = weighted_gram(basis, precision), basis.T @ (precision * adjusted)
        factor = _amplification(settings.undersmooth, study.count_clusters(slice(None)))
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
        sampling + caution * (smoother + between - sampling),
        pilot.span,
        pilot.slope_weights,
        kernels,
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
    study: Study, settings: Settings, splines: Splines, basis: Sparse, y: Array, pilot: Pilot
) -> tuple[tuple[Kernel, ...], Array, Array]:
    """Return the fitted kernels, each row's noise variance, and the smoother."""
    gram, moment = weighted_gram(basis, study.weights), basis.T @ (study.weights * y)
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
