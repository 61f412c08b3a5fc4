"""Where a search starts: on a subsample, and again if it has taken fine detail for noise.

From a long length scale, the evidence has no slope towards a much shorter one, however much
better that is. The residuals show such detail at once.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from ..._typing import Array, Indices
from ...kernels._nodes import Sum
from ...kernels._profiles import PERIODIC
from ...kernels._radial import Radial
from ..model import Model
from .objective import LogPosterior
from .optimizers import Point

# With fewer blocks than this in a subsample, rows are sampled in their place.
_FEWEST_PILOT_BLOCKS = 4
# A chain is sampled in this many runs. Single rows would take a trend's detail for noise.
_PILOT_RUNS = 8
# For one input at a time, and for two: the numbers of bins along each.
_NUMBERS_OF_BINS = {1: (9, 27, 81), 2: (6, 10, 20)}
# The mean of fewer residuals is too far from normal for the test.
_FEWEST_ROWS_PER_BIN = 3
# A pattern must be this significant, and this share of the residual variance. A false alarm costs
# one more search, and changes no result.
_SIGNIFICANCE, _LEAST_SHARE = 1e-3, 0.025
# A cell's residual variance is taken to be at least this share of the overall one.
_LEAST_VARIANCE = 0.7
# A misfit in up to one bin of this many is local, as at a jump, and hides no other mode.
_LOCAL = 5
# The first search would have found a length scale that is more than this share of its own.
_OUT_OF_REACH = 0.4


class _Bins(NamedTuple):
    """Each row's bin along one input, the bins' median width, and the input's length scale."""

    codes: Indices
    width: float
    slot: int


def pilot_rows(model: Model, y: Array, thinning: int) -> Indices:
    """Return one block in every `thinning`, spread over how unusual their data is.

    Of a few long blocks, return that share of each one's rows; and of a chain, in runs.
    """
    if model.chain_column is not None:
        runs = np.arange(len(y)) * (thinning * _PILOT_RUNS) // len(y)
        return np.flatnonzero(runs % thinning == thinning // 2)
    if model.n_blocks < thinning * _FEWEST_PILOT_BLOCKS:
        places = np.concatenate([np.arange(size) for size in model.block_sizes])
        return np.flatnonzero(places % thinning == 0)
    distances = (y - y.mean()) ** 2 / (y.var() or 1.0) + model.radii(model.X, model.shared)
    chosen = np.zeros(model.n_blocks, bool)
    order = np.argsort(model.block_sums(distances, np.ones(len(y))))
    chosen[order[thinning // 2 :: thinning]] = True
    return np.flatnonzero(np.repeat(chosen, model.block_sizes))


def finer_start(objective: LogPosterior, mode: Point) -> Array | None:
    """Return theta with a short length scale wherever the residuals at `mode` need one; or None."""
    model, residuals = objective.model, np.asarray(mode.residuals)
    params = objective.kernel_params(mode.theta)
    if not residuals.any():
        return None
    finer = params.copy()
    for slot, width in chain(_patterns(model, residuals), _cycles(model, residuals)):
        if width < _OUT_OF_REACH * params[slot]:
            finer[slot] = min(finer[slot], width)
    if np.array_equal(finer, params):
        return None
    of_kernel = np.log(finer[model.expression.free])
    return np.append(of_kernel, mode.theta[len(of_kernel) :]).clip(*objective.bounds.T)


def _length_scales(model: Model, terms: Sum) -> Iterator[tuple[int, int]]:
    """Yield each input of some `terms` that has a free length scale, and the slot of that."""
    for factor in (factor for term in terms.terms for factor in term.factors):
        if isinstance(factor, Radial) and factor.profile != PERIODIC:
            pairs = zip(factor.columns, factor.slots, strict=True)
            yield from ((column, slot) for column, slot in pairs if model.expression.free[slot])


def _patterns(model: Model, residuals: Array) -> Iterator[tuple[int, float]]:
    """Yield a slot for each input with a pattern, and the width of the bins that show it best."""
    inputs = list(_length_scales(model, model.shared))
    for n_inputs, numbers in _NUMBERS_OF_BINS.items():
        usable = [n for n in numbers if n**n_inputs * _FEWEST_ROWS_PER_BIN <= len(residuals)]
        binned = [list(_bins(model.X[:, column], usable, slot)) for column, slot in inputs]
        binned = [choices for choices in binned if choices and choices[-1].codes.max() > 1]
        for chosen in combinations(binned, n_inputs):
            grids = list(zip(*chosen, strict=True))
            chances = [_p_value(grid, residuals) for grid in grids]
            if min(chances) * comb(len(binned), n_inputs) < _SIGNIFICANCE:
                yield from ((bins.slot, bins.width) for bins in grids[np.argmin(chances)])


def _cycles(model: Model, residuals: Array) -> Iterator[tuple[int, float]]:
    """Yield a trend's slot and a span of a few rows, if each residual resembles the one before.

    Time is an input that never falls from one of a unit's rows to the next. Only the first trend
    over it is shortened, so that any other can keep the slow changes.
    """
    unit = model.block_column
    same_unit = np.diff(np.zeros(len(residuals)) if unit is None else model.X[:, unit]) == 0
    products = (residuals[1:] * residuals[:-1])[same_unit]
    if products.sum() <= max(
        -ndtri(_SIGNIFICANCE) * np.linalg.norm(products), _LEAST_SHARE * residuals @ residuals
    ):
        return
    trends = _length_scales(model, model.local if model.local.terms else model.shared)
    for column, slot in dict(reversed(list(trends))).items():
        gaps = np.diff(model.X[:, column])[same_unit]
        if gaps.any() and gaps.min() >= 0:
            yield slot, _FEWEST_ROWS_PER_BIN * float(np.median(gaps[gaps > 0]))


def _bins(values: Array, numbers: Sequence[int], slot: int) -> Iterator[_Bins]:
    """Cut `values` at their quantiles, into each of these `numbers` of bins."""
    ordered = np.sort(values)
    for n_bins in numbers:
        edges = np.unique(ordered[np.arange(n_bins) * len(values) // n_bins])
        width = float(np.median(np.diff(edges))) if len(edges) > 2 else np.inf
        yield _Bins(np.searchsorted(edges, values, side="right") - 1, width, slot)


def _p_value(grid: Sequence[_Bins], residuals: Array) -> float:
    """Test whether the mean residuals differ between the cells, by enough to matter."""
    cells = grid[0].codes
    for bins in grid[1:]:
        cells = cells * (bins.codes.max() + 1) + bins.codes
    squares, counts = residuals**2, np.bincount(cells)
    # With a skewed outcome, many cells hold only small residuals of one sign. That is no pattern.
    variances = np.maximum(np.bincount(cells, squares), _LEAST_VARIANCE * counts * squares.mean())
    scores = np.sort(np.bincount(cells, residuals)[counts > 0] ** 2 / variances[counts > 0])
    statistic = scores.clip(max=scores[-1 - len(scores) // _LOCAL]).sum()
    large = statistic - len(scores) > _LEAST_SHARE * len(residuals)
    return float(chdtrc(len(scores), statistic)) if large else 1.0
