"""The default prior: a mixture over kinds of curve and over their size, integrated on a grid.

A single stationary kernel lets far-away data decide how smooth the curve is at the cutoff. Here
the kinds differ in how their curvature changes with distance, and each one's size is measured
near the cutoff alone. So distant wiggles, or a long flat tail, choose a kind, not the size.

There are two sets of beliefs about the kinds and sizes. The estimate is the posterior mean under
those that give the least error. Its variance is its mean squared error under more cautious ones.
benchmarks/calibrate_rd.py chose both.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._inference import VarianceRule
from .._typing import Array, Indices
from ._kinds import covariance_roots
from ._prior import Prior, Regression, Smoothing
from ._spectrum import Reduced, Spectrum
from ._spline import Splines

# More intervals draw none of the kinds better, and each needs a few rows for the pilot fit.
_MOST_INTERVALS, _ROWS_PER_INTERVAL = 16, 5
# A curve's size is its root mean square departure from a line near the cutoff, over the noise. The
# grid doubles at each step, from what a million rows could not detect to nearly noiseless data.
SIZES = 10 ** np.arange(-2.4, 4.3, 0.3)
# The two sides nearly always share a size, to within a step of the grid.
_SAME_SIZE = 0.6 * np.eye(len(SIZES)) + 0.2 * sum(np.eye(len(SIZES), k=k) for k in (-1, 1))
_UNRELATED = 0.03
# A row bends the curve on its own if it sets this share of its fitted value, or moves that by so
# many standard errors. Under normal noise, neither happens. It is looked for among so many rows.
_MOST_LEVERAGE, _MOST_INFLUENCE, _NEAR_ROWS = 0.75, 3, 400
# Such a row has no say in the kind of curve. It keeps a trace, in case a side has few.
_LONE_WEIGHT = 1e-6


class Beliefs(NamedTuple):
    """The kinds' `probabilities`. The log size is even above a `typical_size`, and rare below."""

    probabilities: tuple[float, ...]
    typical_size: float

    def cell_weights(self, likelihoods: Array) -> Array:
        """Return the posterior, given likelihoods of shape (..., sides, kinds, sizes).

        A bend on one side warns the other.
        """
        of_kinds, of_sizes = np.array(self.probabilities), SIZES / (SIZES + self.typical_size)
        of_sizes /= of_sizes.sum()
        joint = np.outer(of_kinds, of_sizes) * likelihoods
        if likelihoods.shape[-3] == 2:
            other = of_kinds @ likelihoods[..., ::-1, :, :]
            support = (1 - _UNRELATED) * other @ _SAME_SIZE + _UNRELATED * other @ of_sizes[:, None]
            joint *= support[..., None, :]
        return joint / joint.sum(axis=(-2, -1), keepdims=True)


ACCURATE = Beliefs((0.28, 0.02, 0.0093, 0.54, 0.15, 0.0011), 1.8)
CAUTIOUS = Beliefs((0.35, 0.061, 0.057, 0.25, 0.26, 0.023), 1.8)


@dataclass(frozen=True)
class MixturePrior(Prior):
    """The evidence weights the cells, each of one kind and one size.

    Each cell's posterior is then taken at `undersmooth` times its size, because the evidence
    favours the smoothness that fits best on average, and an interval needs a bias that is small
    beside its width.
    """

    undersmooth: float

    def n_intervals(self, n_observations: int) -> int:
        return min(max(n_observations // _ROWS_PER_INTERVAL, 1), _MOST_INTERVALS)

    def smooth(self, regression: Regression) -> Smoothing:
        study, splines, basis, pilot, _ = regression
        noise = pilot.noise(study, splines, basis)
        precision = study.weights / noise.variances
        gram, moment = regression.normal_equations(precision)
        spectra = side_spectra(splines, gram, moment, noise.near_cutoff)

        def mixed(beliefs: Beliefs, likelihoods: Array) -> Array:
            within_and_between = np.zeros((2, *gram.shape))
            cells = beliefs.cell_weights(likelihoods)
            for span, spectrum, weights in zip(splines.spans, spectra, cells, strict=True):
                within_and_between[:, span, span] = spectrum.mix(
                    (self.undersmooth * SIZES) ** 2, weights
                )
            return within_and_between

        likelihoods = _likelihoods(spectra)
        smoother = mixed(ACCURATE, likelihoods)[0]
        if len(lone := _lone_rows(regression, precision, smoother, moment)):
            # One outlier beside the cutoff looks just like a root. A real one shows in other rows.
            quieter = precision.copy()
            quieter[lone] *= _LONE_WEIGHT
            others = side_spectra(splines, *regression.normal_equations(quieter), noise.near_cutoff)
            likelihoods = _likelihoods(others)
            smoother = mixed(ACCURATE, likelihoods)[0]
        within, between = mixed(CAUTIOUS, likelihoods)
        gap = (within - smoother) @ moment
        covariance = within + between + np.outer(gap, gap)
        # A sandwich can be small by chance, and the more so the heavier the tails.
        rule = VarianceRule(floor=1 - 1 / (noise.kurtosis - 1))
        return Smoothing(precision, gram, moment, smoother, covariance, rule, noise=noise)


def side_spectra(splines: Splines, gram: Array, moment: Array, noise: float) -> list[Spectrum]:
    """Diagonalise each side's data against each kind, whose size is in units of this `noise`."""
    spectra, reach = [], splines.reach
    for piece, span in zip(splines.pieces, splines.spans, strict=True):
        line = np.column_stack([np.ones(piece.size), piece.nodes / reach])
        data = Reduced.of(gram[span, span], moment[span], line)
        spectra.append(Spectrum.of(data, noise**0.5 * covariance_roots(piece, reach)))
    return spectra


def _likelihoods(spectra: list[Spectrum]) -> Array:
    return np.array([spectrum.likelihoods(SIZES**2) for spectrum in spectra])


def _lone_rows(regression: Regression, precision: Array, smoother: Array, moment: Array) -> Indices:
    """Return the rows near the cutoff that bend a `smoother`'s curve on their own."""
    rows = regression.study.nearest(min(_NEAR_ROWS, len(precision) // 2))
    leverages = precision[rows] * regression.basis.quadratic_forms(smoother)[rows]
    fitted = regression.basis.curve(smoother @ moment)[rows]
    squares = precision[rows] * (regression.y[rows] - fitted) ** 2
    is_influential = squares * leverages > _MOST_INFLUENCE**2 * (1 - leverages)
    return rows.start + np.flatnonzero(is_influential | (leverages > _MOST_LEVERAGE))
