"""What the panel regressor and classifier share: the fit, and the plumbing of effects."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.groups import Groups
from .._design import Design, build_design, check_choice, record_features
from .._effects import EffectsMixin, Estimates, Verdict
from .._gp.choice import SOLVERS, Factoriser
from .._gp.evidence import LogPosterior
from .._gp.functional import Functional
from .._gp.hyperpriors import Hyperprior, scaled_hyperprior
from .._gp.inference import Inference
from .._gp.kinks import Kinks
from .._gp.model import arrange
from .._gp.structured import StructuredSolver
from .._gp.tuning import OPTIMIZERS, Tuner
from .._threads import one_thread
from .._typing import Array, Indices, Key, TableLike, VectorLike
from ..kernels._expression import Expression, Variable, compile_kernel
from ._identification import judge
from ._mean import MEANS
from ._prior import LINEAR_KERNELS, default_kernel, default_noise, intercept_roles, panel_roles
from ._space import InputSpace

# The low-rank error of the final posterior. Its square root bounds the error of an estimate, as
# a share of its standard error.
_POSTERIOR_TOLERANCE = 1e-4
# A user's own kernel is held to scikit-learn's digits, on as many rows as that could check.
_EXACT_TOLERANCE, _MOST_EXACT_ROWS = 1e-9, 5000


class PanelGP(EffectsMixin, BaseEstimator):
    """A latent Gaussian process over a panel. Subclasses say how it is observed."""

    _objective: ClassVar[type[LogPosterior]]
    _is_noisy: ClassVar[bool]

    def __init__(
        self,
        unit: Key | None = None,
        time: Key | None = None,
        *,
        coords: Sequence[Key] | None = None,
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
        self.unit = unit
        self.time = time
        self.coords = coords
        self.kernel = kernel
        self.mean = mean
        self.hyperpriors = hyperpriors
        self.optimizer = optimizer
        self.solver = solver
        self.integrate = integrate
        self.variance = variance
        self.missing = missing
        self.random_state = random_state
        self.verbose = verbose

    @abstractmethod
    def _scales(self, design: Design) -> tuple[float, float, float]:
        """Return f's offset, its typical variance, and the prior width of the mean."""

    @abstractmethod
    def _sum(
        self,
        values: Array,
        variants: Sequence[Array],
        signs: Array,
        groups: Groups | None,
        kinks: Sequence[Kinks | None] = (),
    ) -> Estimates:
        """Do the work of `_combine`, with a variance that allows for any `kinks`."""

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
        if not isinstance(self.kernel, Kernel | None):
            check_choice("kernel, unless it is a Kernel,", self.kernel, LINEAR_KERNELS)
        roles = panel_roles(self.unit, self.time, self.coords)
        design = self._read(X, y, sample_weight, roles)
        self._fit(design)
        record_features(self, design)
        return self

    def _read(self, X: TableLike, y: VectorLike, weights: VectorLike | None, roles: Any) -> Design:
        return build_design(X, y, weights, roles, self.missing)

    def _fit(self, design: Design) -> Self:
        offset, variance, width = self._scales(design)
        tuner = Tuner(str(self.optimizer), isinstance(self.kernel, Kernel), self.verbose)
        with one_thread():
            space = InputSpace.of(design, self.mean, width, may_cut=self.solver != "dense")
            rows = space.values(design.rows.values)
            inputs, unit, time = rows.points[0], space.place("unit"), space.place("time")
            kernel, expression = self._compile(design, inputs, variance)
            model = arrange(inputs, rows.basis, expression, unit, time)
            scaled = scaled_hyperprior(expression, model.X, variance)
            prior = scaled if self.hyperpriors else Hyperprior.flat(len(scaled.centre))
            y = design.y[model.order] - offset
            objective = self._objective(Factoriser(model, self.solver), y, prior)
            n_learned = len(scaled.centre) if self.optimizer else 0
            try:
                mode = tuner.run(objective, scaled.centre) if n_learned else None
                inference = self._inference(objective, design, space)
                posterior, log_evidence = inference.run(mode, self.integrate)
            except np.linalg.LinAlgError as error:
                raise ValueError(
                    f"The covariance {kernel} is not positive definite on this data. Give it a "
                    "larger WhiteKernel, or hyperparameters nearer to the scale of the data."
                ) from error
        if mode is not None:
            kernel.theta = mode.theta

        self.design_, self.kernel_, self.n_iter_ = design, kernel, tuner.n_evaluations
        self.space_, self.offset_, self.posterior_ = space, offset, posterior
        structured = isinstance(posterior.mode.solver, StructuredSolver)
        self.solver_ = "structured" if structured else "dense"
        self.log_marginal_likelihood_value_ = log_evidence
        self.bic_ = float(-2 * log_evidence + n_learned * np.log(len(y)))
        return self

    def _compile(self, design: Design, inputs: Array, variance: float) -> tuple[Kernel, Expression]:
        schema = design.schema
        variables = [Variable(n, schema.feature_columns(i)) for i, n in enumerate(schema.names)]
        if isinstance(self.kernel, Kernel):
            kernel = clone(self.kernel)
        else:
            kernel = default_kernel(design, variance, self.kernel, self._is_noisy)
        expression = compile_kernel(kernel, inputs, variables)
        if self._is_noisy and not expression.noise.terms:
            kernel += default_noise(variance)
            expression = compile_kernel(kernel, inputs, variables)
        return kernel, expression

    def _inference(self, objective: LogPosterior, design: Design, space: InputSpace) -> Inference:
        model, weights = objective.factorise.model, design.effective_weights
        exact = isinstance(self.kernel, Kernel) and len(model.X) <= _MOST_EXACT_ROWS
        return Inference(
            objective,
            tolerance=_EXACT_TOLERANCE if exact else _POSTERIOR_TOLERANCE,
            weights=None if weights is None else weights[model.order],
            clusters=space.clusters(model),
        )

    def _latent(self, values: Array) -> tuple[Array, Array]:
        """Return the posterior mean and variance of f at each row."""
        with one_thread():
            mean, variance = self.posterior_.pointwise(self.space_.values(values))
        return self.offset_ + mean, variance + self._doubt(values)[0]

    def _doubt(self, values: Array) -> tuple[Array, Indices]:
        """Return the variance that new units and periods add, and which rows share it."""
        beta, mean = self.posterior_.mode.fit.beta, self.space_.mean
        coefficients = beta[len(beta) - len(mean.intercept) :]
        return mean.doubt(self.design_.schema.expand(values), coefficients)

    def _combine(
        self, values: Array, variants: Sequence[Array], signs: Array, groups: Groups | None
    ) -> Estimates:
        # A kink matters where all rows take one value. Over a covariate's spread, it evens out.
        moved = np.flatnonzero(variants[0][0] != variants[-1][0]).tolist()
        pinned = [i for i in moved if not any(np.ptp(variant[:, i]) for variant in variants)]
        return self._sum(values, variants, signs, groups, self._kinks(pinned, groups))

    def _kinks(self, positions: Sequence[int], groups: Groups | None) -> list[Kinks | None]:
        """Return what a robust average must allow for, if it sets these covariates to a value."""
        if groups is None or self.variance != "robust":
            return []
        schema = self.design_.schema
        numeric = [i for i in positions if i in schema.covariates and not schema.n_categories(i)]
        return self.posterior_.kinks([schema.feature_columns(i)[0] for i in numeric])

    def _summarise(
        self, functional: Functional, groups: Groups | None, kinks: Sequence[Kinks | None] = ()
    ) -> Estimates:
        if groups is None:
            return Estimates(*self.posterior_.pointwise(functional))
        mean, variance, influence, squared_bias = self.posterior_.averages(
            functional, groups, self.variance == "robust", kinks
        )
        if influence is None:
            return Estimates(mean, variance)
        return Estimates.robust(
            mean, variance, influence, least=variance, squared_bias=squared_bias
        )

    def _movable(self) -> list[int]:
        schema = self.design_.schema
        is_series = list(schema.roles) == ["time"] and not intercept_roles(self.design_)
        return [*schema.covariates, schema.roles["time"]] if is_series else schema.covariates

    def _judge(self, position: int, direction: Array) -> Verdict:
        return judge(self.design_, self.space_.mean, position, direction)
