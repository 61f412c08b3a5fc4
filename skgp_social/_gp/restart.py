"""A second start for a search that has taken fine detail for noise.

From a long length scale, the evidence has no slope towards a much shorter one, however much
better that is. The residuals show such detail at once.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from .._typing import Array
from ..kernels._profiles import PERIODIC
from ..kernels._radial import Radial
from .model import Model
from .search import Point

_NUMBERS_OF_BINS = (9, 27, 81)
_FEWEST_ROWS_PER_BIN = 3
# A pattern must be this significant, and this share of the residual variance. A false alarm costs
# one more search, and changes no result.
_SIGNIFICANCE, _LEAST_SHARE = 1e-3, 0.025
# A misfit in up to one bin of this many is local, as at a jump, and hides no other mode.
_LOCAL = 5
# The first search would have found a length scale that is more than this share of its own.
_OUT_OF_REACH = 0.4


def finer_start(model: Model, mode: Point) -> Array | None:
    """Return theta with a short length scale wherever the residuals at `mode` need one; or None."""
    expression, residuals = model.expression, np.asarray(mode.residuals)
    params = expression.params_at(mode.theta)
    finer = params.copy()
    for column, slot in _length_scales(model):
        scale = _scale_of_pattern(model.X[:, column], residuals)
        if scale < _OUT_OF_REACH * params[slot]:
            finer[slot] = min(finer[slot], scale)
    if np.array_equal(finer, params):
        return None
    return np.log(finer[expression.free]).clip(*expression.bounds.T)


def _length_scales(model: Model) -> Iterator[tuple[int, int]]:
    """Yield each input of the shared terms that has a free length scale, and the slot of that."""
    for factor in (factor for term in model.shared.terms for factor in term.factors):
        if isinstance(factor, Radial) and factor.profile != PERIODIC:
            pairs = zip(factor.columns, factor.slots, strict=True)
            yield from ((column, slot) for column, slot in pairs if model.expression.free[slot])


def _scale_of_pattern(inputs: Array, residuals: Array) -> float:
    """Return the width of the bins whose mean residuals differ most clearly, or infinity."""
    order = np.argsort(inputs)
    inputs, residuals = inputs[order], residuals[order]
    found = [(_SIGNIFICANCE, np.inf)]
    for n_bins in _NUMBERS_OF_BINS:
        edges = np.unique(inputs[np.arange(n_bins) * len(inputs) // n_bins])
        if len(edges) > 2 and n_bins * _FEWEST_ROWS_PER_BIN <= len(inputs):
            starts = np.searchsorted(inputs, edges)
            sums, squares = (np.add.reduceat(part, starts) for part in (residuals, residuals**2))
            scores = sums**2 / np.where(squares > 0, squares, 1.0)
            statistic = scores.clip(max=np.sort(scores)[-1 - len(scores) // _LOCAL]).sum()
            if statistic - len(edges) > _LEAST_SHARE * len(inputs):
                found.append((chdtrc(len(edges), statistic), float(np.median(np.diff(edges)))))
    return min(found)[1]
