"""The panel classifiers, for two answers and for ordered ones."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._data import Design, listing
from .._effects import ScoreMixin
from .._likelihoods import Bernoulli, Ordinal
from .._reporting import Summary
from .._typing import Array, Indices, Labels, TableLike, VectorLike
from ._estimator import PanelGP
from ._fitting import LatentScale
from ._report import summarise

# On the scale of log odds: the logistic distribution's variance, and a prior on the mean that is
# weak but keeps a perfect predictor's slope finite.
_LOG_ODDS = LatentScale(offset=0.0, variance=np.pi**2 / 3, mean_width=5.0)


class _PanelLabels(ScoreMixin, ClassifierMixin, PanelGP):
    """What the classifiers share."""

    @property
    def classes_(self) -> Labels:
        """The labels, in sorted order."""
        return self._model.design.answers[self._sorted]

    def predict_proba(self, X: TableLike) -> Array:
        """Predict the classes' probabilities, averaged over the posterior.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        rows = self._new_rows(X)
        mean, variance, _ = self._model.latent(rows.values).marginal()
        chance = self._model.likelihood.average_mean(mean, variance)[0]
        chances = chance if chance.ndim > 1 else np.array([1 - chance, chance])
        return rows.align(chances[self._sorted].T)

    def predict(self, X: TableLike) -> Labels:
        """Predict the likeliest class.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
            None for rows that are left out as empty or incomplete.
        """
        chances = self.predict_proba(X)
        labels, left_out = self.classes_[chances.argmax(axis=1)], np.isnan(chances[:, 0])
        return np.where(left_out, np.array(None), labels) if left_out.any() else labels

    def summary(self) -> Summary:
        """Report the data, the fit and the average effects.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        effects = self.marginal_effects()
        answers = listing(self._model.outcomes or [1], most=12)
        title = f"Panel Gaussian process for the chance of {answers}"
        return summarise(self._model, title, self.bic_, effects)

    def _latent_scale(self, design: Design) -> LatentScale:
        return _LOG_ODDS

    @property
    def _sorted(self) -> Indices:
        """The answers' places in sorted order, which scikit-learn's scorers assume."""
        answers = self._model.design.answers
        return np.argsort(answers.astype(str) if answers.dtype == object else answers)


class PanelGPClassifier(_PanelLabels):
    """Gaussian-process classification of a binary outcome in panel data.

    The log odds have `PanelGPRegressor`'s prior, without the noise, and the posterior is
    Laplace's approximation, which the default kernel refines by variational steps.
    Effects are on the probability of the later answer: in
    the declared order of a ``pd.Categorical``, or else in sorted order.

    Parameters
    ----------
    unit, time, coords, cluster, kernel, mean, hyperpriors, optimizer, solver, integrate
        As in `PanelGPRegressor`.
    variance, missing, random_state, verbose
        As in `PanelGPRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    kernel_, log_marginal_likelihood_value_, bic_, solver_, n_iter_
        As in `PanelGPRegressor`.

    See Also
    --------
    PanelGPOrdinalClassifier : For three or more ordered answers.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, chapter 3.

    Examples
    --------
    >>> from skgp_social.datasets import make_panel
    >>> X, y = make_panel("serial", random_state=0)
    >>> model = PanelGPClassifier(unit="unit", time="time").fit(X, y > 0)
    >>> model.predict_proba(X).shape
    (320, 2)
    """

    _outcome = "binary"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _likelihood(self, design: Design) -> Bernoulli:
        return Bernoulli()


class PanelGPOrdinalClassifier(_PanelLabels):
    """Gaussian-process regression for ordered answers in panel data, such as five-point scales.

    It is a cumulative logit with learned cutpoints, whose latent function has `PanelGPRegressor`'s
    prior. Effects are on each answer's probability, which the column ``outcome`` names, and sum to
    zero. The answers are whole numbers, or a ``pd.Categorical`` that declares their order.

    Parameters
    ----------
    unit, time : str or int, optional
        The columns (or index levels) that identify units and periods.
    coords, cluster, kernel, mean, hyperpriors, optimizer, solver, integrate
        As in `PanelGPRegressor`.
    variance, missing, random_state, verbose
        As in `PanelGPRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    cutpoints_ : ndarray of shape (n_classes - 1,)
        Where the latent function, which `components` gives, passes from one answer to the next.
    kernel_, log_marginal_likelihood_value_, bic_, solver_, n_iter_
        As in `PanelGPRegressor`.

    See Also
    --------
    PanelGPClassifier : For two answers.

    References
    ----------
    Chu and Ghahramani (2005), Gaussian Processes for Ordinal Regression.

    Examples
    --------
    >>> from skgp_social.datasets import make_ordinal_panel
    >>> X, y = make_ordinal_panel("serial", random_state=0)
    >>> model = PanelGPOrdinalClassifier(unit="unit", time="time").fit(X, y)
    >>> model.marginal_effects(variables="x0", horizon=0)["outcome"].tolist()
    [1, 2, 3, 4]
    """

    _outcome = "ordered"

    @property
    def cutpoints_(self) -> Array:
        """Where the latent function passes from one answer to the next."""
        likelihood = self._model.likelihood
        assert isinstance(likelihood, Ordinal)
        return likelihood.cutpoints.copy()

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Learn the cutpoints and the hyperparameters, and condition on the data.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        y : vector of shape (n_rows,)
            A column of text must declare its order. A bare array of text, which cannot, is taken
            in sorted order with a warning, as scikit-learn requires.
        sample_weight : vector of shape (n_rows,), optional
            Sampling weights.

        Returns
        -------
        self
        """
        is_text = isinstance(y, np.ndarray) and y.ndim == 1 and all(isinstance(v, str) for v in y)
        if is_text and len((y := pd.Categorical(y)).categories) > 2:
            order = listing(y.categories)
            warnings.warn(
                f"The answers are taken in the order {order}. Pass a pd.Categorical.", stacklevel=2
            )
        return super().fit(X, y, sample_weight)

    def _likelihood(self, design: Design) -> Ordinal:
        return Ordinal.of(design.y)
