"""A first, unpenalised spline fit: it gives the covariates' slopes and the size of the noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._arrays.linalg import squared_lengths
from .._arrays.span import Span
from .._typing import Array, Indices
from ._basis import Basis
from ._dependence import dependence
from ._spectrum import gram_roots
from ._spline import Splines
from ._study import Study

# A covariate with less of its variance left than this is a function of the score.
_LEAST_OWN_VARIANCE = 1e-4
# A side of n rows has sqrt(n) over this many bands of noise, up to the most. Band i of k ends at
# the share (i / k) ** power of the rows, so that bands are narrower where they matter.
_ROOT_ROWS_PER_BAND, _MOST_BANDS, _BAND_POWER = 3.5, 10, 4 / 3
# Bands must differ by this multiple of what chance would give, before they get weights of their
# own.
_CHANCE_SPREAD = 1.5
# A band that the pilot fits exactly has no degrees of freedom, up to rounding.
_NO_DF = 1e-6
# The correction of clustered scores for fitting is unstable past this share of their variance.
_MOST_FITTED_AWAY = 0.5
# Limits that stop a run of equal outcomes from getting unbounded weight.
_QUIETEST_BAND, _QUIETEST_OUTCOME = 0.05, 1e-8


class Noise(NamedTuple):
    """What the residuals say about the errors.

    Attributes
    ----------
    variances : ndarray of shape (n,)
        At unit weight, and inflated for any correlation.
    near_cutoff : float
        That variance near the cutoff.
    dependence : float
        The part of the inflation that a sandwich cannot see.
    kurtosis : float
        At least 3, as for normal errors.
    """

    variances: Array
    near_cutoff: float
    dependence: float = 1.0
    kurtosis: float = 3.0


@dataclass(frozen=True)
class Pilot:
    """The fit of the outcome on splines and covariates, by weighted least squares.

    Attributes
    ----------
    span : Span
        Of the covariates, once the splines are partialled out of them (Robinson 1988).
    slope_weights : ndarray of shape (n, n_covariates)
        The slopes of any outcome are ``outcome @ slope_weights``.
    residuals, leverages : ndarray of shape (n,)
    root, whitener : ndarray of shape (rank, size) and (size, rank)
        From the splines' coefficients to those of orthonormal functions, and back.
    """

    span: Span
    slope_weights: Array
    residuals: Array
    leverages: Array
    root: Array
    whitener: Array

    @classmethod
    def of(cls, study: Study, basis: Basis) -> "Pilot":
        """Fit the study's outcome."""
        weights = study.weights[:, None]
        root, whitener = gram_roots(basis.gram(study.weights))
        inverse = whitener @ whitener.T
        columns = np.column_stack([study.y, study.covariates])
        columns -= columns.mean(axis=0)
        spreads = columns[:, 1:].std(axis=0)
        columns -= basis.curve(inverse @ basis.moment(weights * columns))
        y, own = columns[:, 0], columns[:, 1:]

        varies = np.ptp(study.covariates, axis=0) > 0
        span = Span.of(own, np.where(varies, spreads, 1.0), least=_LEAST_OWN_VARIANCE)
        axes = own @ span.whitener
        solved = np.linalg.solve(axes.T @ (weights * axes), (weights * axes).T).T
        leverages = study.weights * basis.quadratic_forms(inverse) + np.vecdot(solved, axes)
        residuals = y - axes.dot(y @ solved)
        return cls(span, solved @ span.whitener.T, residuals, leverages, root, whitener)

    def leftover(self, study: Study, splines: Splines) -> Array:
        """Return each piece's weighted residual sum of squares, and its degrees of freedom."""
        parts = np.column_stack([study.weights * self.residuals**2, 1 - self.leverages])
        return np.array([parts[rows].sum(axis=0) for rows in splines.rows(study)])

    def noise(self, study: Study, splines: Splines, basis: Basis) -> Noise:
        """Estimate the noise.

        It is estimated in bands of distance, which are shrunk together as far as chance
        explains their differences. Otherwise noise near the cutoff would pass for curvature.
        """
        starts, nearest = _bands(study, splines)
        terms = (study.weights * self.residuals) ** 2
        squares, counts = np.add.reduceat(terms, starts), np.diff(starts, append=len(terms))
        freedom = np.maximum(1 - self.leverages, 0.0)
        df = np.add.reduceat(study.weights * freedom, starts) + _NO_DF / 1000
        total = float(study.y.var()) or 1.0
        if freedom.sum() < 1:
            return Noise(np.full(len(terms), total), total)
        pooled = max(squares.sum() / df.sum(), _QUIETEST_OUTCOME * total)
        logs = np.log(np.maximum(squares / df / pooled, _QUIETEST_BAND))
        kurtosis = max(float(terms @ terms / (squares**2 @ (1 / counts) or 1.0)), 3.0)
        # A log variance has the variance 2 / df if errors are normal, and more under heavy tails.
        df *= 2 / (kurtosis - 1) / study.weights.mean()
        observed = df @ (logs - np.average(logs, weights=df)) ** 2
        real = (
            max(observed - 2 * _CHANCE_SPREAD * (np.count_nonzero(df > _NO_DF) - 1), 0.0) / df.sum()
        )
        variances = pooled * np.exp(logs * real / (real + 2 / df))
        adjusted = study.adjusted(study.y, self.slope_weights)[0]
        unseen = (
            dependence(study, adjusted, self.residuals, self.leverages)
            if study.clusters is None
            else 1.0
        )
        variances *= unseen * self._design_effect(study, splines, basis)
        return Noise(
            variances.repeat(counts), float(variances[nearest].mean()), unseen, float(kurtosis)
        )

    def _design_effect(self, study: Study, splines: Splines, basis: Basis) -> float:
        """Return how much clustering inflates the noise in the shape of a curve.

        Its level is left out: a shock to a cluster that spans the scores moves little else.
        """
        if study.clusters is None:
            return 1.0
        levels = np.zeros((len(self.whitener), len(splines.pieces)))
        for side, span in enumerate(splines.spans):
            levels[span, side] = 1.0
        axes = np.linalg.qr(self.root @ levels, "complete")[0]
        shapes = self.whitener @ axes[:, levels.shape[1] :]
        scores = study.weights * self.residuals
        clustered = squared_lengths(study.cluster_sums(scores) @ basis.matrix, shapes)
        independent = float(scores**2 @ basis.quadratic_forms(shapes @ shapes.T)) or 1.0
        fitted_away = min(shapes.shape[1] / len(clustered), _MOST_FITTED_AWAY)
        return 1 + max(float(clustered.sum()) / independent - 1, 0.0) / (1 - fitted_away)


def _bands(study: Study, splines: Splines) -> tuple[Indices, Indices]:
    """Return the row at which each band starts, and which are the nearest two bands per side."""
    starts, nearest = [], []
    for piece, rows in zip(splines.pieces, splines.rows(study), strict=True):
        score, rises = study.score[rows], piece.direction > 0
        n_bands = min(max(int(len(score) ** 0.5 / _ROOT_ROWS_PER_BAND), 1), _MOST_BANDS)
        ranks = ((np.arange(1, n_bands) / n_bands) ** _BAND_POWER * len(score)).astype(int)
        # A band takes in all the rows that tie with its farthest.
        edges = np.searchsorted(
            score, score[ranks if rises else -1 - ranks], "right" if rises else "left"
        )
        own = rows.start + np.unique(np.append(0, edges[edges < len(score)]))
        starts.append(own)
        nearest.append((own if rises else own[::-1]).take([0, 1], mode="clip"))
    ordered = np.sort(np.concatenate(starts))
    return ordered, np.searchsorted(ordered, np.concatenate(nearest))
