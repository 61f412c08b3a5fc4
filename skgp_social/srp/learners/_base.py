"""What the learners share: reading a survey, and the contract with the stack."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import RegressorMixin

from ..._data import Design, Schema, check_choice
from ..._effects import Estimator, FittedModel, ScoreMixin
from ..._storage import stored
from ..._threads import one_thread
from ..._typing import Array, Key, TableLike, VectorLike
from .._answers import train_each
from .._survey import Fitted, Survey, Trained, read_survey

TUNINGS = ("fast", "paper")


@stored("learner")
@dataclass(frozen=True)
class LearnerModel(FittedModel):
    """A learner that was fitted on its own."""

    design: Design
    learner: Fitted

    @property
    def schema(self) -> Schema:
        return self.learner.encoding.schema


class SurveyLearner(ScoreMixin, RegressorMixin, Estimator[LearnerModel], ABC):
    """A regressor that encodes a survey and tunes itself by cross-validation.

    For a two-valued outcome it predicts the probability, and for several answers each one's. Inside
    a stack, the stack's `area`, `cv`, `missing` and `random_state` apply.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids.
    cv : int or splitter, default=5
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grid in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    best_params_ : dict
        The settings that tuning chose.
    """

    def __init__(
        self,
        area: Key | None = None,
        *,
        cv: Any = 5,
        tuning: str = "fast",
        missing: str = "raise",
        random_state: Any = None,
    ) -> None:
        self.area = area
        self.cv = cv
        self.tuning = tuning
        self.missing = missing
        self.random_state = random_state

    @abstractmethod
    def _train(self, survey: Survey) -> Trained:
        """Tune on the survey's folds, and fit to all its rows."""

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Tune and fit.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        y : vector of shape (n_rows,)
        sample_weight : vector of shape (n_rows,), optional
            Sampling weights; only their ratios matter.

        Returns
        -------
        self
        """
        design, survey = read_survey(
            X, y, sample_weight, self.area, self.missing, self.cv, self.random_state
        )
        trained = train(self, survey)
        return self._keep(LearnerModel(design, trained.model), best_params_=trained.settings)

    def predict(self, X: TableLike) -> Array:
        """Predict the mean outcome.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_answers)
        """
        rows, learner = self._new_rows(X), self._model.learner
        return rows.align(learner.encoding.restore(learner.predict(rows.values)).T)


def train(learner: SurveyLearner, survey: Survey) -> Trained:
    """Train on one thread, so that parallel fits neither compete nor differ from serial ones."""
    check_choice("tuning", learner.tuning, TUNINGS)
    with one_thread():
        return train_each(learner._train, survey)
