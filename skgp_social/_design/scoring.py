"""``score``, on the rows that a model can predict."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from .._typing import TableLike, VectorLike
from .tables import as_vector, is_missing


class ScoreMixin:
    """For estimators with a ``design_``, so that cross-validation accepts what ``fit`` accepts."""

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
        predicted, kept = self.predict(X), self._new_rows(X).kept
        target, weights = as_vector(y, "y", X, len(kept)).rename("y"), None
        if (unknown := kept & is_missing(target)).any() and self.missing == "raise":
            raise ValueError(f'y is missing in {unknown.sum():,} rows. Pass missing="drop".')
        kept = kept & ~unknown
        if sample_weight is not None:
            weights = as_vector(sample_weight, "sample_weight", X, len(kept)).to_numpy(float)[kept]
        observed = self.design_.outcome.encode(target.iloc[kept])
        if is_classifier(self):
            chosen = np.asarray(predicted[kept] == self.classes_[1], float)
            return float(accuracy_score(observed, chosen, sample_weight=weights))
        return float(r2_score(observed, predicted[kept], sample_weight=weights))
