"""The panel regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state

from .._arrays.linalg import covariance_root
from .._data import Design, Rows, check_choice
from .._effects import ScoreMixin
from .._likelihoods import Gaussian
from .._reporting import Summary
from .._resources import require_memory
from .._threads import one_thread
from .._typing import Array, Key, TableLike
from ._estimator import PanelGP
from ._fitting import LatentScale
from ._prior import intercept_roles, outcome_variance
from ._report import summarise

# The mean's prior standard deviation per orthonormal direction, over the outcome's. It shrinks a
# slope by at most 1e-4 / n of itself, which leaves least squares as good as untouched.
_MEAN_WIDTH = 100.0
# With more periods, the summary's fixed effects leave out the intercepts, which would be slow. The
# covariates' means alone give the same slopes.
_MOST_INTERCEPT_PERIODS = 100
_LINEAR_MODELS = {
    "pooled": {"kernel": "noise", "mean": "linear"},
    "random": {"kernel": "intercepts", "mean": "linear"},
    "fixed": {"kernel": "intercepts", "mean": "correlated"},
}


class PanelGPRegressor(ScoreMixin, RegressorMixin, PanelGP):
    """Gaussian-process regression for panel data, with marginal effects.

    Without `unit` and `time` it is a cross-sectional model, and with `time` alone a single
    series. Every other column of ``X`` is a covariate.

    Parameters
    ----------
    unit, time : str or int, optional
        The columns (or index levels) that identify units and periods; positions for an array.
        Dates are counted in years.
    coords : pair of str or int, optional
        The columns of latitude and longitude, in degrees. They add a smooth term over space and
        time, whose length scale in space is in kilometres.
    cluster : str or int, or a pair of them, optional
        The columns within whose levels errors may be correlated, such as a region, or
        ``(unit, time)``. They are not covariates, and new data need not have them.
    kernel : Kernel, "noise" or "intercepts", optional
        The whole covariance, in the data's own units. A ``WhiteKernel`` in it is the noise;
        otherwise noise is added and learned. By default, `panel_kernel`. The two names are
        the kernels of the models that `linear` gives.
    mean : {"correlated", "linear", "constant", "zero"}, default="correlated"
        The mean, whose coefficients are integrated out under a wide prior. "correlated" is
        linear in the covariates and in their unit and period means, which removes confounding
        by unit and period as fixed effects do. With `time`, it and "linear" also hold the
        covariates' lags.
    hyperpriors : bool, default=True
        Whether hyperparameters have weak priors. If False they maximise the evidence.
    normalize_y : bool, default=True
        Whether the outcome's mean is subtracted before fitting. Its scale is never changed.
    optimizer : {"auto", "fmin_l_bfgs_b"} or None, default="auto"
        "auto" takes Newton steps. None keeps the kernel's hyperparameters as they are.
    solver : {"auto", "dense", "structured"}, default="auto"
        "dense" is exact, and cubic in the rows. "structured" treats the covariance as unit
        blocks plus low rank. "auto" takes the faster.
    integrate : bool, default=False
        Whether predictions and effects average over the hyperparameters' posterior, rather than
        use its mode. It takes about 30 times as long.
    variance : {"robust", "cluster", "posterior"}, default="robust"
        The variance of average effects. "robust" is the larger of the posterior variance and a
        sandwich with small-sample corrections. That is clustered by `cluster`; or else by unit
        and, from 12 periods, by period too. For first differences and response curves, it also
        allows for a sharp bend that the kernel rounds off. "cluster" is the plain sandwich by
        `cluster` or by unit, as fixest computes it.
    missing : {"raise", "drop"}, default="raise"
        Whether incomplete rows are an error or are left out.
    random_state : int, RandomState or None, default=None
        The default seed of `sample_y`. Fitting draws no random numbers.
    verbose : bool, default=False
        Whether to show the search's progress.

    Attributes
    ----------
    kernel_ : Kernel
        The fitted covariance, noise included, in the data's units. It reads a skewed covariate
        through the warp that `summary` names.
    log_marginal_likelihood_value_ : float
        The log evidence at `kernel_`, without sampling weights.
    bic_ : float
        ``-2 * log evidence + log(n) * number of hyperparameters``.
    solver_ : {"dense", "structured"}
        The solver behind the posterior.
    n_iter_ : int
        How often the search evaluated the evidence.

    See Also
    --------
    PanelGPCountRegressor, PanelGPClassifier, PanelGPOrdinalClassifier : For other outcomes.
    GPDifferenceInDifferences : For a policy that some units adopt.

    References
    ----------
    Prati, Chen, Montgomery and Garnett (2023), A Gaussian Process Framework for Structured,
    Flexible, and Interpretable Machine-Learning Models.

    Examples
    --------
    >>> from skgp_social.datasets import make_panel
    >>> X, y = make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor(unit="unit", time="time").fit(X, y)
    >>> effect = model.marginal_effects(variables="x0").iloc[0]
    >>> bool(effect.conf_low < 0.5 < effect.conf_high)
    True
    """

    _outcome = "number"

    def __init__(
        self,
        unit: Key | None = None,
        time: Key | None = None,
        *,
        coords: Sequence[Key] | None = None,
        cluster: Key | Sequence[Key] | None = None,
        kernel: Kernel | str | None = None,
        mean: str = "correlated",
        hyperpriors: bool = True,
        normalize_y: bool = True,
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
        self.normalize_y = normalize_y

    @classmethod
    def linear(
        cls, effects: str, unit: Key | None = None, time: Key | None = None, **params: Any
    ) -> Self:
        """Return a classical linear model as a special case.

        Parameters
        ----------
        effects : {"pooled", "fixed", "random"}
            Least squares, two-way fixed effects, or two-way random effects by REML.
        unit, time, **params
            As in the constructor. ``variance="posterior"`` gives the textbook standard errors.

        Returns
        -------
        PanelGPRegressor
            Not yet fitted.
        """
        check_choice("effects", effects, _LINEAR_MODELS)
        return cls(unit, time, hyperpriors=False).set_params(**_LINEAR_MODELS[effects] | params)

    def predict(
        self,
        X: TableLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = False,
    ) -> Array | tuple[Array, Array]:
        """Predict f at any rows, of new units and future periods too.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        return_std, return_cov : bool, default=False
            Whether to return the posterior standard deviations, or the covariance, as well.
        include_noise : bool, default=False
            Whether those describe a new observation rather than f. scikit-learn's
            ``GaussianProcessRegressor`` includes the noise of a ``WhiteKernel``.

        Returns
        -------
        mean : ndarray of shape (n_rows,)
            NaN for rows that are left out as empty or incomplete.
        std : ndarray of shape (n_rows,)
            If `return_std`.
        cov : ndarray of shape (n_rows, n_rows)
            If `return_cov`.
        """
        if return_std and return_cov:
            raise ValueError("At most one of return_std and return_cov can be requested.")
        rows, model = self._new_rows(X), self._model
        if return_cov:
            mean, covariance = self._joint(rows, include_noise)
            return rows.align(mean), rows.align(rows.align(covariance), axis=1)
        if not return_std:
            with one_thread():
                mean = model.posterior.means(model.space.values(rows.values))
            return rows.align(model.offset + mean)
        mean, variance, _ = model.latent(rows.values).marginal()
        if include_noise:
            variance += model.posterior.noise_variances(model.space.inputs(rows.values))
        return rows.align(mean), rows.align(np.sqrt(variance))

    def sample_y(
        self,
        X: TableLike,
        n_samples: int = 1,
        random_state: Any = None,
        *,
        include_noise: bool = False,
    ) -> Array:
        """Draw f jointly at the rows of `X`.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        n_samples : int, default=1
        random_state : int or RandomState, optional
            By default, the estimator's.
        include_noise : bool, default=False
            Whether to draw new observations rather than f.

        Returns
        -------
        ndarray of shape (n_rows, n_samples)
        """
        rows = self._new_rows(X)
        mean, covariance = self._joint(rows, include_noise)
        rng = check_random_state(
            self._model.settings.random_state if random_state is None else random_state
        )
        root = covariance_root(covariance)
        return rows.align(mean[:, None] + root @ rng.standard_normal((len(mean), n_samples)))

    def outcome_weights(self, X: TableLike) -> pd.DataFrame:
        """Write each prediction as a weighted sum of the training outcomes.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        pandas.DataFrame
            One row per row of `X`, and one column per training row that was used, under their
            indexes. Times those rows' outcomes, it is ``predict(X)``.
        """
        rows, model = self._new_rows(X), self._model
        training = model.design.rows
        n = len(training.values)
        require_memory(
            4 * n * len(rows.values), "A weight for each pair of rows", "Pass fewer rows"
        )
        weights = model.posterior.outcome_weights(model.space.values(rows.values))
        if model.offset:
            weights += (1 - weights.sum(axis=1, keepdims=True)) / n
        return pd.DataFrame(rows.align(weights), rows.index, training.index[training.kept])

    def held_out_residuals(self, leave_out: str = "row") -> pd.DataFrame:
        """Compare each outcome with its prediction from the other rows, or the other units.

        Hyperparameters and covariate means stay as they were fitted, so nothing is refitted.

        Parameters
        ----------
        leave_out : {"row", "unit"}, default="row"

        Returns
        -------
        pandas.DataFrame
            ``residual`` and its ``std_error``, under the training index.
        """
        fitted = self._fitted()
        check_choice("leave_out", leave_out, ("row", "unit"))
        posterior, rows = fitted.posterior.mode, fitted.design.rows
        model, by_unit = posterior.solver.model, leave_out == "unit"
        if by_unit and (model.block_column is None or len(fitted.space.cuts)):
            raise ValueError('leave_out="unit" needs several units, not cut into stretches.')
        with one_thread():
            residuals, variances = posterior.held_out_residuals(by_unit)
        table = np.column_stack([residuals, np.sqrt(variances)])[np.argsort(model.order)]
        return pd.DataFrame(rows.align(table), rows.index, ["residual", "std_error"])

    def summary(self) -> Summary:
        """Report the data, the fit, and the average effects beside those of fixed effects.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        effects, model = self.marginal_effects(), self._model
        if intercept_roles(model.design) and not model.settings.linear:
            fixed = self._fixed_effects().marginal_effects().set_index(["term", "contrast"])
            fixed = fixed.reindex(pd.MultiIndex.from_frame(effects[["term", "contrast"]]))
            after = effects.columns.get_loc("conf_high") + 1
            effects.insert(after, "fixed_effects", fixed["estimate"].to_numpy())
            effects.insert(after + 1, "fixed_effects_error", fixed["std_error"].to_numpy())
        return summarise(model, "Panel Gaussian-process regression", self.bic_, effects)

    def _fixed_effects(self) -> "PanelGPRegressor":
        """Fit two-way fixed effects to the same design."""
        periods = self._model.design.codes("time")
        few = periods is None or periods.max() < _MOST_INTERCEPT_PERIODS
        fixed = self.linear("fixed", kernel="intercepts" if few else "noise")
        return fixed.set_params(variance=self._model.settings.variance)._fit(self._model.design)

    def _likelihood(self, design: Design) -> Gaussian:
        return Gaussian()

    def _latent_scale(self, design: Design) -> LatentScale:
        offset = float(design.y.mean()) if self.normalize_y else 0.0
        variance = outcome_variance(design.y - (design.y.mean() if self.mean != "zero" else offset))
        mean_width = _MEAN_WIDTH * outcome_variance(design.y - offset) ** 0.5
        return LatentScale(offset, variance, mean_width)

    def _joint(self, rows: Rows, include_noise: bool) -> tuple[Array, Array]:
        model = self._model
        latent = model.latent(rows.values)
        covariance = latent.covariance()
        if include_noise:
            noise = model.posterior.noise_variances(model.space.inputs(rows.values))
            covariance[np.diag_indices_from(covariance)] += noise
        return latent.mean, covariance
