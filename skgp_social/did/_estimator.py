"""The difference-in-differences estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import check_scalar

from .._data import Design, Role, build_design, check_choice, listing
from .._data.wild import refuse_many_labels, refuse_wild_values
from .._effects import EffectsEstimator, ScoreMixin
from .._inference import check_level
from .._reporting import Summary
from .._threads import one_thread
from .._typing import Array, Key, TableLike, VectorLike
from ._effects import CONTRASTS, Counterfactual, counterfactual, effects, row_effects
from ._event_study import event_study
from ._model import PolicyModel, Settings
from ._report import summarise, treatment_status
from ._robustness import robustness
from ._timing import Timing


class GPDifferenceInDifferences(ScoreMixin, RegressorMixin, EffectsEstimator[PolicyModel]):
    """The effect of a policy on the units that have it.

    A Gaussian process is fitted to the untreated rows, and predicts what the treated ones would
    have been. So effects may differ freely between units and over time. It covers staggered
    adoption, synthetic control and, without `unit`, an interrupted series. Every other column of
    ``X`` is a covariate, or a control series, and enters linearly.

    Parameters
    ----------
    unit, time : str or int, optional
        The columns (or index levels) that identify units and periods.
    treatment : str or int, optional
        The column that says whether a row is treated: 0 and 1, booleans, or two labels.
    anticipation : int, default=0
        The periods before each onset in which units may already react. They are neither controls
        nor part of the mean effect.
    carry_over : int, optional
        The periods after a treatment ends in which it may still act. By default, a unit that has
        been treated is never a control again.
    cluster : str or int, optional
        A column that groups whole units whose errors may be correlated, such as counties' states.
    season : int, "auto" or None, default="auto"
        For a series, the periods in a cycle, such as 12 for months. "auto" looks for one. In a
        panel, the periods' means absorb any season.
    missing : {"raise", "drop"}, default="raise"
        Whether incomplete rows are an error or are left out.

    See Also
    --------
    PanelGPRegressor : For a treatment that is continuous, or that switches often.

    References
    ----------
    Borusyak, Jaravel and Spiess (2024), Revisiting Event-Study Designs.

    Arkhangelsky, Athey, Hirshberg, Imbens and Wager (2021), Synthetic Difference-in-Differences.

    Examples
    --------
    >>> from skgp_social.datasets import make_did
    >>> X, y, truth = make_did(return_truth=True, random_state=0)
    >>> model = GPDifferenceInDifferences("unit", "time", "treated").fit(X, y)
    >>> effect = model.first_difference().iloc[0]
    >>> bool(effect.conf_low < truth[X["treated"] == 1].mean() < effect.conf_high)
    True
    """

    def __init__(
        self,
        unit: Key | None = None,
        time: Key | None = None,
        treatment: Key | None = None,
        *,
        anticipation: int = 0,
        carry_over: int | None = None,
        cluster: Key | None = None,
        season: int | str | None = "auto",
        missing: str = "raise",
    ) -> None:
        self.unit = unit
        self.time = time
        self.treatment = treatment
        self.anticipation = anticipation
        self.carry_over = carry_over
        self.cluster = cluster
        self.season = season
        self.missing = missing

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Self:
        """Learn how untreated outcomes move.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        y : vector of shape (n_rows,)
        sample_weight : vector of shape (n_rows,), optional
            Sampling weights, for the averages over treated rows and for the controls.

        Returns
        -------
        self
        """
        check_scalar(self.anticipation, "anticipation", Integral, min_val=0)
        if self.carry_over is not None:
            check_scalar(self.carry_over, "carry_over", Integral, min_val=0)
        if self.season not in ("auto", None):
            check_scalar(self.season, "season", Integral, min_val=2)
        if self.time is None and (self.unit is not None or self.treatment is not None):
            raise ValueError("With a unit or a treatment, time must name the column of periods.")
        roles = {
            "unit": Role(self.unit, "id"),
            "time": Role(self.time, "time"),
            "treatment": Role(self.treatment, "covariate", for_fit_only=True),
            "cluster": Role(self.cluster, "id", for_fit_only=True, may_share=True),
        }
        design = build_design(X, y, sample_weight, roles, self.missing)
        refuse_wild_values(design)
        refuse_many_labels(design)
        timing = Timing.of(design, self.anticipation, self.carry_over)
        _check_clusters(design, timing)
        settings = Settings(self.anticipation, self.carry_over, self.season)
        return self._keep(PolicyModel.fit(design, settings, timing))

    def predict(self, X: TableLike) -> Array:
        """Predict the outcome without treatment. `treatment` and `cluster` are not needed.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
            In a panel, each cell is predicted from the other untreated ones. It is NaN for a unit
            or a period in which the training data has none.
        """
        rows = self._new_rows(X)
        with one_thread():
            return rows.align(self._model.engine.predict(rows.values))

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
        scale: str = "mean",
    ) -> pd.DataFrame:
        """Estimate the mean effect on treated rows; or, given a `variable`, a covariate's effect.

        Parameters
        ----------
        variable : str or int, optional
            A covariate. The treatment, from 0 to 1, is the same as none.
        low, high : number or label, optional
            Its two values.
        X, horizon
            For a covariate, as in `marginal_effects`.
        by : str, int, list of them, or vector, optional
            "event_time", "cohort", a column of the training data, or a label for each row.
        average : bool, default=True
            If False, give each training row's effect.
        level : float, default=0.95
        weights : vector, optional
            How much each training row counts. By default, its sampling weight.
        scale : {"mean", "cumulative", "relative"}, default="mean"
            "cumulative" adds up the mean effects of the event times; by event time or by period,
            it gives the running sum. "relative" divides by the untreated mean.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`. A ``note`` counts and names any treated rows that have no
            counterfactual, and are left out.
        """
        model = self._fitted()
        check_choice("scale", scale, CONTRASTS)
        check_level(level)
        if variable == model.schema.role_name("treatment") and (low, high) in [
            (0, 1),
            (None, None),
        ]:
            variable = low = high = None
        if variable is not None and scale == "mean":
            options = {"by": by, "average": average, "level": level, "weights": weights}
            return super().first_difference(variable, low, high, X, horizon=horizon, **options)
        if any(given is not None for given in (variable, low, high, X, horizon)):
            raise ValueError(
                "The effect on the treated is about the training rows, and takes no variable, X or "
                'horizon. For its path, pass by="event_time".'
            )
        if average:
            return effects(model, by, scale, weights, level)
        if by is not None or scale != "mean":
            raise ValueError("Each row's own effect takes neither by nor scale.")
        return row_effects(model, level)

    def event_study(self, *, n_before: int = 5, level: float = 0.95) -> pd.DataFrame:
        """Estimate the effect at each time since treatment, and test the periods before it.

        Parameters
        ----------
        n_before : int, default=5
            How many periods before treatment are held out of a second fit, and predicted by it.
        level : float, default=0.95

        Returns
        -------
        pandas.DataFrame
            Per ``event_time``, which is 0 in the first treated period: whether it is ``held_out``,
            ``n_units``, the usual pointwise columns, and the simultaneous ``band_low`` and
            ``band_high``. ``joint_p_value`` tests that all held-out periods have no effect.
        """
        check_scalar(n_before, "n_before", Integral, min_val=0)
        check_level(level)
        return event_study(self._fitted(), n_before, level)

    def counterfactual(self, units: Any = None, *, level: float = 0.95) -> Counterfactual:
        """Set the treated units' mean path beside what it would have been.

        Parameters
        ----------
        units : label or list of labels, optional
            By default, all treated units.
        level : float, default=0.95

        Returns
        -------
        Counterfactual
            ``paths`` has the ``observed`` mean and the untreated ``estimate`` with its band: by
            period if the units share an onset, and otherwise by event time. ``unit_weights`` and
            ``period_weights`` say what the estimate owes to each control and each earlier period.
        """
        return counterfactual(self._fitted(), units, level)

    def treatment_status(self) -> pd.DataFrame:
        """Say who is treated when.

        Returns
        -------
        pandas.DataFrame
            Units, in order of their onset, by periods. Each cell is "untreated", "treated",
            "missing", or "set aside" for anticipation or carry-over.
        """
        return treatment_status(self._fitted())

    def robustness(self, *, level: float = 0.95) -> pd.DataFrame:
        """Run the checks of a robustness appendix.

        Parameters
        ----------
        level : float, default=0.95

        Returns
        -------
        pandas.DataFrame
            One row per ``check`` and ``detail``: the main estimate and placebo dates; and for a
            panel, placebo units, fits without each of the three weightiest controls, and the
            plain imputation estimate of Borusyak, Jaravel and Spiess.
        """
        return robustness(self._fitted(), level)

    def summary(self) -> Summary:
        """Report the design, the effect, and the test of the earlier periods.

        Returns
        -------
        Summary
            It prints in a terminal and renders in a notebook.
        """
        return summarise(self._fitted(), self.first_difference(), self.marginal_effects())


def _check_clusters(design: Design, timing: Timing) -> None:
    if (clusters := design.codes("cluster")) is None:
        return
    name = design.schema.role_name("cluster")
    of_unit = np.empty(len(timing.observed), int)
    of_unit[timing.units] = clusters
    if len(of_unit) == 1 or clusters.max() == 0:
        raise ValueError(f"Clustering by {name!r} needs several units, in at least 2 clusters.")
    if len(split := np.unique(timing.units[of_unit[timing.units] != clusters])):
        units = design.schema.columns[design.schema.roles["unit"]].decode(split.astype(float))
        raise ValueError(
            f"Clusters must hold whole units, but {name!r} varies within {listing(units)}."
        )
