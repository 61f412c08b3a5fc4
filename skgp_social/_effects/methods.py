"""``marginal_effects`` and ``first_difference``, written once for every estimator."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from .._arrays.groups import Groups
from .._data import plain
from .._data.tables import as_keys
from .._inference import Estimates
from .._typing import Key, TableLike
from .changes import Change
from .estimator import Estimator
from .horizons import Question, tabulate
from .protocol import EffectModel
from .rows import EvaluationRows

Model = TypeVar("Model", bound=EffectModel)


class EffectsEstimator(Estimator[Model]):
    """An estimator whose fitted model follows the protocol `EffectModel`."""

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
        """Estimate the effect of each covariate.

        A numeric covariate gets its slope. One with two values gets the contrast between them,
        and a categorical one the contrast of each level with the first, in the declared order or
        else the sorted one.

        Parameters
        ----------
        X : data frame or array, optional
            The rows at which effects are evaluated. By default the training rows, which are
            averaged with their sampling weights.
        variables : str, int or list of them, optional
            The covariates; by default all of them.
        by : str, int, list of them, or vector, optional
            Average within the groups that these columns, or these labels, define.
        average : bool, default=True
            If False, give one effect per row, under the index of `X`.
        level : float, default=0.95
            The coverage of the intervals.
        weights : str or vector, optional
            How much each row counts in an average: a column of `X`, or one number per row.
        horizon : int, "sustained" or list of int, optional
            For a panel with `time`: how long a change has lasted. By default, each average has a
            row "same period" and, if the covariate moves over time, a row "sustained". 0 gives the
            first alone, and a list the response after each of those numbers of periods.

        Returns
        -------
        pandas.DataFrame
            The columns ``term``, ``contrast``, any ``horizon`` and `by` columns, ``estimate``,
            ``std_error``, ``statistic``, ``p_value``, ``conf_low`` and ``conf_high``, in the data's
            units. If an effect is not identified, or only weakly, a column ``note`` says why.
        """
        model, named = self._fitted(), variables is not None
        chosen = model.reported if variables is None else map(model.position, as_keys(variables))
        changes = [change for position in chosen for change in model.default_changes(position)]
        rows = self._evaluation_rows(X, by, average, weights)
        return self._tabulate(changes, named, rows, level, horizon)

    def first_difference(
        self,
        variable: Key,
        low: Any,
        high: Any,
        X: TableLike | None = None,
        *,
        by: Any = None,
        average: bool = True,
        level: float = 0.95,
        weights: Any = None,
        horizon: Any = None,
    ) -> pd.DataFrame:
        """Estimate f with `variable` at `high`, minus f with it at `low`.

        Parameters
        ----------
        variable : str or int
            The covariate to move. All else stays as it is.
        low, high : number or label
            Its two values.
        X, by, average, level, weights, horizon
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`.
        """
        model = self._fitted()
        labelled = model.change(variable, low, high), f"{plain(high)} - {plain(low)}"
        rows = self._evaluation_rows(X, by, average, weights)
        return self._tabulate([labelled], True, rows, level, horizon)

    def _evaluation_rows(
        self, X: TableLike | None, by: Any, average: bool, weights: Any
    ) -> EvaluationRows:
        model = self._fitted()
        model.require_variation()
        rows = model.design.rows if X is None else self._new_rows(X)
        weights = model.default_weights(X) if weights is None else weights
        return EvaluationRows.of(model.design.schema, rows, X, by, average, weights)

    def _tabulate(
        self,
        changes: list[tuple[Change, str]],
        named: bool,
        at: EvaluationRows,
        level: float,
        horizon: Any = None,
    ) -> pd.DataFrame:
        def answer(change: Change, model: EffectModel, groups: Groups | None) -> Estimates:
            return model.estimate(change, at.rows.values, groups).marginal()

        schema = self._model.schema
        questions = [
            Question(
                schema.names[change.position],
                label,
                self._model.check(change, required=named),
                partial(answer, change),
                change.direction(schema),
                change.target(schema),
            )
            for change, label in changes
        ]
        return tabulate(self._model, questions, at, horizon, level)
