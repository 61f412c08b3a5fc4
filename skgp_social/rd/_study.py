"""A discontinuity design as arrays, and the settings of its fit."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.groups import Groups
from .._storage import stored
from .._typing import Array, Indices, Mask, Sparse

#: A side needs this many scores to tell a line from a curve.
FEWEST_DISTINCT = 3
# So many rows per score wanted nearly always hold enough, which spares sorting them all.
_ROWS_TO_SCAN = 100


@dataclass(frozen=True)
class Study:
    """One entry per row.

    Attributes
    ----------
    score : ndarray
        The running variable minus the cutoff.
    treated : ndarray of bool
        Whether the row lies on the treated side.
    take_up : ndarray or None
        The treatment received, in a fuzzy design.
    """

    score: Array
    treated: Mask
    y: Array
    covariates: Array
    weights: Array
    take_up: Array | None = None
    clusters: Indices | None = None

    def __getitem__(self, rows: Mask | Indices) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in columns.items() if v is not None})

    def adjusted(self, outcome: Array, slope_weights: Array) -> tuple[Array, float, Array]:
        """Return an outcome without its covariates' part and its mean; that mean; the slopes."""
        slopes = (outcome - outcome.mean()) @ slope_weights
        rest = outcome - self.covariates @ slopes
        return rest - rest.mean(), float(rest.mean()), slopes

    def count_distinct(self, most: int) -> list[int]:
        """Count the distinct scores, up to `most`, among the untreated and the treated."""
        sides = self.score[~self.treated], self.score[self.treated]
        enough = [len(np.unique(side[: _ROWS_TO_SCAN * most])) >= most for side in sides]
        return [
            most if ok else min(len(np.unique(s)), most)
            for s, ok in zip(sides, enough, strict=True)
        ]

    def count_clusters(self, rows: Mask) -> int:
        """Count the independent observations among `rows`."""
        if self.clusters is None:
            return int(np.count_nonzero(rows))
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
