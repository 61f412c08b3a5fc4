"""The kinds of curve in the default prior, and each one's covariance.

A curve is fixed by its value and slope at the cutoff, which have a flat prior, and its curvature.
Distances are in units of `Splines.reach`. The kinds only have to span what curves do. How much
each counts is calibrated in `_mixture`.
"""

from typing import Literal, NamedTuple

import numpy as np

from .._arrays.linalg import cholesky, covariance_root
from .._typing import Array
from ._spline import Piece

# So many points measure a curve's size, to within a percent for the roughest kind.
_SIZE_POINTS = np.linspace(0.0, 1.0, 30)
_LINE = np.linalg.qr(np.vander(_SIZE_POINTS, 2))[0]
# With the free line, these are a square root times any quadratic.
_ROOT_POWERS = np.array([0.5, 1.5, 2.5])


class Envelope(NamedTuple):
    """A factor on the curvature: ``|position - pole| ** -power``.

    The position is the distance from the cutoff, or if `by_share` the share of rows that is nearer.
    """

    pole: float
    power: float
    by_share: bool

    def at(self, distances: Array, shares: Array) -> Array:
        """Return the factor at the breaks."""
        return np.abs((shares if self.by_share else distances) - self.pole) ** -self.power


EVEN = Envelope(pole=-1.0, power=0.0, by_share=False)
FADING = Envelope(pole=-0.1, power=0.75, by_share=False)
FAR_ROWS = Envelope(pole=1.05, power=2.0, by_share=True)

Roughness = Literal["smooth", "continuous", "root"]


class Kind(NamedTuple):
    """A Gaussian process over ``log(1 + distance / bend) * bend / length_scale``.

    It is stationary if the `bend` is large. A smooth kind is a squared-exponential curve. A
    continuous one has Ornstein-Uhlenbeck curvature. A root is a sum of `_ROOT_POWERS` of the
    distance, and infinitely steep at the cutoff.
    """

    name: str
    roughness: Roughness
    length_scale: float = np.nan
    bend: float = np.inf
    envelope: Envelope = EVEN

    def curvature_root(self, breaks: Array, nodes: Array, from_nodes: Array) -> Array:
        """Return a root of the covariance of the curvature at the `breaks`, largest columns first.

        `from_nodes` gives that curvature from a curve's values at the `nodes`.
        """
        if self.roughness == "continuous":
            return cholesky(np.exp(-np.abs(self._gaps(breaks))))
        if self.roughness == "smooth":
            return from_nodes @ covariance_root(np.exp(-0.5 * self._gaps(nodes) ** 2))[:, ::-1]
        return from_nodes @ (nodes[:, None] ** _ROOT_POWERS / (2 * _ROOT_POWERS) ** 2)

    def _gaps(self, distances: Array) -> Array:
        """Return all differences, on the scale over which the process is stationary."""
        warped = distances if self.bend == np.inf else self.bend * np.log1p(distances / self.bend)
        return (warped[:, None] - warped) / self.length_scale


KINDS = (
    Kind("one long bend", "smooth", length_scale=3.0),
    Kind("a tight bend near the cutoff", "smooth", length_scale=0.15, bend=0.3),
    Kind("a bend in the tail", "smooth", length_scale=1.2, envelope=FAR_ROWS),
    Kind("drifting curvature", "continuous", length_scale=0.3),
    Kind("fading curvature", "continuous", length_scale=0.15, bend=0.1, envelope=FADING),
    Kind("a root", "root"),
)


def covariance_roots(piece: Piece, reach: float) -> Array:
    """Return a root of each kind's covariance of the coefficients, scaled to size one."""
    shares, breaks, nodes = piece.shares, piece.breaks / reach, piece.nodes / reach
    values, slopes, curvatures = piece.at_breaks
    anchors = np.vstack([values[0], reach * slopes[0], reach**2 * curvatures])
    from_nodes = anchors[2:] @ np.linalg.inv(piece.functions(piece.nodes))
    bends = np.zeros((len(KINDS), len(breaks), len(breaks)))
    for kind, out in zip(KINDS, bends, strict=True):
        root = kind.curvature_root(breaks, nodes, from_nodes)[:, : len(breaks)]
        out[:, : root.shape[1]] = kind.envelope.at(breaks, shares)[:, None] * root
    roots = np.linalg.inv(anchors)[:, 2:] @ bends

    window = min(1.0, breaks[-1]) * _SIZE_POINTS
    values = piece.functions(reach * window)
    departures = (values - _LINE @ (_LINE.T @ values)) @ roots
    sizes = np.sqrt((departures**2).sum(axis=(1, 2)) / len(window)) / window[-1] ** 2
    return roots / sizes[:, None, None]
