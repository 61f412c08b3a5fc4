"""The stacked poststratifier."""

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import check_random_state

from .._data import check_choice, plain
from .._effects import EffectsEstimator, ScoreMixin
from .._reporting import Summary, for_each_outcome, labelled_table
from .._typing import Array, Key, Labels, TableLike, VectorLike
from ._composition import NamedLearnersMixin
from ._model import StackModel
from ._report import summarise
from ._stack import fit_stack
from ._survey import read_survey
from .learners._base import TUNINGS


class StackedRegressionPoststratifier(
    ScoreMixin, RegressorMixin, NamedLearnersMixin, EffectsEstimator[StackModel]
):
    """Small-area estimates from a survey and a census frame, by a stack of learners.

    Every column of ``X`` besides `area` is a predictor. One that is constant within areas
    describes the area. For a two-valued outcome, predictions are probabilities. Three or more
    labels are the answers to one question, and an ordered ``pd.Categorical`` declares their order.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids; its position for an array.
    cluster : str or int, optional
        The column of primary sampling units, such as villages or schools. Folds hold them whole,
        and intervals allow for their respondents' likeness. The frame need not have it.
    estimators : list of estimators or of (name, estimator) pairs, optional
        Any scikit-learn regressors, classifiers or pipelines. Those with an encoder of their own
        get your columns, and the others get categories as indicators. By default, this
        package's six learners.
    cv : int or splitter, default=5
        The folds, which all learners share.
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grids in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
        Whether incomplete respondents are an error or are left out.
    n_jobs : int, optional
        How many learners train at once, through joblib. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the folds and the learners.
    verbose : bool, default=False
        Whether to show progress from the start, rather than once a fit has become long.

    Attributes
    ----------
    stack_weights_ : ndarray of shape (n_learners,)
        Positive, and summing to one.
    learner_names_ : tuple of str
    positive_label_ : object
        For a two-valued outcome, the value whose share is estimated: the later in the declared
        order, or else in sorted order. Otherwise None.
    answers_ : ndarray
        The labels of the outcome, in the order of the columns of `predict`; empty for a number.

    See Also
    --------
    frame_from_microdata, synthetic_frame : Build a frame.

    References
    ----------
    Ornstein (2019), Stacked Regression and Poststratification.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=1000, n_areas=20, area_size=500, random_state=0)
    >>> model = StackedRegressionPoststratifier(area="area", random_state=0).fit(X, y)
    >>> list(model.poststratify(frame))
    ['area', 'estimate', 'std_error', 'conf_low', 'conf_high', 'n_respondents']
    """

    def __init__(
        self,
        area: Key | None = None,
        *,
        cluster: Key | None = None,
        estimators: Sequence[Any] | None = None,
        cv: Any = 5,
        tuning: str = "fast",
        missing: str = "raise",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.area = area
        self.cluster = cluster
        self.estimators = estimators
        self.cv = cv
        self.tuning = tuning
        self.missing = missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Tune and fit the learners, and weight them by their out-of-fold predictions.

        Parameters
        ----------
        X : data frame or array of shape (n_respondents, n_columns)
        y : vector of shape (n_respondents,)
            Numbers, or labels.
        sample_weight : vector of shape (n_respondents,), optional
            Sampling weights. Only their ratios matter, and intervals allow for their spread.

        Returns
        -------
        self
        """
        check_choice("tuning", self.tuning, TUNINGS)
        learners = self._learners(self.tuning)
        design, survey = read_survey(
            X, y, sample_weight, self.area, self.missing, self.cv, self.random_state, self.cluster
        )
        are_ordered = getattr(design.outcome, "is_ordered", False)
        stack = fit_stack(survey, learners, self.n_jobs, self.verbose, are_ordered)
        return self._keep(
            StackModel(design, stack, self.random_state),
            stack_weights_=stack.weights.copy(),
            learner_names_=stack.names,
            positive_label_=plain(design.answers[1]) if design.binary else None,
        )

    @property
    def answers_(self) -> Labels:
        """The labels of the outcome."""
        return self._model.design.answers

    def predict(self, X: TableLike) -> Array:
        """Predict the mean outcome; for a two-valued one, the probability of `positive_label_`.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
            With several answers, each one's probability, with shape (n_rows, n_answers).
        """
        rows, stack = self._new_rows(X), self._model.stack
        means = stack.encoding.restore(stack.predict(rows.values))
        return rows.align(
            means.reshape(-1, len(rows.values)).T if stack.encoding.n_answers else means
        )

    def poststratify(
        self,
        frame: TableLike,
        *,
        count: Key = "count",
        by: Any = None,
        calibrate_to: Any = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Estimate the population's mean outcome in each area, or in other groups.

        Parameters
        ----------
        frame : data frame
            One row per cell of the population, with every predictor and its size.
        count : str or int, default="count"
            The column of the cells' sizes.
        by : str or list of str, optional
            Columns of `frame` to group by. None means the area, and ``[]`` everyone.
        calibrate_to : float, dict or Series, optional
            A known mean, such as an election result: for the whole frame, or by area (or by
            the columns that name a Series' index). Predictions are shifted to meet it, on the
            logit scale for a two-valued outcome. With several answers, give each one's share: as a
            dict, or as the columns of a data frame by area.
        level : float, default=0.95
            The coverage of the intervals.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, any ``outcome``, ``estimate``, ``std_error``, ``conf_low``,
            ``conf_high`` and ``n_respondents``, which is missing where the survey cannot tell.
        """
        model = self._fitted()
        population = model.population(frame, count)
        groups, labels = population.groups(by)
        columns = model.mean_columns(model.means(population, groups, calibrate_to), level)
        sizes = population.survey_means(groups, labels)["n_respondents"]
        return model.by_group(labels, columns | {"n_respondents": sizes})

    def group_difference(
        self,
        frame: TableLike,
        variable: Key,
        low: Any,
        high: Any,
        *,
        count: Key = "count",
        by: Any = (),
        calibrate_to: Any = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Estimate the gap between two groups of the population, such as two areas.

        The groups differ in everything that goes with `variable`, whereas `first_difference`
        moves that one column and holds the others fixed.

        Parameters
        ----------
        frame, count, calibrate_to, level
            As in `poststratify`.
        variable : str
            A column of `frame`.
        low, high : label
            Its values in the two groups. The gap is the mean at `high` minus that at `low`.
        by : str or list of str, optional
            Columns within which to compare the groups.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`.
        """
        model = self._fitted()
        population = model.population(frame, count)
        groups, gaps, outer = population.gaps(variable, low, high, by)
        found = (
            model.means(population, groups, calibrate_to)
            .combine(model.stack.for_each_answer(gaps.matrix))
            .marginal()
        )
        head = {"term": [variable], "contrast": [f"{plain(high)} - {plain(low)}"]}
        head = for_each_outcome(head, model.outcomes)
        return labelled_table(head, outer, found.scaled(model.stack.encoding.scale).columns(level))

    def sample_estimates(
        self,
        frame: TableLike,
        n_samples: int = 1000,
        *,
        count: Key = "count",
        by: Any = None,
        calibrate_to: Any = None,
        random_state: Any = None,
    ) -> pd.DataFrame:
        """Draw the groups' means jointly, to carry their uncertainty into a later analysis.

        Parameters
        ----------
        frame, count, by, calibrate_to
            As in `poststratify`.
        n_samples : int, default=1000
        random_state : int or RandomState, optional
            By default, the estimator's.

        Returns
        -------
        pandas.DataFrame
            One row per draw, and one column per group, or per answer and group.
        """
        model = self._fitted()
        population = model.population(frame, count)
        groups, labels = population.groups(by)
        rng = check_random_state(model.random_state if random_state is None else random_state)
        means = model.means(population, groups, calibrate_to)
        draws = model.with_errors(means.mean, means.draw_errors(n_samples, rng).T)
        names = labels.set_index(list(labels)).index if labels.shape[1] else ["all"]
        if not (n_answers := model.stack.encoding.n_answers):
            return pd.DataFrame(draws, columns=names)
        by_answer = draws.reshape(n_samples, n_answers, -1)
        by_answer /= by_answer.sum(axis=1, keepdims=True)
        tables = [pd.DataFrame(by_answer[:, k], columns=names) for k in range(n_answers)]
        return pd.concat(tables, axis=1, keys=model.outcomes, names=["outcome"])

    def compare_learners(
        self, frame: TableLike, *, count: Key = "count", by: Any = None
    ) -> pd.DataFrame:
        """Set the survey's own means beside each learner's estimates and the stack's.

        Parameters
        ----------
        frame, count, by
            As in `poststratify`.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, ``n_respondents``, ``raw_mean``, ``weighted_mean``, one column per
            learner, and ``stack``.
        """
        population, stack = self._fitted().population(frame, count), self._model.stack
        groups, labels = population.groups(by)
        means = stack.encoding.restore(
            stack.for_each_answer(groups.matrix) @ stack.each(population.rows.values).T
        )
        columns = dict(zip(stack.names, means.T, strict=True)) | {"stack": means @ stack.weights}
        return self._model.by_group(labels, population.survey_means(groups, labels) | columns)

    def summary(self) -> Summary:
        """Report the survey, and each learner's out-of-fold loss and weight.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        model = self._fitted()
        return summarise(model.design, model.stack, self.positive_label_)
