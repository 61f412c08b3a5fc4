"""Find the estimator inside pipelines, searches and target transformations."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._typing import Array, TableLike
from .estimator import fitted_model
from .methods import EffectsEstimator
from .protocol import EffectModel


@dataclass(frozen=True)
class Unwrapped:
    """A `model` that is `transformers`, then a `final` estimator, then the inverse of `targets`."""

    model: Any
    transformers: tuple[Any, ...]
    final: Any
    targets: tuple[Any, ...]

    @classmethod
    def of(cls, model: Any) -> Self:
        """Peel off every wrapper."""
        check_is_fitted(model)
        final, transformers, targets = model, [], []
        while True:
            if isinstance(final, FrozenEstimator):
                final = final.estimator
            elif isinstance(final, Pipeline):
                *steps, final = (step for _, step in final.steps)
                transformers += [step for step in steps if step not in (None, "passthrough")]
            elif isinstance(final, TransformedTargetRegressor):
                targets.append(final.transformer_)
                final = final.regressor_
            elif hasattr(final, "best_estimator_"):
                final = final.best_estimator_
            else:
                return cls(model, tuple(transformers), final, tuple(targets))

    @property
    def ours(self) -> EffectModel | None:
        """The final estimator's fit, if it can give intervals for the model's effects."""
        return fitted_model(self.final) if isinstance(self.final, EffectsEstimator) else None

    @property
    def target_scale(self) -> float:
        """The factor on the final estimator's predictions; NaN if they are not just rescaled."""
        with np.errstate(all="ignore"):
            steps = np.diff(self.inverse_target(np.arange(-3.0, 4.0)))
        return float(steps.mean()) if np.allclose(steps, steps[0], rtol=1e-6, atol=0) else np.nan

    def inverse_target(self, predictions: Array) -> Array:
        """Return the final estimator's `predictions` in the outcome's own units."""
        column = predictions.reshape(-1, 1)
        for transformer in reversed(self.targets):
            column = np.asarray(transformer.inverse_transform(column))
        return column.reshape(predictions.shape)

    @property
    def is_direct(self) -> bool:
        """Whether the final estimator is ours, and its own effects are the model's."""
        return self.ours is not None and not self.transformers and self.target_scale == 1

    def transform(self, X: TableLike) -> TableLike:
        """Return what the final estimator sees."""
        for transformer in self.transformers:
            X = transformer.transform(X)
        return X

    def predict(self, X: TableLike) -> Array:
        """Return the mean outcome, which for a classifier is the second class's probability."""
        if not is_classifier(self.model):
            return np.ravel(self.model.predict(X))
        if len(self.model.classes_) != 2:
            raise ValueError("Effects of a classifier need exactly two classes.")
        return self.model.predict_proba(X)[:, 1]
