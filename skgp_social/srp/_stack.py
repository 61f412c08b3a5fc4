"""Train the learners, and weight them by how well they predict rows they have not seen."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._resources import progress
from .._threads import one_thread
from .._typing import Array
from ._encoding import Encoding
from ._foreign import train_foreign
from ._link import CERTAINTY
from ._mixed_model import MixedModel
from ._survey import Survey
from .learners._base import Fitted, SurveyLearner, train
from .learners._multilevel import DeepMultilevelLearner, uncertainty_model

# A Dirichlet prior on the weights, in pseudo-counts, keeps similar learners from trading places on
# noise. It leans to the deep model because the loss of single respondents says little about
# errors in areas' means, which that model keeps smallest.
_PULL, _PULL_TO_DEEP = 0.5, 5.0


@dataclass(frozen=True)
class Stack:
    """The fitted learners. `losses` has one entry for each, and then the stack's."""

    encoding: Encoding
    names: tuple[str, ...]
    models: tuple[Fitted, ...]
    settings: tuple[dict[str, Any], ...]
    weights: Array
    losses: Array
    uncertainty: MixedModel

    def each(self, values: Array) -> Array:
        """Return the learners' standardised predictions, with shape (n_learners, n_rows)."""
        with one_thread():
            return np.array([model.predict(values) for model in self.models])

    def predict(self, values: Array) -> Array:
        """Return the stack's standardised predictions."""
        return self.weights @ self.each(values)


def fit_stack(survey: Survey, learners: dict[str, Any], n_jobs: int | None, verbose: bool) -> Stack:
    """Train every learner on the same folds, and weight them."""
    tasks = [
        delayed(train if isinstance(learner, SurveyLearner) else train_foreign)(learner, survey)
        for learner in learners.values()
    ]
    tasks.append(delayed(_uncertainty)(survey))
    *trained, uncertainty = Parallel(n_jobs)(progress(tasks, "Learners", verbose))
    models, held_out, settings = zip(*trained, strict=True)
    predictions = np.array(held_out)
    if broken := list(compress(learners, ~np.isfinite(predictions).all(axis=1))):
        raise ValueError(f"The learners {broken} predicted values that are not finite.")
    deep = [isinstance(learner, DeepMultilevelLearner) for learner in learners.values()]
    weights = simplex_weights(predictions, survey, np.where(deep, _PULL_TO_DEEP, _PULL))
    losses = survey.loss(np.vstack([predictions, weights @ predictions])) * survey.encoding.scale**2
    return Stack(survey.encoding, tuple(learners), models, settings, weights, losses, uncertainty)


def _uncertainty(survey: Survey) -> MixedModel:
    with one_thread():
        return uncertainty_model(survey)


def simplex_weights(predictions: Array, survey: Survey, pulls: Array) -> Array:
    """Minimise the out-of-fold negative log likelihood minus ``pulls @ log(w)`` on the simplex.

    The objective is self-concordant, so damped Newton steps converge without a line search.
    """
    n_learners, y, binary = len(predictions), survey.y, survey.encoding.binary
    noise = 1.0 if binary else max(survey.loss(predictions).min(), 1e-9)
    weights = np.full(n_learners, 1 / n_learners)
    for _ in range(1000):
        residuals = weights @ predictions - y
        if binary:
            curvatures = (1 - np.abs(residuals)).clip(min=CERTAINTY) ** -2
            slopes = np.sign(0.5 - y) * np.sqrt(curvatures)
        else:
            slopes, curvatures = residuals / noise, np.full(len(y), 1 / noise)
        gradient = predictions @ (survey.weights * slopes) - pulls / weights
        hessian = predictions * (survey.weights * curvatures) @ predictions.T
        hessian += np.diag(pulls / weights**2)
        down, across = np.linalg.solve(hessian, np.column_stack([gradient, np.ones(n_learners)])).T
        step = across * down.sum() / across.sum() - down
        decrement = np.sqrt(max(step @ hessian @ step, 0.0) / pulls.min())
        weights = weights + step / (1 + (decrement if binary else np.abs(step / weights).max()))
        if decrement < 1e-6:
            break
    return weights / weights.sum()
