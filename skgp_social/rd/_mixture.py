"""The default prior: a mixture over kinds of curve and over their size, integrated on a grid.

A single stationary kernel lets far-away data decide how smooth the curve is at the cutoff. Here
the kinds differ in how their curvature changes with distance, and each one's size is measured
near the cutoff alone. So distant wiggles, or a long flat tail, choose a kind, not the size.

The constants were calibrated by simulation for coverage first, then error and length.
"""

import numpy as np
from scipy.ndimage import convolve1d

from .._arrays.linalg import covariance_root
from .._typing import Array
from ._spectrum import Reduced, Spectrum
from ._spline import Piece, Splines

# Squared-exponential curves in log(1 + distance / bend): bend, length scale, prior probability.
# Distances are in units of `Splines.reach`. A large bend is a stationary kernel.
_SMOOTH = np.array(
    [
        (100.0, 0.03, 0.04),
        (100.0, 0.004, 0.015),
        (0.3, 2.0, 0.06),
        (0.3, 1.0, 0.06),
        (0.3, 0.5, 0.35),
    ]
)
# The probabilities of the kinds that `_roots` builds from a curvature: smooth but growing far
# away, continuous, continuous and sharper near, white and rougher near, white and rougher far.
_OTHERS = np.array([0.018, 0.40, 0.035, 0.02, 0.002])
_KINDS = np.concatenate([_SMOOTH[:, 2], _OTHERS])

# A curve's size is its root mean square departure from a line near the cutoff, over the noise.
_SIZES = 10 ** np.arange(-2.4, 4.3, 0.3)
_TYPICAL_SIZE = 4.0
# The prior probabilities that the two sides share both kind and size, size alone, and neither.
_SHARED, _SAME_SIZE, _INDEPENDENT = 0.3, 0.67, 0.03
# Sharing a size allows one step of the grid either way.
_NEIGHBOURS = (0.2, 0.6, 0.2)


def integrate(
    splines: Splines, gram: Array, moment: Array, noise: float, undersmooth: float
) -> tuple[Array, Array]:
    """Return the coefficients' covariance within and between the cells of the posterior.

    The evidence weights the cells. Each cell's posterior is then taken at `undersmooth` times
    its size, because the evidence favours the smoothness that fits best on average, and an
    interval needs a bias that is small beside its width.
    """
    spectra, reach = [], splines.reach
    for piece, span in zip(splines.pieces, splines.spans, strict=True):
        line = np.column_stack([np.ones(piece.size), piece.nodes / reach])
        data = Reduced.of(gram[span, span], moment[span], line)
        spectra.append(Spectrum.of(data, noise**0.5 * _roots(piece, reach)))
    # Counting complexity twice makes the weights decisive. Cells that the data has no need of
    # would otherwise lengthen every interval.
    scores = (spectrum.fit_and_complexity(_SIZES**2) for spectrum in spectra)
    weights = _cell_weights([fit - 2 * complexity for fit, complexity in scores])
    within, between = np.zeros((2, *gram.shape))
    for span, spectrum, cells in zip(splines.spans, spectra, weights, strict=True):
        within[span, span], between[span, span] = spectrum.mix((undersmooth * _SIZES) ** 2, cells)
    return within, between


def _cell_weights(log_evidences: list[Array]) -> list[Array]:
    """Return each side's posterior over kinds by sizes. A bend on one side warns the other."""
    ratio = _SIZES / _TYPICAL_SIZE
    sizes = ratio**1.2 / (1 + ratio) ** 1.7
    prior = np.outer(_KINDS, sizes / sizes.sum())
    own = [np.exp(side - side.max()) for side in log_evidences]
    weights = []
    for mine, other in zip(own, own[::-1] if len(own) == 2 else [np.ones_like(prior)], strict=True):
        other = convolve1d(other, _NEIGHBOURS)
        support = (
            _SHARED * other + _SAME_SIZE * _KINDS @ other + _INDEPENDENT * np.vdot(prior, other)
        )
        joint = prior * mine * support
        weights.append(joint / joint.sum())
    return weights


def _roots(piece: Piece, reach: float) -> Array:
    """Return a root of each kind's covariance of the coefficients, scaled to size one."""
    functions, shares = piece.functions, piece.shares
    nodes, breaks = piece.nodes / reach, piece.breaks / reach
    # A curve is fixed by its value and slope at the cutoff and its curvature at the breaks.
    to_curvature = reach**2 * functions(piece.breaks, 2)
    anchors = np.vstack([functions(0.0), reach * functions(0.0, 1), to_curvature])
    from_curvature = np.linalg.inv(anchors)[:, 2:]

    def gaps(points: Array) -> Array:
        return np.abs(points[..., :, None] - points[..., None, :])

    inputs = np.vstack([np.log1p(nodes / _SMOOTH[:, :1]) / _SMOOTH[:, 1:2], nodes / 1.2])
    at_nodes = covariance_root(np.exp(-0.5 * gaps(inputs) ** 2))[..., 2:]
    smooth = to_curvature @ np.linalg.inv(functions(piece.nodes)) @ at_nodes
    near = np.log1p(breaks / 0.1) / 1.5
    continuous = np.linalg.cholesky(np.exp(-gaps(np.stack([breaks / 0.3, near]))))
    white = np.diag(np.gradient(breaks) ** -0.5)
    far = (1.05 - shares[:, None]) ** -2
    curvatures = [
        *smooth[:-1],
        far * smooth[-1],
        continuous[0],
        np.exp(-1.125 * near[:, None]) * continuous[1],
        (shares[:, None] + 0.03) ** -0.7 * white,
        far * white,
    ]
    roots = from_curvature @ np.array(curvatures)

    window = np.linspace(0.0, min(1.0, breaks[-1]), 30)
    line = np.linalg.qr(np.vander(window, 2))[0]
    values = functions(reach * window)
    departures = (values - line @ (line.T @ values)) @ roots
    sizes = np.sqrt((departures**2).sum(axis=(1, 2)) / len(window)) / window[-1] ** 2
    return roots / sizes[:, None, None]
