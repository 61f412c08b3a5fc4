"""``marginal_effects`` and ``first_difference``, written once for every estimator."""

from collections.abc import Sequence
from typing import Any, TypeVar

import pandas as pd

from .._data import plain
from .._data.tables import as_keys
from .._inference import check_level
from .._threads import one_thread
from .._typing import Key, TableLike
from .changes import Change
from .estimator import Estimator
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
    ) -> pd.DataFrame:
        """Estimate the effect of each covariate.

        A numeric covariate gets its slope. One with two values gets the contrast between them,
        and a categorical one the contrast of each level with the first in sorted order.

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

        Returns
        -------
        pandas.DataFrame
            The columns ``term``, ``contrast``, any `by` columns, ``estimate``, ``std_error``,
            ``statistic``, ``p_value``, ``conf_low`` and ``conf_high``, in the data's units.
            If an effect is not identified, or only weakly, a column ``note`` says why.
        """
        model, named = self._fitted(), variables is not None
        chosen = model.reported if variables is None else map(model.position, as_keys(variables))
        changes = [change for position in chosen for change in model.default_changes(position)]
        rows = self._evaluation_rows(X, by, average, weights)
        return self._tabulate(changes, named, rows, level)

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
    ) -> pd.DataFrame:
        """Estimate f with `variable` at `high`, minus f with it at `low`.

        Parameters
        ----------
        variable : str or int
            The covariate to move. All else stays as it is.
        low, high : number or label
            Its two values.
        X, by, average, level, weights
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`.
        """
        model = self._fitted()
        labelled = model.change(variable, low, high), f"{plain(high)} - {plain(low)}"
        rows = self._evaluation_rows(X, by, average, weights)
        return self._tabulate([labelled], True, rows, level)

    def _evaluation_rows(
        self, X: TableLike | None, by: Any, average: bool, weights: Any
    ) -> EvaluationRows:
        model = self._fitted()
        model.require_variation()
        rows = model.design.rows if X is None else self._new_rows(X)
        weights = model.default_weights(X) if weights is None else weights
        return EvaluationRows.of(model.design.schema, rows, X, by, average, weights)

    def _tabulate(
        self, changes: list[tuple[Change, str]], named: bool, at: EvaluationRows, level: float
    ) -> pd.DataFrame:
        check_level(level)
        model, found, notes = self._model, [], []
        for change, _ in changes:
            identified, note = model.check(change, required=named)
            with one_thread():
                estimates = (
                    model.estimate(change, at.rows.values, at.groups) if identified else None
                )
            found.append(None if estimates is None else estimates.marginal())
            notes.append(note)
        terms = [model.design.schema.names[change.position] for change, _ in changes]
        head = {"term": terms, "contrast": [text for _, text in changes]}
        return at.table(head, found, level, notes)
