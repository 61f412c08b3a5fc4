"""``marginal_effects`` and ``first_difference``, written once for every estimator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._arrays.groups import Groups
from .._design import Design, Rows, listing, plain
from .._design.tables import as_keys, locate
from .._threads import one_thread
from .._typing import Array, Key, TableLike
from .changes import Change, Verdict, default_changes
from .estimates import Estimates, check_level
from .tables import Audience


class EffectsMixin(ABC):
    """The effect methods of an estimator that can estimate slopes and sums of predictions."""

    design_: Design

    @abstractmethod
    def _combine(
        self, values: Array, variants: Sequence[Array], signs: Array, groups: Groups | None
    ) -> Estimates:
        """Estimate the sum of the mean outcome at some `variants` of the rows, times `signs`.

        There is one sign per variant, or one per row and variant.
        The result has one entry per row of `values`, or one average for each of `groups`.
        """

    @abstractmethod
    def _slope(self, position: int, values: Array, groups: Groups | None) -> Estimates:
        """Estimate the slope in one column, likewise."""

    @abstractmethod
    def _judge(self, position: int, direction: Array) -> Verdict:
        """Say whether the training data identify a move of one column along these features."""

    def _estimate(self, change: Change, values: Array, groups: Groups | None) -> Estimates:
        if change.low is None:
            return self._slope(change.position, values, groups)
        return self._combine(values, change.ends(values), np.array([1.0, -1.0]), groups)

    def _movable(self) -> list[int]:
        """Return the columns that have effects."""
        return self.design_.schema.covariates

    def _shown(self) -> list[int]:
        """Return the columns whose effects are given when none is named."""
        return self.design_.schema.covariates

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
        check_is_fitted(self)
        named = variables is not None
        chosen = self._shown() if variables is None else map(self._position, as_keys(variables))
        changes = [change for position in chosen for change in self._default_changes(position)]
        return self._tabulate(changes, named, self._audience(X, by, average, weights), level)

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
        check_is_fitted(self)
        position = self._position(variable)
        encoded = self.design_.schema.columns[position].encode_values([low, high])
        labelled = Change(position, *encoded), f"{plain(high)} - {plain(low)}"
        return self._tabulate([labelled], True, self._audience(X, by, average, weights), level)

    def _headline(self) -> tuple[pd.DataFrame, int]:
        """Return the effects that a published table shows, and the number of rows behind them."""
        return self.marginal_effects(), len(self.design_.y)

    def _position(self, variable: Key) -> int:
        names = self.design_.schema.names
        position = locate(variable, names, "variable")
        if position not in self._movable():
            raise ValueError(
                f"{names[position]!r} is not a covariate, so it has no effect to estimate. "
                f"Choose among {listing(names[i] for i in self._movable())}."
            )
        return position

    def _default_changes(self, position: int) -> list[tuple[Change, str]]:
        design = self.design_
        return default_changes(
            design.schema.columns[position], position, design.rows.values[:, position]
        )

    def _new_rows(self, X: TableLike) -> Rows:
        check_is_fitted(self)
        return self.design_.schema.read(self, X)

    def _require_variation(self) -> None:
        y = self.design_.y
        if np.ptp(y) == 0:
            raise ValueError(f"The outcome is constant: {plain(y[0])} in all {len(y):,} rows.")

    def _audience(self, X: TableLike | None, by: Any, average: bool, weights: Any) -> Audience:
        design = self.design_
        self._require_variation()
        rows = design.rows if X is None else self._new_rows(X)
        return Audience.of(
            design.schema,
            rows,
            X,
            by,
            average,
            design.weights if X is None and weights is None else weights,
        )

    def _verdict(self, change: Change, required: bool = True) -> Verdict:
        schema = self.design_.schema
        verdict = self._judge(change.position, change.direction(schema))
        if required:
            verdict.require(schema.names[change.position])
        return verdict

    def _tabulate(
        self, changes: list[tuple[Change, str]], named: bool, audience: Audience, level: float
    ) -> pd.DataFrame:
        check_level(level)
        found, notes = [], []
        for change, _ in changes:
            identified, note = self._verdict(change, required=named)
            with one_thread():
                found.append(
                    self._estimate(change, audience.rows.values, audience.groups)
                    if identified
                    else None
                )
            notes.append(note)
        terms = [self.design_.schema.names[change.position] for change, _ in changes]
        head = {"term": terms, "contrast": [text for _, text in changes]}
        return audience.table(head, found, level, notes)
