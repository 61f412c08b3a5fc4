"""What the panel estimators share: their parameters, the fit, and ways to read it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.gaussian_process.kernels import Kernel

from .._data import Design, LabelColumn, Role, build_design, check_choice, plain
from .._data.columns import Outcome
from .._data.wild import refuse_many_labels, refuse_wild_values
from .._effects import Change, Contrast, EffectsEstimator
from .._gp.fitting.search import OPTIMIZERS
from .._gp.solvers import SOLVERS
from .._likelihoods import Likelihood
from .._threads import one_thread
from .._typing import Key, TableLike, VectorLike
from ._clusters import check_clusters
from ._fitting import FitOptions, LatentScale, fit_panel
from ._identification import refuse_names_of_units
from ._mean import MEANS
from ._model import PanelModel, Settings
from ._prior import LINEAR_KERNELS, panel_roles

_TESTS = ["statistic", "p_value"]
# A curve has enough points to look smooth, and leaves out the tails, where few rows inform it.
_CURVE_POINTS, _CURVE_RANGE = 25, (0.01, 0.99)


class PanelGP(EffectsEstimator[PanelModel], ABC):
    """A latent Gaussian process over a panel. Subclasses say how it is observed."""

    _outcome: ClassVar[Outcome]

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
        self.cluster = cluster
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

    def _roles(self) -> dict[str, Role]:
        return panel_roles(self.unit, self.time, self.coords, self.cluster)

    @abstractmethod
    def _likelihood(self, design: Design) -> Likelihood:
        """Say how f is observed."""

    @abstractmethod
    def _latent_scale(self, design: Design) -> LatentScale:
        """Say where f lies."""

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
        check_choice("variance", self.variance, ("robust", "posterior", "cluster"))
        if not isinstance(self.kernel, Kernel | None):
            check_choice("kernel, unless it is a Kernel,", self.kernel, LINEAR_KERNELS)
        design = build_design(X, y, sample_weight, self._roles(), self.missing, self._outcome)
        refuse_wild_values(design)
        refuse_many_labels(design)
        refuse_names_of_units(design)
        check_clusters(design)
        return self._fit(design)

    def _fit(self, design: Design) -> Self:
        options = FitOptions(
            kernel=self.kernel,
            mean=self.mean,
            hyperpriors=self.hyperpriors,
            optimizer=self.optimizer,
            solver=self.solver,
            integrate=self.integrate,
            verbose=self.verbose,
        )
        settings = Settings(self.variance, isinstance(self.kernel, str), self.random_state)
        likelihood, scale = self._likelihood(design), self._latent_scale(design)
        model, n_evaluations = fit_panel(design, likelihood, scale, options, settings)
        solver = model.posterior.mode.solver
        n_learned = model.kernel.n_dims + len(likelihood.theta) * (not likelihood.is_linear)
        return self._keep(
            model,
            kernel_=deepcopy(model.kernel),
            log_marginal_likelihood_value_=model.log_evidence,
            bic_=float(
                -2 * model.log_evidence + bool(self.optimizer) * n_learned * np.log(len(design.y))
            ),
            solver_=solver.name,
            n_iter_=n_evaluations,
        )

    def components(self, X: TableLike | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """Split f into its additive parts, each with a pointwise band.

        Parameters
        ----------
        X : data frame or array, optional
            By default, the training rows.
        level : float, default=0.95

        Returns
        -------
        pandas.DataFrame
            Under the index of `X`, once per ``component``: "covariates" (with the overall
            level), "unit" (intercepts and trends), "period" and "space". The estimates add up
            to f, which for the classifier is the log odds.
        """
        at = self._evaluation_rows(X, None, False, None)
        found = self._model.components(at.rows.values)
        table = at.table({"component": list(found)}, list(found.values()), level)
        return table.drop(columns=_TESTS)

    def response_curve(
        self,
        variable: Key,
        values: Sequence[Any] | None = None,
        X: TableLike | None = None,
        *,
        by: Any = None,
        level: float = 0.95,
        weights: Any = None,
    ) -> pd.DataFrame:
        """Estimate the average outcome with one covariate set to each of some values.

        Parameters
        ----------
        variable : str or int
        values : sequence, optional
            By default its levels, or 25 points across the middle 98% of the training data.
        X, by, level, weights
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            One row per ``value`` and group.
        """
        model = self._fitted()
        position, at = model.position(variable), self._evaluation_rows(X, by, True, weights)
        model.check(model.default_changes(position)[0][0])
        column, seen = model.schema.columns[position], model.design.rows.values[:, position]
        if values is not None:
            grid = column.encode_values(values)
        elif isinstance(column, LabelColumn) and column.order is not None:
            grid = 1.0 * column.order
        elif len(grid := np.unique(seen)) > _CURVE_POINTS and not model.schema.n_categories(
            position
        ):
            low, high = np.quantile(seen, _CURVE_RANGE)
            grid = np.linspace(low, high, _CURVE_POINTS)
        rows = at.rows.values
        with one_thread():
            variants = (Change(position, point, point).ends(rows)[:1] for point in grid)
            roughness = model.roughness([position], at.groups)
            found = [
                model.signed_sum(Contrast.of(rows, variant, [1.0]), at.groups, roughness).marginal()
                for variant in variants
            ]
        head = {
            "term": [column.name] * len(grid),
            "value": column.decode(grid) if values is None else list(values),
        }
        table, ends = (
            at.table(head, found, level, outcomes=model.outcomes).drop(columns=_TESTS),
            ["conf_low", "conf_high"],
        )
        table[ends] = model.likelihood.clip_mean(table[ends].to_numpy())
        return table

    def second_difference(
        self,
        first: tuple[Key, Any, Any],
        second: tuple[Key, Any, Any],
        X: TableLike | None = None,
        *,
        by: Any = None,
        average: bool = True,
        level: float = 0.95,
        weights: Any = None,
    ) -> pd.DataFrame:
        """Estimate an interaction: how one first difference changes with another covariate.

        Parameters
        ----------
        first, second : (variable, low, high)
            The result is the first difference of `first` with `second` at its high value, minus
            that with `second` at its low one.
        X, by, average, level, weights
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`.
        """
        model = self._fitted()
        schema, changes = model.schema, [model.change(*first), model.change(*second)]
        for change in changes:
            model.check(change)
        if changes[0].position == changes[1].position:
            raise ValueError("A second difference needs two different covariates.")
        at = self._evaluation_rows(X, by, average, weights)
        rows = at.rows.values
        corners = [corner for side in changes[1].ends(rows) for corner in changes[0].ends(side)]
        with one_thread():
            found = model.signed_sum(Contrast.of(rows, corners, [1.0, -1.0, -1.0, 1.0]), at.groups)
        head = {
            "term": [" x ".join(str(schema.names[change.position]) for change in changes)],
            "contrast": [
                " x ".join(f"({plain(hi)} - {plain(lo)})" for _, lo, hi in (first, second))
            ],
        }
        return at.table(head, [found.marginal()], level, outcomes=model.outcomes)
