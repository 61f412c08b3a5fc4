"""The base of every estimator: parameters on the outside, and one fitted model within."""

from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data import Rows, record_features
from .._data.tables import as_vector, is_missing
from .._storage import SavedEstimator
from .._typing import TableLike, VectorLike
from .protocol import FittedModel

Model = TypeVar("Model", bound=FittedModel)


class Estimator(SavedEstimator, Generic[Model]):
    """A scikit-learn estimator whose ``fit`` makes one `FittedModel`."""

    _model: Model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "drop"
        return tags

    def _keep(self, model: Model, **attributes: Any) -> Self:
        """End a fit: hold on to the `model`, and set the public fitted `attributes`."""
        self._model = model
        self.__dict__.update(attributes)
        record_features(self, model.design)
        return self

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _new_rows(self, X: TableLike) -> Rows:
        return self._fitted().schema.read(self, X)


class ScoreMixin:
    """Stands before scikit-learn's mixins, so that ``score`` accepts what ``fit`` accepts."""

    def score(
        self: Any, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None
    ) -> float:
        """Return R², or a classifier's accuracy, without the rows that ``fit`` would leave out.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        y : vector of shape (n_rows,)
        sample_weight : vector of shape (n_rows,), optional

        Returns
        -------
        float
        """
        predicted, kept, design = self.predict(X), self._new_rows(X).kept, self._model.design
        target, weights = as_vector(y, "y", X, len(kept)).rename("y"), None
        if (unknown := kept & is_missing(target)).any() and design.schema.missing == "raise":
            raise ValueError(f'y is missing in {unknown.sum():,} rows. Pass missing="drop".')
        kept = kept & ~unknown
        if sample_weight is not None:
            weights = as_vector(sample_weight, "sample_weight", X, len(kept)).to_numpy(float)[kept]
        observed = design.outcome.encode(target.iloc[kept])
        if is_classifier(self):
            chosen = design.outcome.encode_values(predicted[kept])
            return float(accuracy_score(observed, chosen, sample_weight=weights))
        if len(design.answers) > 2:
            observed = observed[:, None] == np.arange(len(design.answers))
        return float(r2_score(observed, predicted[kept], sample_weight=weights))


def fitted_model(estimator: Estimator[Model]) -> Model:
    """Return what ``fit`` made."""
    return estimator._fitted()


def read_rows(estimator: Estimator[Any], X: TableLike) -> Rows:
    """Encode new rows as a fitted estimator reads them."""
    return estimator._new_rows(X)
