"""The panel classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._arrays.groups import Groups
from .._design import Design, ScoreMixin, build_design, listing
from .._effects import Change, Estimates, Summary
from .._gp.kinks import Kinks
from .._gp.laplace import LaplaceLogPosterior
from .._typing import Array, Labels, TableLike, VectorLike
from ._reading import ReadablePanelGP

# On the scale of log odds: the logistic distribution's variance, and a prior on the mean that is
# weak but keeps a perfect predictor's slope finite.
_VARIANCE, _MEAN_WIDTH = np.pi**2 / 3, 5.0
# A slope is a difference over this many standard deviations to either side.
_SLOPE_STEP = 0.01
# A least-squares fit of ``shares @ ndtr(scales * f)`` to the logistic function.
_PROBIT_SCALES = np.array([0.905421, 0.576368, 0.363618])
_PROBIT_SHARES = np.array([0.255789, 0.583136, 0.161075])


class PanelGPClassifier(ScoreMixin, ClassifierMixin, ReadablePanelGP):
    """Gaussian-process classification of a binary outcome in panel data.

    The log odds have `PanelGPRegressor`'s prior, without the noise, and the posterior is
    Laplace's approximation. Effects are on the probability of ``classes_[1]``.

    Parameters
    ----------
    unit, time, coords, kernel, mean, hyperpriors, optimizer, solver, integrate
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

    _objective, _is_noisy = LaplaceLogPosterior, False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def classes_(self) -> Labels:
        """The two labels, in sorted order."""
        return self.design_.outcome.decode(np.arange(2.0))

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
        chance = _average_chance(*self._latent(rows.values))[0]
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
        title = f"Panel Gaussian process for the chance of {listing(self.classes_[1:])}"
        return self._report(title, self.marginal_effects())

    def _read(self, X: TableLike, y: VectorLike, weights: VectorLike | None, roles: Any) -> Design:
        return build_design(X, y, weights, roles, self.missing, outcome="binary")

    def _scales(self, design: Design) -> tuple[float, float, float]:
        return 0.0, _VARIANCE, _MEAN_WIDTH

    def _sum(
        self,
        values: Array,
        variants: Sequence[Array],
        signs: Array,
        groups: Groups | None,
        kinks: Sequence[Kinks | None] = (),
    ) -> Estimates:
        """Sum the probabilities, with the variance of the linearised sum (the delta method)."""
        once = np.ones((len(values), 1))
        latent = (
            self.posterior_.pointwise(self.space_.combination(values, [v], once)) for v in variants
        )
        doubt = self._doubt(values)[0]
        chances, slopes = np.stack([_average_chance(m, v + doubt) for m, v in latent], axis=-1)
        linearised = self.space_.combination(values, variants, signs * slopes)
        found = self._summarise(linearised, groups, kinks)
        mean = (chances * signs).sum(axis=1)
        return found._replace(mean=mean if groups is None else groups.matrix @ mean)

    def _slope(self, position: int, values: Array, groups: Groups | None) -> Estimates:
        step = _SLOPE_STEP * self.design_.rows.values[:, position].std()
        at = values[:, position]
        ends = Change(position, at - step, at + step).ends(values)
        return self._sum(values, ends, np.array([0.5, -0.5]) / step, groups)


def _average_chance(mean: Array, variance: Array) -> tuple[Array, Array]:
    """Return the mean of ``expit(f)`` for a normal f, and its derivative in f's mean.

    A mixture of three normal distribution functions is within 1e-4 of the logistic one, and the
    mean of each has a closed form.
    """
    scales = _PROBIT_SCALES / np.sqrt(1 + variance[:, None] * _PROBIT_SCALES**2)
    z = mean[:, None] * scales
    density = np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)
    return ndtr(z) @ _PROBIT_SHARES, (density * scales) @ _PROBIT_SHARES
