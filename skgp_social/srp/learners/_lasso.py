"""The LASSO over main effects and interactions."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from ..._arrays.linalg import pivoted_root, whiten
from ..._resources import chunks
from ..._storage import stored
from ..._typing import Array, Mask
from .._encoding import Encoding
from .._survey import Survey, Trained
from .._terms import Terms
from ._base import SurveyLearner

# Smaller areas have too few respondents ever to be selected.
_MOST_AREAS = 100
# As shares of the penalty that selects nothing; and the grid of Ornstein's supplement, Table 3.
_FAST_PATH = np.geomspace(0.9, 0.003, 20)
_PAPER_PATH = np.geomspace(0.047, 0.0005, 25)
# The fast search stops once the loss has failed to improve this many times in a row.
_PATIENCE = 2
# Limits on the work at one penalty: steps of majorisation, and sweeps of coordinate descent.
_MOST_STEPS, _MOST_SWEEPS = 10, 200
# A column with a smaller standard deviation is constant.
_ROUNDING = 1e-9


class LassoLearner(SurveyLearner):
    """L1-penalised linear or logistic regression on main effects, areas and interactions.

    Columns are standardised, as in glmnet.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids.
    cv : int or splitter, default=5
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grid in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
    random_state : int, RandomState or None, default=None

    See Also
    --------
    StackedRegressionPoststratifier : Combines learners. Its `area`, `cv` and `missing` then apply.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010), Regularization Paths for Generalized Linear Models via
    Coordinate Descent.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> LassoLearner("area", random_state=0).fit(X, y).predict(X).shape
    (500,)
    """

    def _train(self, survey: Survey) -> Trained:
        terms = Terms.of(survey.encoding, survey.values, deep=True)
        X = _matrix(survey.encoding, terms, survey.values)
        shares = survey.weights / survey.weights.sum()
        centre = shares @ X
        X -= centre
        scale = np.sqrt(shares @ X**2)
        scale[scale < _ROUNDING] = np.inf
        X /= scale
        held_out = survey.held_out
        grams = [_gram(X[rows], survey.weights[rows]) for rows in held_out]
        total = np.sum(grams, axis=0)
        paths = [
            _Path(survey, X, ~rows, total - g) for rows, g in zip(held_out, grams, strict=True)
        ]

        penalties = _PAPER_PATH
        if self.tuning == "fast":
            penalties = _FAST_PATH * (np.abs((shares * survey.y) @ X).max() or 1.0)
        tried: list[Array] = []
        for penalty in penalties:
            linear = np.array([path.advance(penalty) for path in paths])
            held_out_linear = linear[survey.folds, np.arange(len(X))]
            tried.append(survey.encoding.likelihood.mean(held_out_linear))
            best = int(survey.loss(np.array(tried)).argmin())
            if self.tuning == "fast" and len(tried) > best + _PATIENCE:
                break
        final = _Path(survey, X, np.ones(len(X), bool), total)
        for penalty in penalties[: best + 1]:
            final.advance(penalty)
        slopes = final.slopes / scale
        model = LassoModel(survey.encoding, terms, slopes, float(final.intercept - centre @ slopes))
        return Trained(model, tried[best], {"penalty": float(penalties[best])})


@stored("lasso")
@dataclass(frozen=True)
class LassoModel:
    """A fitted LASSO."""

    encoding: Encoding
    terms: Terms
    slopes: Array
    intercept: float

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        parts = (values[rows] for rows in chunks(len(values), len(self.slopes)))
        linear = [_matrix(self.encoding, self.terms, part) @ self.slopes for part in parts]
        return self.encoding.likelihood.mean(self.intercept + np.concatenate(linear))


class _Path:
    """Solutions on some rows for falling penalties, each starting from the last.

    A logit is fitted by majorisation with the fixed curvature 1/4 (Böhning and Lindsay 1988),
    so that every step of every fold reuses one Gram matrix.
    """

    def __init__(self, survey: Survey, X: Array, rows: Mask, gram: Array) -> None:
        self.X, self.y, self.likelihood = X, survey.y, survey.encoding.likelihood
        self.shares = survey.weights * rows / survey.weights[rows].sum()
        self.centre = self.shares @ X
        self.gram = gram / survey.weights[rows].sum() - np.outer(self.centre, self.centre)
        # A small problem with the same Gram matrix. Its last row holds what no column explains.
        root, self.pivots = pivoted_root(self.gram)
        self.corner = root[self.pivots]
        self.root = np.asfortranarray(np.vstack([root.T, np.zeros(len(gram))]))
        mean = float(self.shares @ self.y)
        self.slopes: Array = np.zeros(X.shape[1])
        self.intercept = self.likelihood.link(mean)
        self.linear = np.full(len(X), self.intercept)
        self.curvature = self.likelihood.largest_curvature
        # The bound is looser, and the steps shorter, the rarer the outcome.
        self.n_steps = min(
            round(self.curvature / float(self.likelihood.mean_slope(mean))), _MOST_STEPS
        )

    def advance(self, penalty: float) -> Array:
        """Solve at `penalty`, and return the linear predictor of every row."""
        for _ in range(self.n_steps):
            z = self.linear + (self.y - self.likelihood.mean(self.linear)) / self.curvature
            level = self.shares @ z
            moment = (self.shares * (z - level)) @ self.X
            self.slopes = self._solve(
                moment, self.shares @ (z - level) ** 2, penalty / self.curvature
            )
            active = np.flatnonzero(self.slopes)
            self.intercept = level - self.centre @ self.slopes
            self.linear = self.intercept + self.X[:, active] @ self.slopes[active]
        return self.linear

    def _solve(self, moment: Array, variance: float, penalty: float) -> Array:
        explained = whiten(moment[None, self.pivots], self.corner)[0]
        target = np.append(explained, np.sqrt(max(variance - explained @ explained, 0.0)))
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            # The next penalty, or the next step, goes on from wherever this one stops.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return lasso_path(
                self.root,
                target,
                alphas=[penalty / len(target)],
                precompute=self.gram,
                Xy=moment,
                coef_init=self.slopes,
                check_input=False,
                max_iter=_MOST_SWEEPS,
            )[1][:, 0]


def _gram(X: Array, weights: Array) -> Array:
    scaled = X * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def _matrix(encoding: Encoding, terms: Terms, values: Array) -> Array:
    largest = np.arange(min(encoding.n_areas, _MOST_AREAS))
    return np.vstack([terms.matrix(values).T, largest[:, None] == encoding.areas(values)]).T
