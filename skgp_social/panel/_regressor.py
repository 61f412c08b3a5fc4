"""The panel regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state

from .._design import Design, Rows, build_design, check_choice, record_features
from .._effects import Change, EffectsMixin, Estimates, Summary, Verdict
from .._gp.choice import SOLVERS, Factoriser
from .._gp.functional import Functional, Groups
from .._gp.model import arrange
from .._gp.posterior import Posterior
from .._gp.structured import StructuredSolver
from .._gp.tuning import OPTIMIZERS, Tuner
from .._resources import one_thread
from .._typing import Array, Indices, Key, TableLike, VectorLike
from ..kernels._expression import Expression, Variable, compile_kernel
from ..kernels._nodes import White
from ._mean import MEANS, fit_mean
from ._prior import default_kernel, default_noise, intercept_roles, outcome_variance, panel_roles
from ._report import judge, summarise

# The low-rank error of the final posterior. Its square root bounds the error of an estimate, as
# a share of its standard error.
_POSTERIOR_TOLERANCE = 1e-4
# A user's own kernel is held to scikit-learn's digits, on as many rows as that could check.
_EXACT_TOLERANCE, _MOST_EXACT_ROWS = 1e-9, 5000


class PanelGPRegressor(EffectsMixin, RegressorMixin, BaseEstimator):
    """Gaussian-process regression for panel data, with marginal effects.

    Without `unit` and `time` it is a cross-sectional model, and with `time` alone a single
    series. Every other column of ``X`` is a covariate.

    Parameters
    ----------
    unit, time : str or int, optional
        The columns (or index levels) that identify units and periods; positions for an array.
        Dates are counted in years.
    kernel : Kernel, optional
        The whole covariance, in the data's own units. A ``WhiteKernel`` in it is the noise;
        otherwise noise is added and learned. By default, `panel_kernel`.
    mean : {"correlated", "linear", "constant", "zero"}, default="correlated"
        The mean, whose coefficients are integrated out under a wide prior. "correlated" is
        linear in the covariates and in their unit and period means, which removes confounding
        by unit and period as fixed effects do.
    hyperpriors : bool, default=True
        Whether hyperparameters have weak priors. If False they maximise the evidence.
    normalize_y : bool, default=True
        Whether the outcome's mean is subtracted before fitting. Its scale is never changed.
    optimizer : {"auto", "fmin_l_bfgs_b"} or None, default="auto"
        "auto" takes Newton steps. None keeps the kernel's hyperparameters as they are.
    solver : {"auto", "dense", "structured"}, default="auto"
        "dense" is exact, and cubic in the rows. "structured" treats the covariance as unit
        blocks plus low rank. "auto" takes the faster.
    variance : {"robust", "posterior"}, default="robust"
        The variance of average effects. "robust" is the larger of the posterior variance and a
        sandwich that is clustered by unit, with small-sample degrees of freedom.
    missing : {"raise", "drop"}, default="raise"
        Whether incomplete rows are an error or are left out.
    random_state : int, RandomState or None, default=None
        The default seed of `sample_y`. Fitting draws no random numbers.
    verbose : bool, default=False
        Whether to show the search's progress.

    Attributes
    ----------
    kernel_ : Kernel
        The fitted covariance, noise included, in the data's units.
    log_marginal_likelihood_value_ : float
        The log evidence at `kernel_`, without sampling weights.
    bic_ : float
        ``-2 * log evidence + log(n) * number of hyperparameters``.
    solver_ : {"dense", "structured"}
        The solver behind the posterior.
    n_iter_ : int
        How often the search evaluated the evidence.

    Examples
    --------
    >>> from skgp_social.datasets import make_panel
    >>> X, y = make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor(unit="unit", time="time").fit(X, y)
    >>> effect = model.marginal_effects(variables="x0").iloc[0]
    >>> bool(effect.conf_low < 0.5 < effect.conf_high)
    True
    """

    def __init__(
        self,
        unit: Key | None = None,
        time: Key | None = None,
        *,
        kernel: Kernel | None = None,
        mean: str = "correlated",
        hyperpriors: bool = True,
        normalize_y: bool = True,
        optimizer: str | None = "auto",
        solver: str = "auto",
        variance: str = "robust",
        missing: str = "raise",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.unit = unit
        self.time = time
        self.kernel = kernel
        self.mean = mean
        self.hyperpriors = hyperpriors
        self.normalize_y = normalize_y
        self.optimizer = optimizer
        self.solver = solver
        self.variance = variance
        self.missing = missing
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Learn the hyperparameters, and condition on the data.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        y : vector of shape (n_rows,)
        sample_weight : vector of shape (n_rows,), optional
            Sampling weights. Only their ratios matter, and intervals allow for their spread.

        Returns
        -------
        self
        """
        check_choice("mean", self.mean, MEANS)
        check_choice("optimizer", self.optimizer, [*OPTIMIZERS, None])
        check_choice("solver", self.solver, SOLVERS)
        check_choice("variance", self.variance, ("robust", "posterior"))
        design = build_design(X, y, sample_weight, panel_roles(self.unit, self.time), self.missing)
        with one_thread():
            self._fit(design)
        record_features(self, design)
        return self

    def _fit(self, design: Design) -> None:
        schema, features = design.schema, design.schema.expand(design.rows.values)
        offset = float(design.y.mean()) if self.normalize_y else 0.0
        variance = outcome_variance(design.y - (design.y.mean() if self.mean != "zero" else offset))
        places = {role: schema.feature_columns(i)[0] for role, i in schema.roles.items()}
        mean = fit_mean(
            self.mean,
            features,
            np.array(schema.covariate_features, int),
            [places[role] for role in intercept_roles(design)],
            design.weights,
            outcome_variance(design.y - offset) ** 0.5,
        )
        kernel, expression = self._compile(design, features, variance)
        model = arrange(
            features, mean.basis(features), expression, places.get("unit"), places.get("time")
        )
        factorise, y = Factoriser(model, self.solver), design.y[model.order] - offset
        exact = self.kernel is not None and len(y) <= _MOST_EXACT_ROWS
        tolerance = _EXACT_TOLERANCE if exact else _POSTERIOR_TOLERANCE
        try:
            params, n_iter = self._search(factorise, y, variance)
            solver = factorise(params, tolerance)
            log_evidence = solver.condition(y).log_evidence
            if design.weights is not None:
                # They sum to Kish's effective sample size, so that their spread costs precision.
                weights = design.weights[model.order] / np.mean(design.weights**2)
                solver = factorise(params, tolerance, weights=weights)
        except np.linalg.LinAlgError as error:
            raise ValueError(
                f"The covariance {kernel} is not positive definite on this data. Give it a larger "
                "WhiteKernel, or hyperparameters nearer to the scale of the data."
            ) from error
        if n_iter:
            kernel.theta = np.log(params[expression.free])

        self.design_, self.kernel_, self.n_iter_ = design, kernel, n_iter
        self.mean_, self.offset_ = mean, offset
        self.posterior_ = Posterior(solver, solver.condition(y))
        self.solver_ = "structured" if isinstance(solver, StructuredSolver) else "dense"
        self.log_marginal_likelihood_value_ = log_evidence
        self.bic_ = float(
            -2 * log_evidence + np.log(len(y)) * len(expression.bounds) * bool(n_iter)
        )

    def _compile(
        self, design: Design, features: Array, variance: float
    ) -> tuple[Kernel, Expression]:
        if not isinstance(self.kernel, Kernel | None):
            raise TypeError(f"kernel must be a scikit-learn Kernel, not {self.kernel!r}.")
        schema = design.schema
        variables = [Variable(n, schema.feature_columns(i)) for i, n in enumerate(schema.names)]
        kernel = default_kernel(design, variance) if self.kernel is None else clone(self.kernel)
        expression = compile_kernel(kernel, features, variables)
        if not any(term.has(White) for term in expression.root.terms):
            kernel += default_noise(variance)
            expression = compile_kernel(kernel, features, variables)
        return kernel, expression

    def _search(self, factorise: Factoriser, y: Array, variance: float) -> tuple[Array, int]:
        """Return the hyperparameters at the posterior mode, and the number of evaluations."""
        expression = factorise.model.expression
        if self.optimizer is None or not expression.free.any():
            return expression.params, 0
        tuner = Tuner(self.optimizer, self.hyperpriors, self.kernel is not None, self.verbose)
        return expression.params_at(tuner.run(factorise, y, variance).theta), tuner.n_evaluations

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
            Whether those describe a new observation rather than f.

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
        rows = self._new_rows(X)
        if return_cov:
            mean, covariance = self._joint(rows, include_noise)
            return rows.align(mean), rows.align(rows.align(covariance), axis=1)
        functional = self._values(rows)
        with one_thread():
            if not return_std:
                return rows.align(self.offset_ + self.posterior_.means(functional))
            mean, variance = self.posterior_.pointwise(functional)
        variance += self._doubt(functional)[0]
        if include_noise:
            variance += self.posterior_.noise_variances(functional.points[0])
        return rows.align(self.offset_ + mean), rows.align(np.sqrt(variance))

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
        rng = check_random_state(self.random_state if random_state is None else random_state)
        values, vectors = np.linalg.eigh(covariance)
        root = vectors * np.sqrt(np.maximum(values, 0.0))
        return rows.align(mean[:, None] + root @ rng.standard_normal((len(mean), n_samples)))

    def summary(self) -> Summary:
        """Report the data, the fit and the average effects.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        return summarise(self, self.marginal_effects())

    def _values(self, rows: Rows) -> Functional:
        features = self.design_.schema.expand(rows.values)
        return Functional((features,), self.mean_.basis(features))

    def _doubt(self, functional: Functional) -> tuple[Array, Indices]:
        beta = self.posterior_.fit.beta
        return self.mean_.doubt(functional.points[0], beta[len(beta) - functional.basis.shape[1] :])

    def _joint(self, rows: Rows, include_noise: bool) -> tuple[Array, Array]:
        functional = self._values(rows)
        mean, covariance = self.posterior_.joint(functional)
        doubt, codes = self._doubt(functional)
        if doubt.any():
            covariance += np.outer(doubt**0.5, doubt**0.5) * np.equal.outer(codes, codes)
        if include_noise:
            noise = self.posterior_.noise_variances(functional.points[0])
            covariance[np.diag_indices_from(covariance)] += noise
        return self.offset_ + mean, covariance

    def _movable(self) -> list[int]:
        schema = self.design_.schema
        is_series = list(schema.roles) == ["time"] and not intercept_roles(self.design_)
        return [*schema.covariates, schema.roles["time"]] if is_series else schema.covariates

    def _judge(self, change: Change) -> Verdict:
        return judge(self.design_, self.mean_, change)

    def _estimate(self, change: Change, values: Array, groups: Groups | None) -> Estimates:
        schema = self.design_.schema
        points = (values,) if change.low is None else change.ends(values)
        shift = self.mean_.shift(change.direction(schema))
        functional = Functional(
            tuple(map(schema.expand, points)),
            np.broadcast_to(shift, (len(values), len(shift))),
            schema.feature_columns(change.position),
        )
        if groups is None:
            return Estimates(*self.posterior_.pointwise(functional))
        mean, variance, influence = self.posterior_.averages(functional, groups)
        if self.variance == "posterior":
            return Estimates(mean, variance)
        return Estimates.robust(mean, variance, influence, least=variance)
