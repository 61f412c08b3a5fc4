"""What the learners share: reading a survey, and the contract with the stack."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, Self

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ..._design import Rows, ScoreMixin, check_choice, record_features
from ..._threads import one_thread
from ..._typing import Array, Key, TableLike, VectorLike
from .._survey import Survey, read_survey

TUNINGS = ("fast", "paper")


class Fitted(Protocol):
    """A fitted learner."""

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome at encoded rows."""


class Trained(NamedTuple):
    """A learner fitted to all rows, its predictions of rows that it had not seen, its settings."""

    model: Fitted
    out_of_fold: Array
    settings: dict[str, Any]


class SurveyLearner(ScoreMixin, RegressorMixin, BaseEstimator, ABC):
    """A regressor that encodes a survey and tunes itself by cross-validation.

    For a two-valued outcome it predicts the probability. Inside a stack, the stack's `area`,
    `cv`, `missing` and `random_state` apply.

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
        self.model_, _, self.best_params_ = train(self, survey)
        self.design_, self.encoding_ = design, survey.encoding
        record_features(self, design)
        return self

    def predict(self, X: TableLike) -> Array:
        """Predict the mean outcome.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        rows, encoding = self._new_rows(X), self.encoding_
        return rows.align(encoding.restore(self.model_.predict(rows.values)))

    def _new_rows(self, X: TableLike) -> Rows:
        check_is_fitted(self)
        return self.encoding_.schema.read(self, X)


def train(learner: SurveyLearner, survey: Survey) -> Trained:
    """Train on one thread, so that parallel fits neither compete nor differ from serial ones."""
    check_choice("tuning", learner.tuning, TUNINGS)
    with one_thread():
        return learner._train(survey)
