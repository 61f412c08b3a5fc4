"""Nearest neighbours with Samworth's weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from ..._arrays.groups import distinct_rows
from ..._arrays.linalg import row_norms
from ..._resources import chunks
from ..._storage import stored
from ..._typing import Array, Indices
from .._encoding import DECIMALS, Encoding
from .._survey import Survey, Trained
from ._base import SurveyLearner

# The grid of Ornstein's supplement, Table 3, and a coarser one over the same range.
_SIZES = {"fast": np.array([20, 40, 80, 160, 305]), "paper": np.arange(20, 306, 15)}
# Below this many respondents, even the least of those would average a tenth of the survey.
_SMALL_SURVEY, _SMALL_SIZES = 200, [2, 5, 10]
# In standard deviations. Up to here, squared distances fit in an integer's bits.
_FARTHEST = 300
# Beyond this many distinct rows, the others join their nearest, which keeps the cost linear.
_MOST_CELLS = 2000
_CELL_BITS = _MOST_CELLS.bit_length()


class NeighborsLearner(SurveyLearner):
    """k nearest neighbours, with the weights of Samworth (2012).

    Respondents with equal predictors form one cell and share their ranks' weights, so their
    order never matters.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids.
    cv : int or splitter, default=5
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grid in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
    random_state : int, RandomState or None, default=None

    See Also
    --------
    StackedRegressionPoststratifier : Combines learners. Its `area`, `cv` and `missing` then apply.

    References
    ----------
    Samworth (2012), Optimal Weighted Nearest Neighbour Classifiers.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> NeighborsLearner("area", random_state=0).fit(X, y).predict(X).shape
    (500,)
    """

    def _train(self, survey: Survey) -> Trained:
        points = survey.encoding.compact(survey.values)
        first, cell_of = distinct_rows(points)
        cells = points[first]
        if len(cells) > _MOST_CELLS:
            chosen = np.random.default_rng(survey.seed).permutation(len(cells))[:_MOST_CELLS]
            cell_of = pairwise_distances_argmin(cells, cells[chosen])[cell_of]
            cells = cells[chosen]
        weights = survey.weights / survey.weights.mean()

        def fitted(share: Array, size: int) -> NeighborsModel:
            counts = np.bincount(cell_of, share, len(cells)).astype(float)
            sums, used = np.bincount(cell_of, share * survey.y, len(cells)), counts > 0
            return NeighborsModel(
                survey.encoding, cells[used], counts[used], sums[used] / counts[used], size
            )

        sizes = _SIZES[self.tuning]
        if len(points) < _SMALL_SURVEY:
            sizes = np.append(_SMALL_SIZES, sizes)
        tried = np.empty((len(sizes), len(points)))
        for rows in survey.held_out:
            tried[:, rows] = fitted(weights * ~rows, 0).at_sizes(points[rows], sizes)
        best = survey.loss(tried).argmin()
        return Trained(fitted(weights, int(sizes[best])), tried[best], {"k": int(sizes[best])})


@stored("neighbors")
@dataclass(frozen=True)
class NeighborsModel:
    """Cells of respondents, with their weighted `counts` and mean outcomes."""

    encoding: Encoding
    cells: Array
    counts: Array
    means: Array
    size: int

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        return self.at_sizes(self.encoding.compact(values), np.array([self.size]))[0]

    def at_sizes(self, points: Array, sizes: Indices) -> Array:
        """Return predictions of shape (n_sizes, n_points), from one search for neighbours."""
        first, inverse = distinct_rows(points)
        out = np.empty((len(sizes), len(first)))
        power = 2 / self.cells.shape[1]
        for rows, nearest in self._nearest(points[first], sizes.max()):
            ranks, means = np.cumsum(self.counts[nearest], axis=1), self.means[nearest]
            bent = ranks**power
            # Summing by parts turns the weights into their running total, which has a closed form.
            drops = means.copy()
            drops[:, :-1] -= means[:, 1:]
            for i, size in enumerate(sizes):
                k = np.minimum(size, ranks[:, -1:])
                total = ranks / k * (1 + (1 - bent / k**power) / power)
                out[i, rows] = np.einsum("ij,ij->i", np.where(ranks < k, total, 1.0), drops)
        return out[:, inverse]

    def _nearest(self, points: Array, size: int) -> Iterator[tuple[slice, Indices]]:
        """Yield a few points at a time, with enough cells to hold `size` respondents, in order."""
        n = min(int(np.searchsorted(np.cumsum(np.sort(self.counts)), size)) + 1, len(self.cells))
        # On the grid of `Encoding.compact`, these integers are exact in any order of summation.
        a, b = (
            np.round(rows.astype(float).clip(-_FARTHEST, _FARTHEST) * 10**DECIMALS)
            for rows in (points, self.cells)
        )
        # The cell's number in the low bits breaks ties, and spares an indirect sort.
        offsets = (row_norms(b).astype(np.int64) << _CELL_BITS) + np.arange(len(b))
        scaled = -(2.0 ** (_CELL_BITS + 1)) * b.T
        for rows in chunks(len(a), 4 * len(b)):
            keys = (a[rows] @ scaled).astype(np.int64)
            keys += offsets
            keys.partition(n - 1, axis=1)
            yield rows, np.sort(keys[:, :n], axis=1) & (2**_CELL_BITS - 1)
