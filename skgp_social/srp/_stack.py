"""Train the learners, and weight them by how well they predict rows they have not seen."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.parallel import Parallel, delayed

from .._inference import JointEstimates, Root
from .._resources import progress
from .._storage import stored
from .._threads import one_thread
from .._typing import Array, Sparse
from ._answers import Chain, train_ordered
from ._clustering import discounted
from ._encoding import Encoding
from ._foreign import train_foreign
from ._mixed_model import MixedModel
from ._survey import Fitted, Survey
from .learners._base import SurveyLearner, train
from .learners._multilevel import DeepMultilevelLearner, uncertainty_model

# A Dirichlet prior on the weights, in pseudo-counts, keeps similar learners from trading places on
# noise. It leans to the deep model because the loss of single respondents says little about
# errors in areas' means, which that model keeps smallest.
_PSEUDO_COUNT, _PSEUDO_COUNT_OF_DEEP = 0.5, 5.0
# The search ends when Newton's decrement is this small, and long before this many steps.
_TOLERANCE, _MOST_STEPS = 1e-6, 1000
# Stands for zero, if some learner predicts every row exactly.
_LEAST_DISPERSION = 1e-9


@stored("stack")
@dataclass(frozen=True)
class Stack:
    """The fitted learners. `losses` has one entry for each, and then the stack's."""

    encoding: Encoding
    names: tuple[str, ...]
    models: tuple[Fitted, ...]
    settings: tuple[dict[str, Any], ...]
    weights: Array
    losses: Array
    uncertainty: MixedModel | Chain

    def each(self, values: Array) -> Array:
        """Return the learners' standardised predictions, with shape (n_learners, n_rows).

        With several answers, they run through the rows for each answer in turn.
        """
        with one_thread():
            return np.array([model.predict(values).ravel() for model in self.models])

    def predict(self, values: Array) -> Array:
        """Return the stack's standardised predictions."""
        return self.weights @ self.each(values)

    def for_each_answer(self, sums: Sparse) -> Sparse:
        """Return the same `sums` of rows, for each answer in turn."""
        n_answers = self.encoding.n_answers
        return sparse.kron(sparse.eye_array(n_answers), sums, "csr") if n_answers else sums

    def totals(self, values: Array, predictions: Array, sums: Sparse) -> JointEstimates:
        """Estimate `sums` of the stack's `predictions` at the rows `values`.

        The spread is the deep multilevel model's posterior, and the centre is the stack's. The
        distance between the two centres counts as a bias, which gives the stack's posterior mean
        squared error. So a poor choice of learners widens the intervals.
        """
        mean, deep = sums @ predictions, self.uncertainty.totals(values, sums)
        bias = Root((mean - deep.mean)[:, None])
        # Draws follow this order of parts, so a seed gives the same ones in every version.
        parts = {"posterior": deep.parts["posterior"], "bias": bias, **deep.parts}
        return JointEstimates(mean, parts)


def fit_stack(
    survey: Survey, learners: dict[str, Any], n_jobs: int | None, verbose: bool, are_ordered: bool
) -> Stack:
    """Train every learner on the same folds, and weight them.

    If the answers `are_ordered`, a deep model is also fitted to all of them at once.
    """
    with one_thread():
        survey = discounted(survey)
    tasks = [
        delayed(train if isinstance(learner, SurveyLearner) else train_foreign)(learner, survey)
        for learner in learners.values()
    ]
    deep = [learner for learner in learners.values() if isinstance(learner, DeepMultilevelLearner)]
    if are_ordered and deep and survey.encoding.n_answers:
        learners = learners | {"ordered": deep[0]}
        tasks.append(delayed(train_ordered)(partial(train, deep[0]), survey))
    tasks.append(delayed(_uncertainty)(survey))
    *trained, uncertainty = Parallel(n_jobs)(progress(tasks, "Learners", verbose))
    models, held_out, settings = zip(*trained, strict=True)
    predictions = np.array(held_out)
    if survey.encoding.n_answers:
        # The likelihood of each answer given is that of an event which happened.
        predictions = predictions[:, survey.y.astype(int), np.arange(len(survey.y))]
        survey = replace(survey, y=np.ones(len(survey.y)))
    if broken := list(compress(learners, ~np.isfinite(predictions).all(axis=1))):
        raise ValueError(f"The learners {broken} predicted values that are not finite.")
    is_deep = [isinstance(learner, DeepMultilevelLearner) for learner in learners.values()]
    weights = simplex_weights(
        predictions, survey, np.where(is_deep, _PSEUDO_COUNT_OF_DEEP, _PSEUDO_COUNT)
    )
    losses = survey.loss(np.vstack([predictions, weights @ predictions])) * survey.encoding.scale**2
    return Stack(survey.encoding, tuple(learners), models, settings, weights, losses, uncertainty)


def _uncertainty(survey: Survey) -> MixedModel | Chain:
    with one_thread():
        if survey.encoding.n_answers:
            return Chain.of(uncertainty_model, survey)
        return uncertainty_model(survey)


def simplex_weights(predictions: Array, survey: Survey, pseudo_counts: Array) -> Array:
    """Maximise the out-of-fold log likelihood plus ``pseudo_counts @ log(w)`` on the simplex.

    The objective is self-concordant, so damped Newton steps converge without a line search.
    """
    n_learners = len(predictions)
    least_loss = max(survey.loss(predictions).min(), _LEAST_DISPERSION)
    likelihood = survey.encoding.likelihood.with_dispersion(least_loss)
    weights = np.full(n_learners, 1 / n_learners)
    for _ in range(_MOST_STEPS):
        slopes, curvatures = likelihood.mean_derivatives(survey.y, weights @ predictions)
        gradient = predictions @ (survey.weights * slopes) - pseudo_counts / weights
        hessian = predictions * (survey.weights * curvatures) @ predictions.T
        hessian += np.diag(pseudo_counts / weights**2)
        down, across = np.linalg.solve(hessian, np.column_stack([gradient, np.ones(n_learners)])).T
        step = across * down.sum() / across.sum() - down
        decrement = np.sqrt(max(step @ hessian @ step, 0.0) / pseudo_counts.min())
        weights = weights + step / (
            1 + (np.abs(step / weights).max() if likelihood.is_linear else decrement)
        )
        if decrement < _TOLERANCE:
            break
    return weights / weights.sum()
