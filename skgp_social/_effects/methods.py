"""``marginal_effects`` and ``first_difference``, written once for every estimator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._design import Design, Rows, Schema, listing, plain
from .._design.groups import grouping_columns, number_groups
from .._design.tables import locate
from .._gp.functional import Groups
from .._resources import one_thread
from .._typing import Array, Indices, Key, TableLike
from ..kernels._columns import as_keys
from .estimates import Estimates, check_level


class Change(NamedTuple):
    """A move of the column at `position` between two encoded values; without them, its slope."""

    position: int
    low: Array | float | None = None
    high: Array | float | None = None

    def ends(self, values: Array) -> tuple[Array, Array]:
        """Return copies of `values` with the column at `high`, and at `low`."""
        high, low = values.copy(), values.copy()
        high[:, self.position], low[:, self.position] = self.high, self.low
        return high, low

    def direction(self, schema: Schema) -> Array:
        """Return the move in the expanded features; for a slope, a move of one."""
        move = self._replace(low=0.0, high=1.0) if self.low is None else self
        high, low = move.ends(np.zeros((1, len(schema.columns))))
        return (schema.expand(high) - schema.expand(low))[0]


class Verdict(NamedTuple):
    """Whether the data identify an effect, and what a reader should know about it."""

    identified: bool = True
    note: str = ""

    @classmethod
    def collinear(cls, schema: Schema, change: Change, features: Indices) -> "Verdict":
        """Refuse a change that an exact relation among `features` hides."""
        others = [
            name
            for i, name in enumerate(schema.names)
            if i != change.position and np.isin(schema.feature_columns(i), features).any()
        ]
        return cls(False, f"it is collinear with {listing(others)}" if others else "it is constant")


class EffectsMixin(ABC):
    """The effect methods of an estimator that can estimate one `Change`."""

    design_: Design

    @abstractmethod
    def _estimate(self, change: Change, values: Array, groups: Groups | None) -> Estimates:
        """Estimate the change at each row of `values`, or its average in each of `groups`."""

    @abstractmethod
    def _judge(self, change: Change) -> Verdict:
        """Say whether the training data can tell this change apart from others."""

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
        return self._tabulate(changes, named, X, by, average, level)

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
    ) -> pd.DataFrame:
        """Estimate f with `variable` at `high`, minus f with it at `low`.

        Parameters
        ----------
        variable : str or int
            The covariate to move. All else stays as it is.
        low, high : number or label
            Its two values.
        X, by, average, level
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
        return self._tabulate([labelled], True, X, by, average, level)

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
        schema, values = self.design_.schema, self.design_.rows.values[:, position]
        low, high = values.min(), values.max()
        if schema.n_categories(position) > 1:
            levels = np.arange(schema.n_categories(position), dtype=float)
        elif low < high and np.all((values == low) | (values == high)):
            levels = np.array([low, high])
        else:
            return [(Change(position), "dY/dX")]
        labels = [plain(label) for label in schema.columns[position].decode(levels)]
        pairs = zip(levels[1:], labels[1:], strict=True)
        return [(Change(position, levels[0], to), f"{label} - {labels[0]}") for to, label in pairs]

    def _new_rows(self, X: TableLike) -> Rows:
        check_is_fitted(self)
        return self.design_.schema.read(self, X)

    def _require_variation(self) -> None:
        y = self.design_.y
        if np.ptp(y) == 0:
            raise ValueError(f"The outcome is constant: {plain(y[0])} in all {len(y):,} rows.")

    def _tabulate(
        self,
        changes: list[tuple[Change, str]],
        named: bool,
        X: TableLike | None,
        by: Any,
        average: bool,
        level: float,
    ) -> pd.DataFrame:
        check_level(level)
        design = self.design_
        rows = design.rows if X is None else self._new_rows(X)
        self._require_variation()
        labels, groups = grouping_columns(by, design.schema, rows, X), None
        if average:
            codes, labels = number_groups(labels)
            groups = Groups.averaging(codes, design.weights if X is None else None)
        else:
            labels = labels.set_axis(np.flatnonzero(rows.kept)).reindex(range(len(rows.kept)))

        results, notes = np.full((3, len(changes), len(labels)), np.nan), []
        for i, (change, _) in enumerate(changes):
            identified, note = self._judge(change)
            notes.append(note)
            if identified:
                with one_thread():
                    found = np.array(
                        np.broadcast_arrays(*self._estimate(change, rows.values, groups))
                    )
                results[:, i] = found if average else rows.align(found, axis=1)
            elif named:
                name = design.schema.names[change.position]
                raise ValueError(f"The effect of {name!r} cannot be estimated: {note}.")

        terms = [design.schema.names[change.position] for change, _ in changes]
        numbers = Estimates(*results.reshape(3, -1)).columns(level)
        head = {"term": terms, "contrast": [text for _, text in changes]}
        table = labelled_table(head, labels, numbers)
        if any(notes):
            table["note"] = np.repeat(notes, len(labels))
        if not average:
            table.index = rows.index[np.tile(np.arange(len(labels)), len(changes))]
        return table


def labelled_table(
    head: dict[str, Any], labels: pd.DataFrame, numbers: dict[str, Any]
) -> pd.DataFrame:
    """Lay out `numbers`, which run through all `labels` for each entry of `head` in turn."""
    n_entries = len(next(iter(head.values()), [None]))
    which, group = np.divmod(np.arange(n_entries * len(labels)), len(labels))
    first = {name: np.array(entries, object)[which] for name, entries in head.items()}
    taken = {*head, *numbers, "note"}
    by = {f"by_{name}" if name in taken else name: labels[name].array[group] for name in labels}
    return pd.DataFrame(first | by | numbers)
