"""The default prior: a mixture over kinds of curve and over their size, integrated on a grid.

A single stationary kernel lets far-away data decide how smooth the curve is at the cutoff. Here
the kinds differ in how their curvature changes with distance, and each one's size is measured
near the cutoff alone. So distant wiggles, or a long flat tail, choose a kind, not the size.

The constants were calibrated by simulation for coverage first, then error and length.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d

from .._typing import Array
from ._kinds import KINDS, covariance_roots
from ._prior import Prior, Regression, Smoothing
from ._spectrum import Reduced, Spectrum

# More intervals draw none of the kinds better, and each needs a few rows for the pilot fit.
_MOST_INTERVALS, _ROWS_PER_INTERVAL = 16, 5
# A curve's size is its root mean square departure from a line near the cutoff, over the noise. The
# grid doubles at each step, from what a million rows could not detect to nearly noiseless data.
SIZES = 10 ** np.arange(-2.4, 4.3, 0.3)
# The prior on the log size rises with one power up to a typical size, and then falls with another:
# quickly, because a straight line is never certain, and slowly, because sharp bends do occur.
_TYPICAL_SIZE, _RISE, _FALL = 4.0, 1.2, 0.5
# The prior probabilities that the two sides share both kind and size, size alone, and neither.
_SHARED, _SAME_SIZE, _INDEPENDENT = 0.3, 0.67, 0.03
# Sharing a size allows one step of the grid either way.
_NEIGHBOURS = (0.2, 0.6, 0.2)
# Counting complexity twice makes the weights decisive. Cells that the data has no need of would
# otherwise lengthen every interval.
_COMPLEXITY_WEIGHT = 2
# A constant factor removes less and less of a smooth kernel's bias as the data grows. So the power
# of `undersmooth` grows between these values, over these numbers of observations.
_UNDERSMOOTHING_POWERS, _UNDERSMOOTHING_SIZES = (1.0, 3.0), (5e3, 2e5)


@dataclass(frozen=True)
class MixturePrior(Prior):
    """The evidence weights the cells, each of one kind and one size.

    Each cell's posterior is then taken at `undersmooth` times its size, because the evidence
    favours the smoothness that fits best on average, and an interval needs a bias that is small
    beside its width.
    """

    undersmooth: float

    def n_intervals(self, n_observations: int) -> int:
        return int(np.clip(n_observations // _ROWS_PER_INTERVAL, 1, _MOST_INTERVALS))

    def smooth(self, regression: Regression) -> Smoothing:
        study, splines, basis, pilot, _ = regression
        noise, near_cutoff = pilot.noise(study, splines, basis)
        precision = study.weights / noise
        gram, moment = regression.normal_equations(precision)
        spectra, reach = [], splines.reach
        for piece, span in zip(splines.pieces, splines.spans, strict=True):
            line = np.column_stack([np.ones(piece.size), piece.nodes / reach])
            data = Reduced.of(gram[span, span], moment[span], line)
            spectra.append(Spectrum.of(data, near_cutoff**0.5 * covariance_roots(piece, reach)))
        scores = (spectrum.fit_and_complexity(SIZES**2) for spectrum in spectra)
        weights = cell_weights([fit - _COMPLEXITY_WEIGHT * cost for fit, cost in scores])

        n = study.count_clusters(np.ones_like(study.treated))
        power = np.interp(np.log(n), np.log(_UNDERSMOOTHING_SIZES), _UNDERSMOOTHING_POWERS)
        variances = (self.undersmooth**power * SIZES) ** 2
        within, between = np.zeros((2, *gram.shape))
        for span, spectrum, cells in zip(splines.spans, spectra, weights, strict=True):
            within[span, span], between[span, span] = spectrum.mix(variances, cells)
        return Smoothing(precision, gram, moment, within, within + between)


def cell_weights(log_evidences: list[Array]) -> list[Array]:
    """Return each side's posterior over kinds by sizes. A bend on one side warns the other."""
    ratio, of_kinds = SIZES / _TYPICAL_SIZE, np.array([kind.probability for kind in KINDS])
    of_sizes = ratio**_RISE / (1 + ratio) ** (_RISE + _FALL)
    prior = np.outer(of_kinds, of_sizes / of_sizes.sum())
    own = [np.exp(side - side.max()) for side in log_evidences]
    weights = []
    for mine, other in zip(own, own[::-1] if len(own) == 2 else [np.ones_like(prior)], strict=True):
        other = convolve1d(other, _NEIGHBOURS)
        support = (
            _SHARED * other + _SAME_SIZE * of_kinds @ other + _INDEPENDENT * np.vdot(prior, other)
        )
        joint = prior * mine * support
        weights.append(joint / joint.sum())
    return weights
