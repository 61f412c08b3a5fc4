"""The kinds of curve in the default prior, and each one's covariance.

A curve is fixed by its value and slope at the cutoff, which have a flat prior, and its curvature.
Distances are in units of `Splines.reach`. The kinds only have to span what curves do. How much
each counts is calibrated in `_mixture`.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from .._arrays.linalg import covariance_root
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

    def inputs(self, distances: Array) -> Array:
        """Return the distances on the scale over which the process is stationary."""
        warped = distances if np.isinf(self.bend) else self.bend * np.log1p(distances / self.bend)
        return warped / self.length_scale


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
    functions, shares, breaks = piece.functions, piece.shares, piece.breaks / reach
    to_curvature = reach**2 * functions(piece.breaks, 2)
    anchors = np.vstack([functions(0.0), reach * functions(0.0, 1), to_curvature])

    from_nodes = to_curvature @ np.linalg.inv(functions(piece.nodes))

    def gaps(kinds: list[Kind], distances: Array) -> Array:
        inputs = np.array([kind.inputs(distances) for kind in kinds])
        return np.abs(inputs[:, :, None] - inputs[:, None, :])

    def smooth(kinds: list[Kind]) -> Array:
        at_nodes = covariance_root(np.exp(-0.5 * gaps(kinds, piece.nodes / reach) ** 2))[..., 2:]
        return from_nodes @ at_nodes

    def root(kinds: list[Kind]) -> Array:
        at_nodes = np.zeros((piece.size, len(breaks)))
        powers = _ROOT_POWERS[: len(breaks)]
        at_nodes[:, : len(powers)] = (piece.nodes[:, None] / reach) ** powers / (2 * powers) ** 2
        return from_nodes @ at_nodes

    builders: dict[Roughness, Callable[[list[Kind]], Array]] = {
        "smooth": smooth,
        "root": root,
        "continuous": lambda kinds: np.linalg.cholesky(np.exp(-gaps(kinds, breaks))),
    }
    curvatures = np.empty((len(KINDS), len(breaks), len(breaks)))
    for roughness, build in builders.items():
        places = [i for i, kind in enumerate(KINDS) if kind.roughness == roughness]
        curvatures[places] = build([KINDS[i] for i in places])
    curvatures *= np.array([kind.envelope.at(breaks, shares) for kind in KINDS])[..., None]
    roots = np.linalg.inv(anchors)[:, 2:] @ curvatures

    window = min(1.0, breaks[-1]) * _SIZE_POINTS
    values = functions(reach * window)
    departures = (values - _LINE @ (_LINE.T @ values)) @ roots
    sizes = np.sqrt((departures**2).sum(axis=(1, 2)) / len(window)) / window[-1] ** 2
    return roots / sizes[:, None, None]
