"""A survey as the learners see it: sorted, standardised and split into folds."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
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
    """

    encoding: Encoding
    values: Array
    y: Array
    weights: Array
    folds: Indices
    seed: int

    @property
    def held_out(self) -> list[Mask]:
        """A mask of each fold's rows."""
        return [self.folds == fold for fold in range(self.folds.max() + 1)]

    @property
    def mean(self) -> float:
        """The outcome's weighted mean."""
        return float(np.average(self.y, weights=self.weights))

    def loss(self, predictions: Array) -> Any:
        """Return the log loss or mean squared error of predictions that lie along the last axis."""
        return (
            self.encoding.likelihood.loss(self.y, predictions) @ self.weights / self.weights.sum()
        )


def read_survey(
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike | None,
    area: Key | None,
    missing: str,
    cv: Any,
    random_state: Any,
) -> tuple[Design, Survey]:
    """Check, encode and split the arguments of ``fit``."""
    design = build_design(X, y, sample_weight, {"area": Role(area, "id")}, missing, "either")
    encoding, values, n = Encoding.of(design), design.rows.values, len(design.y)
    weights = np.ones(n) if design.effective_weights is None else design.effective_weights
    keys = [values[:, predictor.position] for predictor in encoding.predictors]
    order = np.lexsort((weights, design.y, *keys, encoding.areas(values)))
    rng = check_random_state(random_state)
    if isinstance(cv, Integral):
        folds = rng.permutation(n) % check_scalar(cv, "cv", Integral, min_val=2)
    else:
        folds = _given_folds(cv, design)[order]
    outcome = (design.y[order] - encoding.centre) / encoding.scale
    seed = int(rng.randint(2**31 - 1))
    return design, Survey(encoding, values[order], outcome, weights[order], folds, seed)


def _given_folds(cv: Any, design: Design) -> Indices:
    splitter = check_cv(cv)
    needs_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
    splits = splitter.split(
        design.rows.values, design.y, design.codes("area") if needs_groups else None
    )
    tests = [test for _, test in splits]
    rows = np.concatenate(tests)
    if len(tests) < 2 or not np.array_equal(np.sort(rows), np.arange(len(design.y))):
        raise ValueError("cv must hold out each complete row exactly once, in two or more folds.")
    return np.repeat(np.arange(len(tests)), list(map(len, tests)))[np.argsort(rows)]
