"""The ``estimators`` parameter: its default, its names, and access to nested parameters."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from .learners import (
    BoostingLearner,
    DeepMultilevelLearner,
    ForestLearner,
    LassoLearner,
    MultilevelLearner,
    NeighborsLearner,
    SurveyLearner,
)

_DEFAULTS = {
    "multilevel": MultilevelLearner,
    "deep_multilevel": DeepMultilevelLearner,
    "lasso": LassoLearner,
    "neighbors": NeighborsLearner,
    "forest": ForestLearner,
    "boosting": BoostingLearner,
}
_RESERVED = {"stack", "ordered", "outcome", "raw_mean", "weighted_mean", "n_respondents"}


class NamedLearnersMixin(BaseEstimator):
    """Lets ``get_params`` and ``set_params`` reach each learner by name, as in a pipeline."""

    estimators: Sequence[Any] | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also the learners and theirs."""
        params = super().get_params(deep)
        for name, learner in self._named().items() if deep else ():
            if hasattr(learner, "get_params"):
                nested = {f"{name}__{key}": value for key, value in learner.get_params().items()}
                params |= {name: learner} | nested
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A learner's name replaces it, and ``name__key`` sets one of its own."""
        if "estimators" in params:
            self.estimators = params.pop("estimators")
        named = self._named()
        if replaced := {name: params.pop(name) for name in named if name in params}:
            self.estimators = list((named | replaced).items())
        return super().set_params(**params)

    def _named(self) -> dict[str, Any]:
        named, seen = {}, Counter[str]()
        for entry in self.estimators if isinstance(self.estimators, list | tuple) else ():
            if isinstance(entry, tuple) and len(entry) == 2:
                name, learner = entry
            else:
                known = (name for name, kind in _DEFAULTS.items() if type(entry) is kind)
                name, learner = next(known, type(entry).__name__.lower()), entry
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name}-{seen[name]}"] = learner
        return named

    def _learners(self, tuning: str) -> dict[str, Any]:
        """Return fresh copies of the learners, by name."""
        if self.estimators is None:
            return {name: kind(tuning=tuning) for name, kind in _DEFAULTS.items()}
        named = self._named()
        if not named or not all(hasattr(learner, "fit") for learner in named.values()):
            raise TypeError(f"estimators must be a list of estimators, not {self.estimators!r}.")
        taken = _RESERVED | set(super().get_params(deep=False))
        if clashes := [name for name in named if name in taken or "__" in name]:
            raise ValueError(f"A learner cannot be named {clashes[0]!r}. Choose another name.")
        learners = {name: clone(learner) for name, learner in named.items()}
        for learner in learners.values():
            if tuning == "paper" and isinstance(learner, SurveyLearner):
                learner.set_params(tuning=tuning)
        return learners
