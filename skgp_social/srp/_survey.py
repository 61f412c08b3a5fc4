"""A survey as the learners see it: sorted, standardised and split into folds."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data import Design, Role, build_design
from .._typing import Array, Indices, Key, Mask, TableLike, VectorLike
from ._encoding import Encoding


@dataclass(frozen=True)
class Survey:
    """One entry per respondent.

    Attributes
    ----------
    weights : ndarray
        Sampling weights that sum to Kish's effective sample size.
    folds : ndarray
        The fold in which each row is held out.
    seed : int
        For learners that draw random numbers.
    clusters : ndarray or None
        The primary sampling units, numbered in order of their first rows.
    sampling : ndarray or None
        The weights before any discount, if they are uneven.
    """

    encoding: Encoding
    values: Array
    y: Array
    weights: Array
    folds: Indices
    seed: int
    clusters: Indices | None = None
    sampling: Array | None = None

    @property
    def held_out(self) -> list[Mask]:
        """A mask of each fold's rows."""
        return [self.folds == fold for fold in range(self.folds.max() + 1)]

    @property
    def mean(self) -> float:
        """The outcome's weighted mean."""
        return float(np.average(self.y, weights=self.weights))

    @property
    def weights_by_area(self) -> Array:
        """The weights, scaled to each area's own effective size (Pfeffermann et al. 1998).

        Otherwise one heavy respondent would pass for many, and settle its area's intercept.
        """
        if not self.encoding.n_areas or self.sampling is None:
            return self.weights
        areas = self.encoding.areas(self.values)
        return (
            self.weights
            * (np.bincount(areas, self.sampling) / np.bincount(areas, self.sampling**2))[areas]
        )

    def loss(self, predictions: Array) -> Any:
        """Return the log loss or mean squared error of predictions that lie along the last axis."""
        return (
            self.encoding.likelihood.loss(self.y, predictions) @ self.weights / self.weights.sum()
        )


class Fitted(Protocol):
    """A fitted learner."""

    @property
    def encoding(self) -> Encoding:
        """The survey's predictors and outcome."""

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome at encoded rows."""


class Trained(NamedTuple):
    """A learner fitted to all rows, its predictions of rows that it had not seen, its settings."""

    model: Fitted
    out_of_fold: Array
    settings: dict[str, Any]


def read_survey(
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike | None,
    area: Key | None,
    missing: str,
    cv: Any,
    random_state: Any,
    cluster: Key | None = None,
) -> tuple[Design, Survey]:
    """Check, encode and split the arguments of ``fit``."""
    roles = {"area": Role(area, "id"), "cluster": Role(cluster, "id", for_fit_only=True)}
    design = build_design(X, y, sample_weight, roles, missing, "any")
    encoding, values, n = Encoding.of(design), design.rows.values, len(design.y)
    weights = np.ones(n) if design.effective_weights is None else design.effective_weights
    keys = [values[:, predictor.position] for predictor in encoding.predictors]
    order = np.lexsort((weights, design.y, *keys, encoding.areas(values)))
    rng = check_random_state(random_state)
    clusters = design.codes("cluster")
    if clusters is not None:
        clusters = pd.factorize(clusters[order])[0]
        if clusters.max() == 0:
            raise ValueError(
                f"Clustering needs at least 2 clusters, but {cluster!r} has one value."
            )
    if isinstance(cv, Integral):
        drawn = np.arange(n) if clusters is None else clusters
        folds = rng.permutation(drawn.max() + 1)[drawn] % check_scalar(
            cv, "cv", Integral, min_val=2
        )
    else:
        folds = _given_folds(cv, design)[order]
    outcome = (design.y[order] - encoding.centre) / encoding.scale
    seed = int(rng.randint(2**31 - 1))
    sampling = None if design.weights is None else weights[order]
    return design, Survey(
        encoding, values[order], outcome, weights[order], folds, seed, clusters, sampling
    )


def _given_folds(cv: Any, design: Design) -> Indices:
    splitter = check_cv(cv)
    needs_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
    groups = design.codes("cluster" if "cluster" in design.schema.roles else "area")
    splits = splitter.split(design.rows.values, design.y, groups if needs_groups else None)
    tests = [test for _, test in splits]
    rows = np.concatenate(tests)
    if len(tests) < 2 or not np.array_equal(np.sort(rows), np.arange(len(design.y))):
        raise ValueError("cv must hold out each complete row exactly once, in two or more folds.")
    return np.repeat(np.arange(len(tests)), list(map(len, tests)))[np.argsort(rows)]
