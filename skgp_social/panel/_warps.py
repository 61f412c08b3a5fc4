"""Monotone warps of skewed covariates, chosen by the evidence.

Income acts through its logarithm as often as through its level. The average slopes then differ
several times over, because a line is fitted to the richest rows and the logarithm's slope lies
among the poorest. So a skewed covariate is warped unless the data clearly prefer a straighter
curve.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import skew

from .._arrays.span import Span
from .._data import Design
from .._storage import stored
from .._typing import Array, Mask
from ._decomposition import Decomposition, Factor

# Fewer values make a scale or an index, whose curve the surface can follow as it is.
_FEWEST_VALUES = 12
# From this skewness a column is warped around zero, if it lies to one side of that. Otherwise the
# warp needs another origin, which only a heavier tail justifies.
_SKEWED, _HEAVY_TAILED = 1.0, 2.0
# A logarithm turns into a line at a tenth of the smallest value; or, where there are zeros or
# another origin, at this quantile of the distances from it.
_LINEAR_QUANTILE = 0.1
# The odds by which a straighter curve must fit better: Kass and Raftery's "positive" evidence.
_LEAST_BAYES_FACTOR = 3.0
# So many rows settle the choice.
_MOST_ROWS = 50_000
# A warp that another covariate already supplies leaves less than this share unexplained.
_LEAST_NEW_SHARE = 1e-4
_NAMES = {0.0: "logarithm", 0.5: "square root"}


@stored("warp")
@dataclass(frozen=True)
class Warp:
    """The map ``sinh(power * arcsinh(u)) / power`` of one feature (Jones and Pewsey 2009).

    Here ``u = (x - origin) / scale``. Far from the origin it is a power of u, or with a `power` of
    zero its logarithm. It is defined for every number. The `gain` gives it the raw spread.
    """

    column: int
    origin: float
    scale: float
    power: float
    gain: float = 1.0

    @property
    def name(self) -> str:
        """What a reader would call it."""
        return _NAMES[self.power]

    def __call__(self, x: Array) -> Array:
        logarithm = np.arcsinh((x - self.origin) / self.scale)
        return self.gain * (
            np.sinh(self.power * logarithm) / self.power if self.power else logarithm
        )

    def reach(self, x: Array) -> Array:
        """Return the distance over which the warp's slope changes."""
        return np.hypot(x - self.origin, self.scale)


def choose_warps(design: Design, response: Array, factors: list[Factor]) -> tuple[Warp, ...]:
    """Compare each skewed covariate's curves in a regression within the `factors`."""
    schema, features = design.schema, design.schema.expand(design.rows.values)
    offered = {c: found for c in schema.covariate_features if (found := _offers(features, c))}
    if not offered:
        return ()
    units, times = design.codes("unit"), design.role("time")
    order = np.lexsort([key for key in (response, times, units) if key is not None])
    order = order[:_MOST_ROWS] if units is not None else order[:: len(order) // _MOST_ROWS + 1]
    features, follows = features[order], np.full(len(order) - 1, times is not None)
    if units is not None:
        follows &= np.diff(units[order]) == 0

    raw = features[:, schema.covariate_features]
    warped = [warp(features[:, c]) for c in offered for warp in offered[c]]
    columns = np.column_stack([response[order], raw, (raw - raw.mean(axis=0)) ** 2, *warped])
    owners = np.array(
        [-1, *2 * schema.covariate_features, *(c for c in offered for _ in offered[c])]
    )
    levels = (columns - columns.mean(axis=0)) / Span.of(columns).scale
    parts = Decomposition.of(levels, features, factors, None)
    within = levels - sum(parts.means(levels, features))
    innovations, chosen = _without_serial_correlation(within, follows), []
    for column, warps in offered.items():
        own, others = np.flatnonzero(owners == column), np.flatnonzero(owners != column)
        given = [place for place in others[1:] if place <= raw.shape[1]]
        new = _residuals(levels[:, own[2:]], levels[:, given]).var(axis=0) > _LEAST_NEW_SHARE
        left = _residuals(innovations[:, [0, *own[2:], own[0]]], innovations[:, others[1:]])
        misfits = np.array([np.sum(_residuals(left[:, :1], c[:, None]) ** 2) for c in left.T[1:]])
        # The line comes last, and each step towards it must win by the least Bayes factor.
        powers = np.array([*(warp.power for warp in warps), 1.0])
        scores = misfits * _LEAST_BAYES_FACTOR ** (4 * powers / len(order))
        if new.all() and (best := scores.argmin()) < len(warps):
            chosen.append(warps[best])
    return tuple(chosen)


def _offers(features: Array, column: int) -> list[Warp]:
    """Return the warps that a column's distribution calls for."""
    x = features[:, column]
    if len(np.unique(x.astype(np.float32))) < _FEWEST_VALUES:
        return []
    lean = skew((x - x.mean()) / x.std())
    if np.all(x * lean >= 0) and abs(lean) > _SKEWED:
        origins = [0.0]
    elif abs(lean) > _HEAVY_TAILED:
        origins = [x.min() if lean > 0 else x.max(), float(np.median(x))]
    else:
        return []
    warps = []
    for origin in origins:
        distances = np.abs(x - origin)
        is_logarithm = origin == 0 and distances.all()
        linear = np.quantile(distances[distances > 0], _LINEAR_QUANTILE)
        scale = float(distances.min() / 10 if is_logarithm else linear)
        warps += [Warp(column, float(origin), scale, power) for power in _NAMES]
    return [replace(warp, gain=float(x.std() / warp(x).std())) for warp in warps]


def _residuals(targets: Array, regressors: Array) -> Array:
    return targets - regressors @ np.linalg.lstsq(regressors, targets, rcond=1e-8)[0]


def _without_serial_correlation(columns: Array, follows: Mask) -> Array:
    """Take out the autoregression in the first column's residuals (Prais and Winsten)."""
    errors = _residuals(columns[:, 0], columns[:, 1:])
    now, before = errors[1:][follows], errors[:-1][follows]
    rho = now @ before / (np.linalg.norm(now) * np.linalg.norm(before) or 1.0)
    out = columns * np.sqrt(max(1 - rho**2, 0.0))
    out[1:][follows] = columns[1:][follows] - rho * columns[:-1][follows]
    return out
