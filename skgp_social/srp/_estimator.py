"""The stacked poststratifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._arrays.groups import Groups
from .._design import Rows, ScoreMixin, check_choice, plain, record_features
from .._design.tables import as_table
from .._effects import EffectsMixin, Estimates, Summary, Verdict
from .._effects.tables import Audience, labelled_table
from .._typing import Array, Key, TableLike, VectorLike
from ._calibration import calibrated
from ._composition import NamedLearnersMixin
from ._functionals import contrast, slope
from ._population import Population
from ._report import summarise
from ._stack import fit_stack
from ._survey import read_survey
from ._totals import Totals
from .learners._base import TUNINGS


class StackedRegressionPoststratifier(
    ScoreMixin, NamedLearnersMixin, EffectsMixin, RegressorMixin, BaseEstimator
):
    """Small-area estimates from a survey and a census frame, by a stack of learners.

    Every column of ``X`` besides `area` is a predictor. One that is constant within areas
    describes the area. For a two-valued outcome, predictions are probabilities.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids; its position for an array.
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
        For a two-valued outcome, the value whose share is estimated: the later in sorted order.
        Otherwise None.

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
        estimators: Sequence[Any] | None = None,
        cv: Any = 5,
        tuning: str = "fast",
        missing: str = "raise",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.area = area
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
            Numbers, or any two labels.
        sample_weight : vector of shape (n_respondents,), optional
            Sampling weights. Only their ratios matter, and intervals allow for their spread.

        Returns
        -------
        self
        """
        check_choice("tuning", self.tuning, TUNINGS)
        learners = self._learners(self.tuning)
        design, survey = read_survey(
            X, y, sample_weight, self.area, self.missing, self.cv, self.random_state
        )
        self.stack_ = fit_stack(survey, learners, self.n_jobs, self.verbose)
        self.design_ = design
        self.stack_weights_, self.learner_names_ = self.stack_.weights, self.stack_.names
        positive = design.outcome.decode(np.ones(1))[0]
        self.positive_label_ = plain(positive) if design.binary else None
        record_features(self, design)
        return self

    def predict(self, X: TableLike) -> Array:
        """Predict the mean outcome; for a two-valued one, the probability of `positive_label_`.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        rows, encoding = self._new_rows(X), self.stack_.encoding
        return rows.align(encoding.restore(self.stack_.predict(rows.values)))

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
            logit scale for a two-valued outcome.
        level : float, default=0.95
            The coverage of the intervals.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, ``estimate``, ``std_error``, ``conf_low``, ``conf_high`` and
            ``n_respondents``, which is missing where the survey cannot tell.
        """
        population = self._population(frame, count)
        groups, labels = population.groups(by)
        totals = self._totals(population, groups, calibrate_to)
        columns = totals.columns(self.stack_.encoding, level)
        sizes = population.survey_means(groups, labels)["n_respondents"]
        return labelled_table({}, labels, columns | {"n_respondents": sizes})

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
        population = self._population(frame, count)
        groups, gaps, outer = population.gaps(variable, low, high, by)
        totals = self._totals(population, groups, calibrate_to).combine(gaps.matrix)
        head = {"term": [variable], "contrast": [f"{plain(high)} - {plain(low)}"]}
        return labelled_table(head, outer, totals.estimates(self.stack_.encoding).columns(level))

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
            One row per draw, and one column per group.
        """
        population = self._population(frame, count)
        groups, labels = population.groups(by)
        rng = check_random_state(self.random_state if random_state is None else random_state)
        totals = self._totals(population, groups, calibrate_to)
        names = labels.set_index(list(labels)).index if labels.shape[1] else ["all"]
        return pd.DataFrame(totals.sample(self.stack_.encoding, n_samples, rng), columns=names)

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
        population, stack = self._population(frame, count), self.stack_
        groups, labels = population.groups(by)
        means = stack.encoding.restore(groups.matrix @ stack.each(population.rows.values).T)
        columns = dict(zip(stack.names, means.T, strict=True)) | {"stack": means @ stack.weights}
        return labelled_table({}, labels, population.survey_means(groups, labels) | columns)

    def summary(self) -> Summary:
        """Report the survey, and each learner's out-of-fold loss and weight.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        check_is_fitted(self)
        return summarise(self.design_, self.stack_, self.positive_label_)

    def _population(self, frame: TableLike, count: Key) -> Population:
        check_is_fitted(self)
        self._require_variation()
        return Population.of(frame, count, self.design_, self.stack_.encoding)

    def _totals(self, population: Population, groups: Groups, calibrate_to: Any) -> Totals:
        values = population.rows.values
        if calibrate_to is None:
            return Totals.of(self.stack_, values, self.stack_.predict(values), groups.matrix)
        return calibrated(self.stack_, values, groups, *population.targets(calibrate_to))

    def _new_rows(self, X: TableLike) -> Rows:
        check_is_fitted(self)
        return self.stack_.encoding.schema.read(self, X)

    def _audience(self, X: TableLike | None, by: Any, average: bool, weights: Any) -> Audience:
        # A frame's cells differ in size, so a plain average over its rows would mislead.
        counted = X is not None and "count" in as_table(X)
        if weights is None and counted and "count" not in self.design_.schema.names:
            weights = "count"
        return super()._audience(X, by, average, weights)

    def _judge(self, position: int, direction: Array) -> Verdict:
        schema, stack = self.design_.schema, self.stack_
        features = np.array(schema.covariate_features, int)
        if len(hidden_by := stack.encoding.span.confounders(direction[features])):
            return Verdict.collinear(schema, position, features[hidden_by])
        if any(p.of_area and p.position == position for p in stack.encoding.predictors):
            return Verdict(
                note="never varies within an area: only differences between areas inform it"
            )
        return Verdict()

    def _combine(
        self, values: Array, variants: Sequence[Array], signs: Array, groups: Groups | None
    ) -> Estimates:
        each = np.broadcast_to(signs, (len(values), len(variants)))
        return contrast(self.stack_, variants, each, groups)

    def _slope(self, position: int, values: Array, groups: Groups | None) -> Estimates:
        return slope(self.stack_, self.design_.rows.values[:, position], position, values, groups)
