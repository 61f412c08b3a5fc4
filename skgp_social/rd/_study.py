"""A discontinuity design as arrays, and the settings of its fit."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.groups import Groups, run_starts
from .._storage import stored
from .._typing import Array, Indices, Mask, Sparse

#: A side needs this many scores to tell a line from a curve.
FEWEST_DISTINCT = 3


@dataclass(frozen=True)
class Study:
    """One entry per row, in order of the score. So a side, or any range of scores, is a slice.

    Attributes
    ----------
    places : ndarray of int
        Where each row stands in the data.
    score : ndarray
        The running variable minus the cutoff.
    treated : ndarray of bool
        Whether the row lies on the treated side.
    take_up : ndarray or None
        The treatment received, in a fuzzy design.
    """

    places: Indices
    score: Array
    treated: Mask
    y: Array
    covariates: Array
    weights: Array
    take_up: Array | None = None
    clusters: Indices | None = None

    @classmethod
    def of(cls, score: Array, *columns: Any) -> Self:
        """Sort the `score`, and with it the `columns` that follow it among the attributes."""
        order = np.argsort(score)
        taken: list[Any] = [v if v is None else v.take(order, axis=0) for v in (score, *columns)]
        return cls(order, *taken)

    def __getitem__(self, rows: Mask | Indices) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})

    def adjusted(self, outcome: Array, slope_weights: Array) -> tuple[Array, float, Array]:
        """Return an outcome without its covariates' part and its mean; that mean; the slopes."""
        slopes = (outcome - outcome.mean()) @ slope_weights
        rest = outcome - self.covariates.dot(slopes)
        level = float(rest.mean())
        return rest - level, level, slopes

    @cached_property
    def sides(self) -> list[slice]:
        """The untreated rows, and the treated."""
        n_rows, n_treated = len(self.y), int(np.count_nonzero(self.treated))
        if n_treated and self.treated[0]:
            return [slice(n_treated, n_rows), slice(0, n_treated)]
        return [slice(0, n_rows - n_treated), slice(n_rows - n_treated, n_rows)]

    @cached_property
    def n_distinct(self) -> list[int]:
        """How many distinct scores there are among the untreated, and among the treated."""
        return [len(run_starts(self.score[side])) for side in self.sides]

    def nearest(self, n_rows: int) -> slice:
        """Return so many rows that are nearest to the cutoff, with any that tie with them."""
        middle = int(np.searchsorted(self.score, 0.0))
        distance = np.abs(self.score[max(middle - n_rows, 0) : middle + n_rows])
        radius = np.sort(distance)[:n_rows][-1]
        return slice(
            np.searchsorted(self.score, -radius), np.searchsorted(self.score, radius, "right")
        )

    def count_clusters(self, rows: slice) -> int:
        """Count the independent observations among `rows`."""
        if self.clusters is None:
            return len(self.y[rows])
        return int(np.count_nonzero(np.bincount(self.clusters[rows])))

    def cluster_sums(self, weights: Array) -> Sparse:
        """Return the matrix that sums ``weights * values`` within each cluster."""
        codes = np.asarray(self.clusters)
        sums = Groups(codes, weights, codes.max() + 1).matrix.tocsr()
        return sums[np.diff(sums.indptr) > 0]


@stored("discontinuity_settings")
@dataclass(frozen=True)
class Settings:
    """The estimator's parameters that shape a fit.

    A user's `kernel` reads the running variable under its `name`, at the score plus `cutoff`.
    """

    method: str
    plug_in: bool
    undersmooth: float
    variance: str
    kernel: Kernel | None
    name: Any
    cutoff: float
