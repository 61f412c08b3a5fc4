"""The fitted curves on both sides, and the uncertainty of any linear functional of them."""

from dataclasses import dataclass

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.influence import Influence
from .._arrays.linalg import covariance_root, row_norms, squared_lengths
from .._arrays.span import Span
from .._effects import Estimates
from .._typing import Array, Mask, Sparse
from ._basis import Basis
from ._spline import Splines
from ._study import Settings, Study

# A sandwich can be near zero by chance, as when a rare outcome never occurs near the cutoff.
_LEAST_SHARE_OF_POSTERIOR = 0.5


@dataclass(frozen=True)
class Curves:
    """``f = splines @ coefficients + covariates @ slopes``, a linear smoother of the outcome.

    Attributes
    ----------
    precision : ndarray of shape (n,)
        Each row's weight over its noise variance.
    smoother : ndarray of shape (size, size)
        ``coefficients = smoother @ basis.T @ (precision * adjusted outcome)``.
    covariance : ndarray of shape (size, size)
        Of the coefficients, given the slopes.
    coefficients, slopes : ndarray
        Those of the study's outcome.
    span, slope_weights
        As in `Pilot`.
    kernels : tuple of Kernel
        The fitted kernels, if the hyperparameters were plugged in.
    """

    study: Study
    settings: Settings
    splines: Splines
    basis: Basis
    precision: Array
    smoother: Array
    covariance: Array
    coefficients: Array
    slopes: Array
    span: Span
    slope_weights: Array
    kernels: tuple[Kernel, ...]

    def means(self, on_curves: Sparse, on_slopes: Array) -> Array:
        """Return the posterior mean of one functional per row."""
        return on_curves @ self.coefficients + on_slopes @ self.slopes

    def residuals(self, outcome: Array | None = None) -> Array:
        """Return what this smoother leaves of an outcome; by default, of the study's own."""
        basis = self.basis.matrix
        if outcome is None:
            return self.study.y - self.means(basis, self.study.covariates)
        adjusted = self.study.adjusted(outcome, self.slope_weights)[0]
        return adjusted - basis @ (self.smoother @ (basis.T @ (self.precision * adjusted)))

    def pointwise(self, on_curves: Sparse, on_slopes: Array) -> Estimates:
        """Estimate one functional per row, with its posterior variance."""
        pulled = self.basis.matrix.T @ (self.precision[:, None] * self.study.covariates)
        net = on_slopes - on_curves @ (self.smoother @ pulled)
        slope_covariance = self.slope_weights.T @ (self.slope_weights / self.precision[:, None])
        variance = squared_lengths(on_curves, covariance_root(self.covariance))
        variance += row_norms(net @ covariance_root(slope_covariance))
        return Estimates(self.means(on_curves, on_slopes), variance)

    def weights(self, on_curves: Array, on_slopes: Array | float = 0.0) -> Array:
        """Return the w for which one functional's estimate is ``w @ outcome``."""
        direct = self.precision * (self.basis.matrix @ (self.smoother @ on_curves))
        return direct + self.slope_weights @ (on_slopes - direct @ self.study.covariates)

    def estimate(
        self, on_curves: Array, on_slopes: Array | float = 0.0, others: tuple[Array, ...] = ()
    ) -> tuple[Estimates, Influence]:
        """Estimate one contrast of the study's outcome, and then of any `others`."""
        weights = self.weights(on_curves, on_slopes)
        residuals = np.column_stack([self.residuals(), *map(self.residuals, others)])
        influence, sampling = self._influence(weights, residuals)
        direct = self.basis.matrix @ (self.smoother @ on_curves)
        shape = on_curves @ self.covariance @ on_curves - self.precision @ direct**2
        mean = np.array([weights @ (y - y.mean()) for y in (self.study.y, *others)])
        posterior = np.full(len(mean), sampling + max(shape, 0.0))
        if self.settings.variance == "posterior":
            return Estimates(mean, posterior), influence
        least = _LEAST_SHARE_OF_POSTERIOR * posterior
        return Estimates.robust(mean, posterior, influence, least), influence

    def _influence(self, weights: Array, residuals: Array) -> tuple[Influence, float]:
        """Return the sandwich of ``weights @ outcome``, and its variance under the model."""
        fitted: Array
        if self.study.clusters is None:
            scores, variances = weights[:, None] * residuals, weights**2 / self.precision
            fitted = weights**2 * self.basis.quadratic_forms(self.smoother)
        else:
            sums = self.study.cluster_sums(weights)
            scores, variances = sums @ residuals, sums @ (weights / self.precision)
            fitted = squared_lengths(sums @ self.basis.matrix, covariance_root(self.smoother))
        # The covariates' slopes use up their share of the residuals too.
        expected = (variances - fitted) * (1 - self.span.axes.shape[1] / len(weights))
        return Influence.of_clusters(scores, variances[:, None], expected[:, None]), variances.sum()

    def noise(self, basis: Sparse) -> Array:
        """Return the variance of one observation where the splines take the values `basis`."""
        squares, seen = self.residuals() ** 2, self.basis.matrix
        # Local averages, each with a few rows' worth of the overall one.
        local = (seen.T @ squares + 5 * squares.mean()) / (seen.sum(axis=0) + 5)
        return (abs(basis) @ local) / abs(basis).sum(axis=1)

    def beyond(self, score: Array, treated: Mask, order: int = 0) -> Array:
        """Return the variance that unknown curvature adds past the last row on a side."""
        variance, splines = np.zeros(len(score)), self.splines
        for piece, span, rows in zip(
            splines.pieces, splines.spans, splines.members(treated), strict=True
        ):
            distance = piece.distance(score[rows])
            excess = np.abs(distance - distance.clip(0.0, piece.breaks[-1]))
            bends = piece.functions(piece.breaks[len(piece.breaks) // 2 :], 2)
            doubt = np.diag(bends @ self.covariance[span, span] @ bends.T)
            curvature = np.mean((bends @ self.coefficients[span]) ** 2 + doubt)
            variance[rows] = curvature * (excess if order else excess**2 / 2) ** 2
        return variance
