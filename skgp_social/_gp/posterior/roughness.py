"""The error that a smooth fit makes at one point, if the true curve bends sharply there.

A smooth kernel rounds off a kink or the foot of a root, and its posterior does not know. So the
curve is given local freedom around each point in question, in proportion to how much the fit bends.
Estimates stay as they are. Their variance gains their mean squared error under that rougher prior,
which is the distance to an undersmoothed estimate, and the variance of that. It counts for less
where the evidence is against the rougher prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._arrays.groups import Groups
from ..._typing import Array
from ..functional import Functional
from ..solvers import Projection
from .conditional import Posterior

# The fitted curve is traced at this many points, each as an average over this many rows.
_N_POINTS, _N_ROWS = 16, 16
# Each point gets tents that hold these powers of the number of rows. The narrowest shrinks fast
# enough that even a square root's bias stays below the noise.
_TENT_ROWS = np.array([0.5, 0.65, 0.8])
# The prior standard deviations that are tried for a tent as wide as the covariate's spread, over
# the fitted curve's distance from a line. They run from too low to matter to almost free.
_TENT_HEIGHTS = 2.0 ** np.arange(-1, 4.5, 0.5)
# The log of the odds by which a rougher curve is favoured. From benchmarks/calibrate_panel.py.
_LOG_ODDS = 0.5
# Of a column's spread. Values that are closer differ by rounding alone.
_LEAST_WIDTH = 1e-6


@dataclass(frozen=True)
class Roughness:
    """How far a posterior's curve along each of some `columns` lies from a straight line."""

    columns: tuple[int, ...]
    bends: tuple[float, ...]
    log_odds: float = _LOG_ODDS

    @classmethod
    def of(cls, posterior: Posterior, columns: Sequence[int]) -> Self | None:
        """Measure the curves; or return None, if they are straight."""
        bends = tuple(_bend(posterior, column) for column in columns)
        return cls(tuple(columns), bends) if any(bends) else None

    def squared_errors(
        self, posterior: Posterior, functional: Functional, groups: Groups, projection: Projection
    ) -> Array:
        """Return each average's expected squared error, given their `projection`."""
        X, tents = posterior.solver.model.X, []
        counts = np.minimum(len(X) ** _TENT_ROWS, len(X) - 1).astype(int)
        for column, bend in zip(self.columns, self.bends, strict=True):
            spread = X[:, column].std()
            for centre in {point[0, column] for point in functional.points}:
                widths = np.partition(np.abs(X[:, column] - centre), counts)[counts] / spread
                widths = np.maximum(widths, _LEAST_WIDTH)
                # Heights shrink with the root of the width, as those of a random walk do.
                tents.append((column, centre, spread * widths, bend * widths**0.5))

        def at(rows: Array) -> Array:
            return np.hstack(
                [
                    heights * np.maximum(1 - np.abs(rows[:, [column]] - centre) / widths, 0)
                    for column, centre, widths, heights in tents
                ]
            )

        values = at(X)
        alpha, beta = posterior.solver.regress(values)
        fitted = projection.features @ beta + projection.cross_times(alpha)
        missed = groups.matrix @ functional.apply(at) - fitted
        information, pull, worst = (
            values.T @ alpha,
            posterior.fit.alpha @ values,
            np.zeros(len(missed)),
        )
        for height in _TENT_HEIGHTS:
            precision = np.eye(len(pull)) / height**2 + information
            sizes, gains = np.linalg.solve(precision, pull), np.linalg.solve(precision, missed.T)
            squares = (missed @ sizes) ** 2 + np.einsum("kt,tk->k", missed, gains)
            log_bayes_factor = (pull @ sizes - np.linalg.slogdet(height**2 * precision)[1]) / 2
            worst = np.maximum(worst, squares * np.exp(min(log_bayes_factor + self.log_odds, 0.0)))
        return worst


def _bend(posterior: Posterior, column: int) -> float:
    """Return the root mean square distance of the fitted curve along `column` from a line."""
    model = posterior.solver.model
    terms = tuple(term for term in model.shared.terms if column in term.columns)
    grid = np.quantile(model.X[:, column], (np.arange(_N_POINTS) + 0.5) / _N_POINTS, method="lower")
    if not terms or np.sum(np.diff(grid) > _LEAST_WIDTH * np.ptp(grid)) < 2:
        return 0.0
    order = np.argsort(model.radii(model.X, model.shared))
    rows = order[(2 * np.arange(_N_ROWS) + 1) * len(order) // (2 * _N_ROWS)]
    points = np.tile(model.X[rows], (len(grid), 1))
    points[:, column] = np.repeat(grid, _N_ROWS)
    curved = Functional((points,), np.zeros((len(points), model.basis.shape[1])), terms=terms)
    curve = posterior.means(curved).reshape(len(grid), _N_ROWS).mean(axis=1)
    return float(np.std(curve - np.polynomial.Polynomial.fit(grid, curve, 1)(grid)))
