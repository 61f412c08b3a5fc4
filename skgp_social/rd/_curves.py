"""The fitted curves on both sides, and the uncertainty of any linear functional of them."""

from dataclasses import dataclass

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.linalg import covariance_root, squared_lengths
from .._arrays.span import Span
from .._inference import ClusterScores, Deferred, JointEstimates, Root, VarianceRule
from .._typing import Array, Mask, Sparse
from ._basis import Basis
from ._spline import Splines
from ._study import Settings, Study

# A local noise variance leans on the overall one by this many rows' worth, for where rows are few.
_NOISE_PRIOR_ROWS = 5
# Heavy tails take no sandwich below these degrees of freedom, since its floor guards it too.
_FEWEST_DF = 8


@dataclass(frozen=True)
class Curves:
    """``f = splines @ coefficients + covariates @ slopes``, a linear smoother of the outcome.

    Attributes
    ----------
    precision : ndarray of shape (n,)
        Each row's weight over its noise variance.
    smoother : ndarray of shape (size, size)
        ``coefficients = smoother @ basis.T @ (precision * adjusted outcome)``.
    covariance, noise_covariance : ndarray of shape (size, size)
        The coefficients' posterior covariance given the slopes, and the part of it that is noise.
    coefficients, slopes : ndarray
        Those of the study's outcome.
    span, slope_weights
        As in `Pilot`.
    kernels : tuple of Kernel
        The fitted kernels, if the hyperparameters were plugged in.
    dependence, kurtosis : float
        As in `Noise`.
    """

    study: Study
    settings: Settings
    splines: Splines
    basis: Basis
    rule: VarianceRule
    precision: Array
    smoother: Array
    covariance: Array
    noise_covariance: Array
    coefficients: Array
    slopes: Array
    span: Span
    slope_weights: Array
    kernels: tuple[Kernel, ...]
    dependence: float = 1.0
    kurtosis: float = 3.0

    def means(self, on_curves: Sparse, on_slopes: Array) -> Array:
        """Return the posterior mean of one functional per row."""
        return on_curves @ self.coefficients + on_slopes.dot(self.slopes)

    def residuals(self, outcome: Array | None = None) -> Array:
        """Return what this smoother leaves of an outcome; by default, of the study's own."""
        study, basis = self.study, self.basis
        if outcome is None:
            return study.y - basis.curve(self.coefficients) - study.covariates.dot(self.slopes)
        adjusted = study.adjusted(outcome, self.slope_weights)[0]
        return adjusted - basis.curve(self.smoother @ basis.moment(self.precision * adjusted))

    def pointwise(self, on_curves: Sparse, on_slopes: Array) -> JointEstimates:
        """Estimate one functional per row, with its posterior variance."""
        pulled = self.basis.moment(self.precision[:, None] * self.study.covariates)
        net = on_slopes - on_curves @ (self.smoother @ pulled)
        slope_covariance = self.slope_weights.T @ (self.slope_weights / self.precision[:, None])

        def through_curves(covariance: Array) -> Deferred:
            variances = squared_lengths(on_curves, covariance_root(covariance))
            return Deferred(variances, lambda: on_curves @ (on_curves @ covariance).T)

        parts = {
            "posterior": through_curves(self.covariance),
            "noise": through_curves(self.noise_covariance),
            "covariates": Root(net @ covariance_root(slope_covariance)),
        }
        return JointEstimates(self.means(on_curves, on_slopes), parts, self.rule)

    def weights(self, on_curves: Array, on_slopes: Array | float = 0.0) -> Array:
        """Return the W of shape (n, k) for which k functionals' estimates are ``outcome @ W``."""
        direct = self.precision[:, None] * self.basis.curve(self.smoother @ on_curves.T)
        if not self.slope_weights.size:
            return direct
        return direct + self.slope_weights @ (on_slopes - direct.T @ self.study.covariates).T

    def contrasts(self, on_curves: Array, on_slopes: Array | float = 0.0) -> JointEstimates:
        """Estimate k contrasts of the study's outcome, given as rows of `on_curves`."""
        weights, y = self.weights(on_curves, on_slopes), self.study.y
        noise = weights.T @ (weights / self.precision[:, None])
        scores = None
        if self.settings.variance == "robust":
            scores = self._scores(weights, self.residuals()[:, None])
        return self._joint((y - y.mean()) @ weights, noise, self._shape(on_curves), scores)

    def _shape(self, on_curves: Array) -> Array:
        """Return the posterior covariance of functionals that is not due to noise."""
        return on_curves @ (self.covariance - self.noise_covariance) @ on_curves.T

    def _joint(
        self, mean: Array, noise: Array, shape: Array, scores: ClusterScores | None
    ) -> JointEstimates:
        parts = {"posterior": Deferred.of(noise + shape), "noise": Deferred.of(noise)}
        if scores is None:
            return JointEstimates(mean, parts, self.rule)
        sandwich = {"sandwich": Root(scores.scores.T)}
        return JointEstimates(mean, parts | sandwich, self.rule, scores.df, len(scores.scores))

    def _scores(self, weights: Array, residuals: Array) -> ClusterScores:
        """Return the scores of ``outcome @ weights``, for several weights or several outcomes."""
        scores, variances = weights * residuals, weights**2 / self.precision[:, None]
        if self.study.clusters is None:
            fitted = weights**2 * self.basis.quadratic_forms(self.smoother)[:, None]
        else:
            sums, root = (
                self.study.cluster_sums(np.ones(len(weights))),
                covariance_root(self.smoother),
            )
            scores, variances = sums @ scores, sums @ variances
            fitted = np.column_stack(
                [squared_lengths((sums * w).tocsr() @ self.basis.matrix, root) for w in weights.T]
            )
        # The covariates' slopes use up their share of the residuals too.
        expected = (variances - fitted) * (1 - self.span.axes.shape[1] / len(weights))
        # A heavy row is as noisy as a light one, though the model takes its weight for precision.
        ratios = self.study.weights[:, None] if self.study.clusters is None else 1.0
        corrected, df = ClusterScores.corrected(scores, variances, expected, ratios)
        if self.study.clusters is None:
            df = np.maximum(df * 2 / (self.kurtosis - 1), np.minimum(df, _FEWEST_DF))
        return ClusterScores(corrected * self.dependence**0.5, df)

    def noise(self, basis: Sparse) -> Array:
        """Return the variance of one observation where the splines take the values `basis`."""
        squares, seen = self.residuals() ** 2, self.basis.matrix
        totals = seen.T @ squares + _NOISE_PRIOR_ROWS * squares.mean()
        local = totals / (seen.sum(axis=0) + _NOISE_PRIOR_ROWS)
        return (abs(basis) @ local) / abs(basis).sum(axis=1)

    def extrapolation_errors(self, score: Array, treated: Mask, order: int = 0) -> Array:
        """Return the standard error that unknown curvature adds past the last row on a side."""
        errors, splines = np.zeros(len(score)), self.splines
        for piece, span, rows in zip(
            splines.pieces, splines.spans, splines.members(treated), strict=True
        ):
            distance = piece.distance(score[rows])
            excess = np.abs(distance - distance.clip(0.0, piece.breaks[-1]))
            bends = piece.at_breaks[2][len(piece.breaks) // 2 :]
            parts = {"posterior": self.covariance, "noise": self.noise_covariance}
            variances = self.rule.variances(
                {name: np.diag(bends @ part[span, span] @ bends.T) for name, part in parts.items()}
            )
            curvature = np.sqrt(np.mean((bends @ self.coefficients[span]) ** 2 + variances))
            errors[rows] = curvature * (excess if order else excess**2 / 2)
        return errors
