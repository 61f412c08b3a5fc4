"""The panel classifier."""

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._data import Design, listing
from .._effects import ScoreMixin
from .._likelihoods import Bernoulli
from .._reporting import Summary
from .._typing import Array, Labels, TableLike
from ._estimator import PanelGP
from ._fitting import LatentScale
from ._report import summarise

# On the scale of log odds: the logistic distribution's variance, and a prior on the mean that is
# weak but keeps a perfect predictor's slope finite.
_LOG_ODDS = LatentScale(offset=0.0, variance=np.pi**2 / 3, mean_width=5.0)


class PanelGPClassifier(ScoreMixin, ClassifierMixin, PanelGP):
    """Gaussian-process classification of a binary outcome in panel data.

    The log odds have `PanelGPRegressor`'s prior, without the noise, and the posterior is
    Laplace's approximation, which the default kernel refines by variational steps.
    Effects are on the probability of ``classes_[1]``.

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

    Examples
    --------
    >>> from skgp_social.datasets import make_panel
    >>> X, y = make_panel("serial", random_state=0)
    >>> model = PanelGPClassifier(unit="unit", time="time").fit(X, y > 0)
    >>> model.predict_proba(X).shape
    (320, 2)
    """

    _likelihood, _outcome = Bernoulli(), "binary"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def classes_(self) -> Labels:
        """The two labels, in sorted order."""
        return self._model.design.outcome.decode(np.arange(2.0))

    def predict_proba(self, X: TableLike) -> Array:
        """Predict both classes' probabilities, averaged over the posterior.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """
        rows = self._new_rows(X)
        mean, variance, _ = self._model.latent(rows.values).marginal()
        chance = self._model.likelihood.average_mean(mean, variance)[0]
        return rows.align(np.column_stack([1 - chance, chance]))

    def predict(self, X: TableLike) -> Labels:
        """Predict the likelier class.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
            None for rows that are left out as empty or incomplete.
        """
        chance = self.predict_proba(X)[:, 1]
        labels = self.classes_[(chance > 0.5).astype(int)]
        left_out = np.isnan(chance)
        return np.where(left_out, np.array(None), labels) if left_out.any() else labels

    def summary(self) -> Summary:
        """Report the data, the fit and the average effects.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        effects = self.marginal_effects()
        title = f"Panel Gaussian process for the chance of {listing(self.classes_[1:])}"
        return summarise(self._model, title, self.bic_, effects)

    def _latent_scale(self, design: Design) -> LatentScale:
        return _LOG_ODDS
