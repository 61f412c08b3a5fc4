"""The panel regressor for counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags

from .._data import Design, Role, check_choice, listing
from .._effects import ScoreMixin
from .._likelihoods import Gaussian, NegativeBinomial
from .._reporting import Summary
from .._typing import Array, Key, TableLike
from ._estimator import PanelGP
from ._fitting import LatentScale
from ._model import PanelModel
from ._prior import log_exposure
from ._report import summarise

# On the log scale: the least variance that the priors expect, since rare counts hide most of it,
# and a prior on the mean that is weak but keeps the slope of a group without events finite.
_LEAST_VARIANCE, _MEAN_WIDTH = 1.0, 5.0


class PanelGPCountRegressor(ScoreMixin, RegressorMixin, PanelGP):
    """Gaussian-process regression for counts in panel data, such as deaths or patents.

    The log of the expected count has `PanelGPRegressor`'s prior. Counts are negative binomial
    around it, with a learned overdispersion.

    Parameters
    ----------
    unit, time : str or int, optional
        The columns (or index levels) that identify units and periods.
    exposure : str or int, optional
        The column to which counts are proportional, such as a population. It is not a covariate.
    coords, cluster, kernel, mean, hyperpriors, optimizer, solver, integrate
        As in `PanelGPRegressor`.
    variance, missing, random_state, verbose
        As in `PanelGPRegressor`.

    Attributes
    ----------
    dispersion_ : float
        The variance of a count is ``mean + dispersion_ * mean**2``.
    kernel_, log_marginal_likelihood_value_, bic_, solver_, n_iter_
        As in `PanelGPRegressor`.

    See Also
    --------
    PanelGPRegressor : For a continuous outcome.

    References
    ----------
    Cameron and Trivedi (2013), Regression Analysis of Count Data.

    Examples
    --------
    >>> from skgp_social.datasets import make_count_panel
    >>> X, y = make_count_panel("serial", random_state=0)
    >>> model = PanelGPCountRegressor(unit="unit", time="time").fit(X, y)
    >>> effect = model.marginal_effects(variables="x0", scale="log").iloc[0]
    >>> bool(effect.conf_low < 0.25 < effect.conf_high)
    True
    """

    _outcome = "number"

    def __init__(
        self,
        unit: Key | None = None,
        time: Key | None = None,
        *,
        exposure: Key | None = None,
        coords: Sequence[Key] | None = None,
        cluster: Key | Sequence[Key] | None = None,
        kernel: Kernel | str | None = None,
        mean: str = "correlated",
        hyperpriors: bool = True,
        optimizer: str | None = "auto",
        solver: str = "auto",
        integrate: bool = False,
        variance: str = "robust",
        missing: str = "raise",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            unit,
            time,
            coords=coords,
            cluster=cluster,
            kernel=kernel,
            mean=mean,
            hyperpriors=hyperpriors,
            optimizer=optimizer,
            solver=solver,
            integrate=integrate,
            variance=variance,
            missing=missing,
            random_state=random_state,
            verbose=verbose,
        )
        self.exposure = exposure

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    @property
    def dispersion_(self) -> float:
        """The variance of a count is ``mean + dispersion_ * mean**2``."""
        return float(np.exp(-self._model.likelihood.theta[0]))

    def predict(
        self, X: TableLike, return_std: bool = False, *, include_noise: bool = False
    ) -> Array | tuple[Array, Array]:
        """Predict the expected count at any rows, of new units and future periods too.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        return_std : bool, default=False
            Whether to return the posterior standard deviations as well.
        include_noise : bool, default=False
            Whether those describe a new count rather than its expectation.

        Returns
        -------
        mean : ndarray of shape (n_rows,)
        std : ndarray of shape (n_rows,)
            If `return_std`.
        """
        rows, model = self._new_rows(X), self._model
        latent, spread, _ = model.latent(rows.values).marginal()
        mean = model.likelihood.average_mean(
            latent + log_exposure(model.schema, rows.values), spread
        )[0]
        if not return_std:
            return rows.align(mean)
        variance = mean**2 * np.expm1(spread)
        if include_noise:
            variance += mean + self.dispersion_ * (mean**2 + variance)
        return rows.align(mean), rows.align(np.sqrt(variance))

    def marginal_effects(
        self, X: TableLike | None = None, *, scale: str = "count", **options: Any
    ) -> pd.DataFrame:
        """Estimate each covariate's effect on the expected count, or on its logarithm.

        Parameters
        ----------
        X : data frame or array, optional
            By default, the training rows.
        scale : {"count", "log"}, default="count"
            "log" gives log rate ratios, as a Poisson regression's coefficients are, and adds the
            columns ``rate_ratio``, ``ratio_low`` and ``ratio_high``.
        **options
            `variables`, `by`, `average`, `level`, `weights` and `horizon`, as in
            `PanelGPRegressor.marginal_effects`.

        Returns
        -------
        pandas.DataFrame
        """
        return _with_ratios(PanelGP.marginal_effects(self._on(scale), X, **options), scale)

    def first_difference(
        self,
        variable: Key,
        low: Any,
        high: Any,
        X: TableLike | None = None,
        *,
        scale: str = "count",
        **options: Any,
    ) -> pd.DataFrame:
        """Estimate the expected count with `variable` at `high`, minus that at `low`.

        Parameters
        ----------
        variable : str or int
        low, high : number or label
        X, scale, **options
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
        """
        table = PanelGP.first_difference(self._on(scale), variable, low, high, X, **options)
        return _with_ratios(table, scale)

    def summary(self) -> Summary:
        """Report the data, the fit, and the average effects on both scales.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        effects, ratios = self.marginal_effects(), self.marginal_effects(scale="log")
        found = summarise(self._model, "Panel Gaussian process for counts", self.bic_, effects)
        found.facts["Overdispersion"] = f"{self.dispersion_:.3g}"
        found.tables["Rate ratios"] = ratios.drop(columns=ratios.loc[:, "estimate":"conf_high"])
        return found

    def _on(self, scale: str) -> Self:
        """Return this estimator; for the log scale, one whose mean is the latent value."""
        check_choice("scale", scale, ("count", "log"))
        if scale == "count":
            return self
        return clone(self)._read_as_gaussian(self._fitted())

    def _read_as_gaussian(self, model: PanelModel) -> Self:
        return self._keep(replace(model, likelihood=Gaussian()))

    def _roles(self) -> dict[str, Role]:
        return super()._roles() | {"exposure": Role(self.exposure, "number")}

    def _likelihood(self, design: Design) -> NegativeBinomial:
        if (negative := design.y < 0).any():
            raise ValueError(
                f"Counts cannot be negative, but {design.outcome.name!r} has "
                f"{listing(np.unique(design.y[negative]))} in {negative.sum():,} rows. If those "
                "are codes for missing values, replace them with NaN."
            )
        return NegativeBinomial()

    def _latent_scale(self, design: Design) -> LatentScale:
        rates = NegativeBinomial().rough_latent(design.y) - log_exposure(
            design.schema, design.rows.values
        )
        variance = max(float(rates.var()), _LEAST_VARIANCE)
        return LatentScale(float(rates.mean()), variance, _MEAN_WIDTH * variance**0.5)


def _with_ratios(table: pd.DataFrame, scale: str) -> pd.DataFrame:
    names = {"rate_ratio": "estimate", "ratio_low": "conf_low", "ratio_high": "conf_high"}
    with np.errstate(over="ignore"):
        return (
            table.assign(**{n: np.exp(table[c]) for n, c in names.items()})
            if scale == "log"
            else table
        )
