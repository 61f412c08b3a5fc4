"""Any scikit-learn estimator as a learner in the stack."""

from dataclasses import dataclass
from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from .._data.export import as_frame, as_numeric_frame
from .._effects import Estimator
from .._likelihoods import Bernoulli
from .._resources import chunks
from .._storage import stored
from .._storage.records import Record, field_values
from .._threads import one_thread
from .._typing import Array, Mask
from ._answers import train_each
from ._encoding import Encoding
from ._survey import Survey, Trained
from ._xgboost import require_xgboost, xgboost_version


@stored("foreign_learner")
@dataclass(frozen=True)
class ForeignModel:
    """A fitted estimator, which sees the user's own columns if it `reads_labels`."""

    encoding: Encoding
    estimator: Any
    reads_labels: bool

    def to_record(self) -> Record:
        """Note the version of xgboost, if some part of the estimator comes from there."""
        parts = [self.estimator, *self.estimator.get_params().values()]
        boosts = any(type(part).__module__.startswith("xgboost") for part in parts)
        return field_values(self) | {"xgboost": xgboost_version() if boosts else None}

    @classmethod
    def from_record(cls, xgboost: tuple[int, ...] | None, **fields: Any) -> "ForeignModel":
        """Refuse trees that the installed xgboost is too old to read."""
        if xgboost is not None:
            require_xgboost(xgboost)
        return cls(**fields)

    def table(self, values: Array) -> Any:
        """Return the rows as the estimator takes them."""
        if not self.reads_labels:
            return as_numeric_frame(self.encoding.schema, values)
        return as_frame(
            self.encoding.schema, values, getattr(self.estimator, "enable_categorical", False)
        )

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        width = values.shape[1] + self.encoding.n_areas
        mean = np.concatenate(
            [self._mean(self.table(values[r])) for r in chunks(len(values), width)]
        )
        mean = (mean - self.encoding.centre) / self.encoding.scale
        return self.encoding.likelihood.clip_mean(mean)

    def _mean(self, table: Any) -> Array:
        if is_classifier(self.estimator):
            return self.estimator.predict_proba(table) @ self.estimator.classes_
        return np.ravel(self.estimator.predict(table))


def train_foreign(estimator: Any, survey: Survey) -> Trained:
    """Fit copies of `estimator` to each fold's complement and to all rows."""
    if is_classifier(estimator) and not (
        survey.encoding.likelihood == Bernoulli() and hasattr(estimator, "predict_proba")
    ):
        raise ValueError(
            f"{estimator} is a classifier, so it needs predict_proba and an outcome of labels."
        )
    return train_each(partial(_train, estimator), survey)


def _train(estimator: Any, survey: Survey) -> Trained:
    held_out = survey.held_out
    trainings = [~rows for rows in held_out] + [np.ones(len(survey.y), bool)]
    *by_fold, model = Parallel()(delayed(_fit)(estimator, survey, rows) for rows in trainings)
    out_of_fold = np.empty(len(survey.y))
    for rows, fitted in zip(held_out, by_fold, strict=True):
        out_of_fold[rows] = fitted.predict(survey.values[rows])
    return Trained(model, out_of_fold, dict(getattr(model.estimator, "best_params_", {})))


def _fit(estimator: Any, survey: Survey, chosen: Mask) -> ForeignModel:
    estimator, encoding = clone(estimator), survey.encoding
    params = estimator.get_params()
    unseeded = (
        name for name, value in params.items() if name.endswith("random_state") and value is None
    )
    estimator.set_params(**dict.fromkeys(unseeded, survey.seed))
    model = ForeignModel(
        encoding, estimator, any(map(_reads_labels, [estimator, *params.values()]))
    )
    rng, rows, options = np.random.default_rng(survey.seed), np.flatnonzero(chosen), {}
    # The survey is sorted, and some estimators break ties by the order of the rows.
    rows = rng.permutation(rows)
    weights = survey.weights[rows] / survey.weights[rows].mean()
    if np.ptp(weights) and (keyword := _weight_keyword(estimator)):
        options[keyword] = weights
    elif np.ptp(weights):
        copies = np.diff(np.floor(np.cumsum(np.append(rng.random(), weights)))).astype(int)
        rows = rng.permutation(np.repeat(rows, copies))
    y = encoding.restore(survey.y[rows])
    # The weights are ours, not the caller's metadata, so they need no routing request.
    with config_context(enable_metadata_routing=False), one_thread():
        target = y.astype(int) if is_classifier(estimator) else y
        estimator.fit(model.table(survey.values[rows]), target, **options)
    return model


def _reads_labels(part: object) -> bool:
    """Return whether a part of an estimator does its own encoding."""
    if isinstance(part, ColumnTransformer | Estimator):
        return True
    if not isinstance(part, BaseEstimator):
        return False
    if getattr(part, "enable_categorical", False):
        return True
    inputs = get_tags(part).input_tags
    return inputs.categorical or (inputs.string and hasattr(part, "transform"))


def _weight_keyword(estimator: Any) -> str | None:
    """Return the keyword under which ``fit`` takes sample weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := _weight_keyword(last)) and f"{name}__{keyword}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if hasattr(estimator, "refit"):
        return _weight_keyword(estimator.estimator) if hasattr(estimator, "estimator") else None
    # An ensemble passes further keywords to its members.
    members = [part for part in estimator.get_params().values() if hasattr(part, "predict")]
    is_open = any(
        p.kind == Parameter.VAR_KEYWORD for p in signature(estimator.fit).parameters.values()
    )
    takes = is_open and members and all(_weight_keyword(m) == "sample_weight" for m in members)
    return "sample_weight" if takes else None
