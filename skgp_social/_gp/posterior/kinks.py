"""The error that a smooth fit makes if the true curve has kinks where the fit bends.

A smooth kernel rounds a kink off, and its posterior does not know. So a kink is tried at each of
many places along a covariate, and its size is learned from the residuals. Estimates stay as they
are. Their variance gains the squared error due to the worst kink that the data leave plausible.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..._arrays.groups import Groups, sum_rows
from ..._typing import Array, Indices
from ..functional import Functional
from ..solvers import Projection
from .conditional import Posterior

# The fitted curves are traced at this many points in all, each as an average over this many rows.
_N_POINTS, _N_ROWS = 32, 16
_FEWEST_POINTS = 4
# Between points that are nearer than this share of the range, a slope is rounding error.
_LEAST_GAP = 1e-6
# Calibrated by simulation, where the fit bends most: a kink's prior standard deviation over the
# range of the fitted slope, and its width over the distance in which the fit would turn that far.
_SIZE, _WIDTH = 2.0, 0.5


class Peaks(NamedTuple):
    """Peaked functions, each of one column, whose slopes jump by `sizes` at the `knots`."""

    columns: Indices
    knots: Array
    widths: Array
    sizes: Array

    def at(self, X: Array) -> Array:
        """Return their values, with shape (n_rows, n_peaks)."""
        distances = np.abs(X[:, self.columns] - self.knots)
        return self.sizes * self.widths / 2 * np.exp(-distances / self.widths)


@dataclass(frozen=True)
class Kinks:
    """The peaks that a posterior may have rounded off, and how it would fit each of them.

    Attributes
    ----------
    peaks : Peaks
    alpha, beta : ndarray of shape (n, n_peaks) and (rank, n_peaks)
        As in `Conditioned`, with each peak in the place of y.
    mean_squares : ndarray of shape (n_peaks,)
        The posterior mean square of each peak's coefficient, whose prior is standard normal;
        times the peak's Bayes factor, if that is below one.
    """

    peaks: Peaks
    alpha: Array
    beta: Array
    mean_squares: Array

    @classmethod
    def of(cls, posterior: Posterior, columns: Sequence[int]) -> Self | None:
        """Learn what kinks these `columns` may have; or return None, if the fit is straight."""
        n_points = max(_N_POINTS // max(len(columns), 1), _FEWEST_POINTS)
        found = [peaks for column in columns if (peaks := _peaks(posterior, column, n_points))]
        if not found:
            return None
        peaks = Peaks(*map(np.concatenate, zip(*found, strict=True)))
        values = peaks.at(posterior.solver.model.X)
        alpha, beta = posterior.solver.regress(values)
        variances = 1 / (1 + np.einsum("nt,nt->t", values, alpha))
        squared_means = (variances * (posterior.fit.alpha @ values)) ** 2
        log_factors = 0.5 * (np.log(variances) + squared_means / variances)
        return cls(
            peaks, alpha, beta, (variances + squared_means) * np.exp(log_factors.clip(max=0))
        )

    def squared_errors(
        self, functional: Functional, groups: Groups, projection: Projection
    ) -> Array:
        """Return each average's squared error under its worst kink, given their `projection`."""
        true = sum_rows(
            groups.matrix, lambda rows: functional[rows].apply(self.peaks.at), len(self.peaks.knots)
        )
        fitted = projection.features @ self.beta + projection.cross @ self.alpha
        return np.max(self.mean_squares * (true - fitted) ** 2, axis=1)


def _peaks(posterior: Posterior, column: int, n_points: int) -> Peaks | None:
    """Set peaks along `column`, each as large as the fit's curvature there suggests."""
    shares = (np.arange(n_points) + 0.5) / n_points
    grid = np.quantile(posterior.solver.model.X[:, column], shares, method="nearest")
    grid = grid[np.diff(grid, prepend=-np.inf) > _LEAST_GAP * np.ptp(grid)]
    if len(grid) < 3:
        return None
    slopes = np.diff(_curve(posterior, column, grid)) / np.diff(grid)
    curvatures = 2 * np.abs(np.diff(slopes)) / (grid[2:] - grid[:-2])
    if not curvatures.any():
        return None
    turn, knots = np.ptp(slopes) / curvatures.max(), grid[1:-1]
    columns, widths = np.full(len(knots), column), np.full(len(knots), _WIDTH * turn)
    return Peaks(columns, knots, widths, _SIZE * turn * curvatures)


def _curve(posterior: Posterior, column: int, grid: Array) -> Array:
    """Return the fitted curve along `column`, up to a straight line."""
    model = posterior.solver.model
    terms = tuple(term for term in model.shared.terms if column in term.columns)
    order = np.argsort(model.radii(model.X, model.shared))
    rows = order[(2 * np.arange(_N_ROWS) + 1) * len(order) // (2 * _N_ROWS)]
    points = np.tile(model.X[rows], (len(grid), 1))
    points[:, column] = np.repeat(grid, _N_ROWS)
    curved = Functional((points,), np.zeros((len(points), model.basis.shape[1])), terms=terms)
    return posterior.means(curved).reshape(len(grid), _N_ROWS).mean(axis=1)
