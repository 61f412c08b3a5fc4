"""The discontinuity estimator."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state, check_scalar

from .._data import build_design, check_choice, check_number
from .._data.groups import grouping_columns, number_groups
from .._data.wild import refuse_many_labels
from .._effects import EffectsEstimator, ScoreMixin
from .._reporting import Summary, labelled_table, with_df
from .._threads import one_thread
from .._typing import Array, Key, TableLike, VectorLike
from ._assignment import RULES, Assignment, discontinuity_roles
from ._effect import by_group, discontinuity, effect, first_stage
from ._fitting import fit_curves
from ._identification import refuse_treatment_as_covariate
from ._model import DiscontinuityModel
from ._power import power
from ._report import side_table, study_facts
from ._robustness import robustness
from ._study import Settings

# A summary lists each cutoff's effect, unless they would fill more than a screen.
_MOST_LISTED_CUTOFFS = 20


class GPRegressionDiscontinuity(ScoreMixin, RegressorMixin, EffectsEstimator[DiscontinuityModel]):
    """Regression discontinuity with a Gaussian process on each side of the cutoff.

    Every column of ``X`` without a role is a pre-treatment covariate, and enters linearly.

    Parameters
    ----------
    running : str or int, default=0
        The column of the running variable; its position for an array.
    cutoff : float, date or str, default=0.0
        The cutoff, or the name of a column that gives each row's own.
    method : {"piecewise", "global"}, default="piecewise"
        One process per side, or one with a treatment dummy. "global" implies `plug_in`.
    treated : {">=", ">", "<=", "<"}, default=">="
        How a treated row's running variable compares with the cutoff.
    treatment : str or int, optional
        The column of the treatment received, which makes the design fuzzy.
    cluster : str or int, optional
        The column of ids within which errors may be correlated.
    donut : float, default=0.0
        Rows nearer than this to the cutoff are left out.
    undersmooth : float, default=3.0
        The factor on the curves' fitted amplitude. More gives less bias and wider intervals;
        1 is the pure posterior, whose intervals may be too short.
    plug_in : bool, default=False
        Whether to use one squared-exponential kernel at the maximum of the evidence, as the
        method's authors do, rather than integrate over many kernels. It covers less well.
    kernel : Kernel, optional
        A kernel over the running variable (for "global", and the dummy), in the data's units.
        It implies `plug_in`.
    variance : {"robust", "posterior"}, default="robust"
        Whether the noise's part of an effect's variance comes from a sandwich or from the model.
    missing : {"raise", "drop"}, default="raise"
        Whether incomplete rows are an error or are left out.

    Attributes
    ----------
    kernels_ : tuple of Kernel
        With `plug_in`, the fitted kernel, or the untreated side's and the treated side's.

    See Also
    --------
    GPDifferenceInDifferences : For one series that a policy interrupts.

    References
    ----------
    Ornstein and Duck-Mayr (2020), Gaussian Process Regression Discontinuity.

    Examples
    --------
    >>> from skgp_social.datasets import make_rd
    >>> X, y = make_rd("quadratic", random_state=0)
    >>> jump = GPRegressionDiscontinuity("x").fit(X, y).first_difference().iloc[0]
    >>> bool(jump.conf_low < 2 < jump.conf_high)
    True
    """

    def __init__(
        self,
        running: Key = 0,
        cutoff: Any = 0.0,
        *,
        method: str = "piecewise",
        treated: str = ">=",
        treatment: Key | None = None,
        cluster: Key | None = None,
        donut: float = 0.0,
        undersmooth: float = 3.0,
        plug_in: bool = False,
        kernel: Kernel | None = None,
        variance: str = "robust",
        missing: str = "raise",
    ) -> None:
        self.running = running
        self.cutoff = cutoff
        self.method = method
        self.treated = treated
        self.treatment = treatment
        self.cluster = cluster
        self.donut = donut
        self.undersmooth = undersmooth
        self.plug_in = plug_in
        self.kernel = kernel
        self.variance = variance
        self.missing = missing

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Fit the curves on both sides of the cutoff.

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
        check_choice("method", self.method, ("piecewise", "global"))
        check_choice("treated", self.treated, RULES)
        check_choice("variance", self.variance, ("robust", "posterior"))
        check_number("donut", self.donut, 0)
        check_number("undersmooth", self.undersmooth, 1, 1000)
        roles, cluster_role = discontinuity_roles(
            self.running, self.cutoff, self.treatment, self.cluster
        )
        design = build_design(X, y, sample_weight, roles, self.missing)
        refuse_many_labels(design)
        running = design.schema.columns[design.schema.roles["running"]]
        cutoff = 0.0 if "cutoff" in design.schema.roles else running.encode_values([self.cutoff])[0]
        assignment = Assignment(
            design.schema, self.treated, float(cutoff), self.donut, cluster_role
        )
        study = assignment.study(design)
        if len(study.y) == 0 or np.ptp(study.score) == 0:
            raise ValueError(f"{running.name!r} needs several distinct values outside any donut.")
        refuse_treatment_as_covariate(design, study)
        plug_in = self.plug_in or self.method == "global" or self.kernel is not None
        kernel = None if self.kernel is None else clone(self.kernel)
        settings = Settings(
            self.method, plug_in, self.undersmooth, self.variance, kernel, running.name, cutoff
        )
        with one_thread():
            curves = fit_curves(study, settings)

        model = DiscontinuityModel(design, self.cutoff, assignment, curves)
        if len(curves.splines.pieces) == 1:
            warnings.warn(f"{model.problem} One curve is fitted, with no jump.", stacklevel=2)
        return self._keep(model, kernels_=curves.kernels)

    def predict(
        self, X: TableLike, return_std: bool = False, *, include_noise: bool = False
    ) -> Array | tuple[Array, Array]:
        """Predict the mean outcome. The columns `treatment` and `cluster` are not needed.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        return_std : bool, default=False
            Whether to return the posterior standard deviations as well.
        include_noise : bool, default=False
            Whether those describe a new observation rather than the mean.

        Returns
        -------
        mean : ndarray of shape (n_rows,)
        std : ndarray of shape (n_rows,)
            If `return_std`.
        """
        rows, model = self._new_rows(X), self._model
        curves, assignment = model.curves, model.assignment
        if not return_std:
            basis = curves.splines.basis(*assignment.sides(rows.values))
            return rows.align(curves.means(basis, assignment.covariates(rows.values)))
        mean, variance, _ = model.predictions(rows.values, include_noise).marginal()
        return rows.align(mean), rows.align(np.sqrt(variance))

    def first_difference(
        self,
        variable: Key | None = None,
        low: Any = None,
        high: Any = None,
        X: TableLike | None = None,
        *,
        by: Any = None,
        average: bool = True,
        level: float = 0.95,
        weights: Any = None,
        horizon: Any = None,
    ) -> pd.DataFrame:
        """Estimate the effect at the cutoff; or, given a `variable`, f at `high` minus f at `low`.

        In a fuzzy design the effect is per unit of `treatment`. Its interval and p-value are
        Anderson and Rubin's: they stay valid, and the interval becomes unbounded, when take-up
        hardly jumps.

        Parameters
        ----------
        variable : str or int, optional
            The running variable or a covariate.
        low, high : number or label, optional
            Its two values.
        X, average, level, weights, horizon
            As in `marginal_effects`.
        by : str, int, list of them, or vector, optional
            For the effect at the cutoff, each group is fitted on its own. Name the column of
            cutoffs to get each cutoff's effect in place of the pooled one.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`.
        """
        if variable is not None:
            return super().first_difference(
                variable,
                low,
                high,
                X,
                by=by,
                average=average,
                level=level,
                weights=weights,
                horizon=horizon,
            )
        if not average or any(given is not None for given in (low, high, X, weights, horizon)):
            raise ValueError("The effect at the cutoff takes only by and level. Name a variable.")
        model = self._fitted()
        curves, design = model.require_effect(level), model.design
        if by is None:
            with one_thread():
                return _row(model.term, "treated - untreated", effect(curves, level))
        codes, labels = number_groups(grouping_columns(by, design.schema, design.rows, None))
        numbers = by_group(curves, codes[curves.study.places], len(labels), level)
        head = {"term": [model.term], "contrast": ["treated - untreated"]}
        return labelled_table(head, labels, dict(numbers.items()))

    def marginal_effects(
        self,
        X: TableLike | None = None,
        *,
        variables: Key | Sequence[Key] | None = None,
        by: Any = None,
        average: bool = True,
        level: float = 0.95,
        weights: Any = None,
        horizon: Any = None,
    ) -> pd.DataFrame:
        """Estimate the slopes in the running variable and the covariates, and the kink.

        Parameters
        ----------
        X, variables, by, average, level, weights, horizon
            As in `PanelGPRegressor.marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            The averages over the training rows end with a row whose contrast is "kink": the
            treated side's slope at the cutoff minus the untreated side's. A fuzzy design adds
            the ratio of that to the kink in `treatment`.
        """
        table = super().marginal_effects(
            X,
            variables=variables,
            by=by,
            average=average,
            level=level,
            weights=weights,
            horizon=horizon,
        )
        model, curves = self._model, self._model.curves
        whole = X is None and by is None and average
        if not (whole and table["term"].isin([curves.settings.name]).any()) or model.problem:
            return table
        kinks = [_row(curves.settings.name, "kink", discontinuity(curves, level, 1))]
        if curves.study.take_up is not None:
            kinks.append(_row(model.term, "kink ratio", effect(curves, level, 1)))
        return pd.concat([table, *kinks], ignore_index=True).fillna({"note": ""})

    def robustness(
        self,
        *,
        placebo_cutoffs: Sequence[Any] | None = None,
        donuts: Sequence[float] | None = None,
        level: float = 0.95,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """Run the checks of a robustness appendix.

        Parameters
        ----------
        placebo_cutoffs : sequence, optional
            False cutoffs, each fitted to its own side's rows. By default, each side's tertiles.
            With a column of cutoffs, these are distances from the cutoff.
        donuts : sequence of float, optional
            Radii to leave out. By default, those of the nearest 1%, 2.5% and 5% of the rows.
        level : float, default=0.95
        n_jobs : int, optional
            How many fits run at once, through joblib.

        Returns
        -------
        pandas.DataFrame
            One row per ``check`` and ``detail``: the main estimate, each covariate's balance,
            placebo cutoffs, donuts, other values of `undersmooth`, and the jump in the running
            variable's density (if the package rddensity is installed).
        """
        model = self._fitted()
        curves, schema, placebos = model.require_effect(level), model.schema, None
        if placebo_cutoffs is not None:
            running = schema.columns[schema.roles["running"]]
            given = running.encode_values(placebo_cutoffs) if len(placebo_cutoffs) else np.empty(0)
            placebos = given - model.assignment.cutoff
        names = [name for i in schema.covariates for name in schema.feature_names(i)]
        radii = None if donuts is None else np.asarray(donuts, float)
        return robustness(
            curves,
            model.assignment.sides(model.design.rows.values),
            names,
            placebos,
            radii,
            level,
            n_jobs,
        )

    def power(
        self,
        effect: float | Sequence[float],
        *,
        n_draws: int = 500,
        level: float = 0.95,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """Simulate this study under a stated true effect.

        Each draw keeps the rows and the fitted curves, sets the jump to `effect`, and flips the
        residuals' signs at random.

        Parameters
        ----------
        effect : float or sequence of float
            A plausible true effect, from theory or other studies rather than from this one.
        n_draws : int, default=500
        level : float, default=0.95
        random_state : int, RandomState or None, default=None
        n_jobs : int, optional
            How many fits run at once, through joblib.

        Returns
        -------
        pandas.DataFrame
            Per ``effect``: ``power``; among significant estimates, their mean size over the
            truth's (``exaggeration``, the type M ratio of Gelman and Carlin 2014) and the share
            with the ``wrong_sign``; and the intervals' ``coverage``.
        """
        curves = self._fitted().require_effect(level)
        check_scalar(n_draws, "n_draws", Integral, min_val=1)
        seeds = check_random_state(random_state).randint(2**31 - 1, size=n_draws)
        effects = pd.unique(np.asarray_chkfinite(effect, float).ravel())
        return power(curves, effects, level, seeds, n_jobs)

    def summary(self) -> Summary:
        """Report the design, the effect, and the rows behind it on each side.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        tables = {"Effect at the cutoff": self.first_difference()}
        model, curves = self._model, self._model.curves
        if curves.study.take_up is not None:
            with one_thread():
                first, reduced = (discontinuity(c, 0.95) for c in (first_stage(curves), curves))
            tables["First stage"] = _row(model.term, "jump", first)
            tables["Reduced form"] = _row(model.design.outcome.name, "jump", reduced)
        cutoffs = model.design.role("cutoff")
        if cutoffs is not None and len(np.unique(cutoffs)) <= _MOST_LISTED_CUTOFFS:
            tables["Effect at each cutoff"] = self.first_difference(by=model.cutoff)
        if curves.study.take_up is None:
            tables = {name: with_df(table) for name, table in tables.items()}
        tables["Sides"] = side_table(curves)
        return Summary("Regression discontinuity", study_facts(model), tables)


def _row(term: Any, contrast: str, numbers: dict[str, Any]) -> pd.DataFrame:
    cells = {"term": term, "contrast": contrast} | numbers
    return pd.DataFrame([cells])
