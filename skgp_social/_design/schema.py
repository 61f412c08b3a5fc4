"""From the user's data to a matrix with one column per variable, and the roles of those."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._typing import Array, Indices, Key, Labels, Mask, TableLike, VectorLike
from .columns import Column, Kind, LabelColumn, Outcome, as_numbers, learn_column, learn_outcome
from .coordinates import on_the_globe
from .messages import check_choice, listing, nearest
from .tables import as_table, as_vector, is_missing, locate


class Role(NamedTuple):
    """The column that an estimator's parameter names, if any, and what it must hold.

    New data need not have a column that is `for_fit_only`.
    """

    key: Key | None
    kind: Kind
    for_fit_only: bool = False


@dataclass(frozen=True)
class Rows:
    """Encoded rows, and where they stood in the input.

    Attributes
    ----------
    values : ndarray of shape (n_kept, n_columns)
    kept : ndarray of bool, of shape (n_input,)
    index_levels, index_names : tuple
        The input's index, as arrays so that it can be stored; empty if it just counted rows.
    """

    values: Array
    kept: Mask
    index_levels: tuple[Labels, ...] = ()
    index_names: tuple[Any, ...] = ()

    @property
    def index(self) -> pd.Index:
        """The input's index."""
        if len(self.index_levels) > 1:
            return pd.MultiIndex.from_arrays(self.index_levels, names=self.index_names)
        if self.index_levels:
            return pd.Index(self.index_levels[0], name=self.index_names[0])
        return pd.RangeIndex(len(self.kept))

    def align(self, results: Array, axis: int = 0) -> Array:
        """Spread one result per kept row over the input's rows, with NaN for the others."""
        if self.kept.all():
            return results
        aligned = np.full((len(self.kept), *np.swapaxes(results, 0, axis).shape[1:]), np.nan)
        aligned[self.kept] = np.swapaxes(results, 0, axis)
        return np.swapaxes(aligned, 0, axis)


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted to.

    Attributes
    ----------
    columns : tuple of Column
    roles : dict
        The position of each role that is in use.
    by_name : bool
        Whether some role was given by name. Such a model finds its columns in new data by
        name too; any other keeps scikit-learn's rule that they come in the same order.
    missing : {"raise", "drop"}
    unread : tuple of int
        The positions of columns that new data need not have. They encode as zeros there.
    """

    columns: tuple[Column, ...]
    roles: dict[str, int]
    by_name: bool
    missing: str
    unread: tuple[int, ...]

    @property
    def names(self) -> list[Any]:
        """The names of the columns; for an array, their positions."""
        return [column.name for column in self.columns]

    @property
    def covariates(self) -> list[int]:
        """The positions of the columns without a role."""
        return [i for i in range(len(self.columns)) if i not in self.roles.values()]

    @property
    def covariate_features(self) -> list[int]:
        """The columns that `expand` makes of the covariates."""
        return [column for i in self.covariates for column in self.feature_columns(i)]

    def n_categories(self, position: int) -> int:
        """Return the number of levels of a categorical covariate, or else zero."""
        column = self.columns[position]
        return len(column.levels) if isinstance(column, LabelColumn) and not column.is_id else 0

    def feature_columns(self, position: int) -> tuple[int, ...]:
        """Return the columns that `expand` makes of one variable."""
        sphere = {self.roles.get("latitude"): 3, self.roles.get("longitude"): 0}
        counts = enumerate(map(self.n_categories, range(position + 1)))
        widths = [sphere.get(i, n if n > 2 else 1) for i, n in counts]
        return tuple(range(sum(widths[:-1]), sum(widths)))

    def feature_names(self, position: int) -> list[str]:
        """Return the names of the columns that `expand` makes of one variable."""
        column = self.columns[position]
        if not isinstance(column, LabelColumn):
            return [str(column.name)]
        levels = column.levels[-len(self.feature_columns(position)) :]
        return [f"{column.name}: {level}" for level in levels]

    def expand(self, values: Array) -> Array:
        """Give each of three or more levels an indicator, and put coordinates on a sphere."""
        counts = [self.n_categories(i) for i in range(len(self.columns))]
        if max(counts) <= 2 and "latitude" not in self.roles:
            return values
        parts = [
            values[:, [i]] == np.arange(n) if n > 2 else values[:, [i]]
            for i, n in enumerate(counts)
        ]
        if "latitude" in self.roles:
            north, east = self.roles["latitude"], self.roles["longitude"]
            points = on_the_globe(
                values[:, north], values[:, east], self.names[north], self.names[east]
            )
            parts[north], parts[east] = points, points[:, :0]
        return np.hstack(parts, dtype=float)

    def read(self, estimator: BaseEstimator, X: TableLike) -> Rows:
        """Encode new rows for a fitted estimator."""
        table = as_table(X, self.names)
        labelled = all(isinstance(name, str) for name in table.columns)
        if self.by_name and labelled:
            return self.read_named(table, "X")
        validate_data(estimator, table, reset=False, skip_check_array=True)
        if table.shape[1] != len(self.columns):
            raise ValueError(f"X must have the columns {listing(self.names, most=30)}.")
        return self._encode(table.set_axis(self.names, axis=1))

    def read_named(self, table: pd.DataFrame, what: str, complete: bool = False) -> Rows:
        """Encode the model's columns, wherever in `table` they are.

        If the table must be `complete`, no row is ever left out.
        """
        if absent := [c.name for c in self._read_columns if c.name not in table.columns]:
            raise ValueError(
                f"{what} lacks {listing(absent)}, which the model was fitted to. Its nearest "
                f"columns are {nearest(absent[0], table.columns)}."
            )
        if complete and (holes := [n for n in self.names if is_missing(table[n]).any()]):
            raise ValueError(f"{what} has missing values in {listing(holes)}. Fill them in.")
        return self._encode(table)

    @property
    def _read_columns(self) -> tuple[Column, ...]:
        return tuple(column for i, column in enumerate(self.columns) if i not in self.unread)

    def _encode(self, table: pd.DataFrame) -> Rows:
        series = [table[column.name] for column in self._read_columns]
        kept = _complete_rows(series, self.missing)[0]
        rows = _rows(self._read_columns, [_subset(s, kept) for s in series], kept, table.index)
        gaps = [position - i for i, position in enumerate(self.unread)]
        return replace(rows, values=np.insert(rows.values, gaps, 0.0, axis=1)) if gaps else rows


@dataclass(frozen=True)
class Design:
    """The training data as arrays.

    Attributes
    ----------
    schema : Schema
    rows : Rows
    y : ndarray of shape (n,)
    weights : ndarray of shape (n,) or None
        Positive sampling weights of mean one; None if they are all equal.
    n_incomplete : int
        The rows that ``missing="drop"`` removed.
    outcome : Column
        How `y` was encoded.
    """

    schema: Schema
    rows: Rows
    y: Array
    weights: Array | None
    n_incomplete: int
    outcome: Column

    @property
    def binary(self) -> bool:
        """Whether `y` encodes two labels."""
        return isinstance(self.outcome, LabelColumn)

    @property
    def effective_weights(self) -> Array | None:
        """The weights, summing to Kish's effective sample size so that their spread has a cost."""
        return None if self.weights is None else self.weights / np.mean(self.weights**2)

    def role(self, name: str) -> Array | None:
        """Return the encoded column that has a role, if any does."""
        position = self.schema.roles.get(name)
        return None if position is None else self.rows.values[:, position]

    def codes(self, name: str) -> Indices | None:
        """Return the rank of each row's value among the distinct values of a role's column."""
        values = self.role(name)
        return None if values is None else np.unique(values, return_inverse=True)[1]

    def facts(self) -> dict[str, str]:
        """Describe the rows, for a summary."""
        facts = {"Rows": f"{len(self.y):,}"}
        if self.n_incomplete:
            facts["Rows"] += f" ({self.n_incomplete:,} incomplete rows dropped)"
        if self.effective_weights is not None:
            effective = self.effective_weights.sum()
            facts["Sampling weights"] = f"worth {effective:,.0f} equally weighted rows"
        return facts


def build_design(
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike | None,
    roles: Mapping[str, Role],
    missing: str,
    outcome: Outcome = "number",
) -> Design:
    """Check and encode the arguments of ``fit``."""
    check_choice("missing", missing, ("raise", "drop"))
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    keys = {name: role.key for name, role in roles.items() if role.key is not None}
    table = as_table(X, keys.values())
    names = list(table.columns)
    places = {role: locate(key, names, role) for role, key in keys.items()}
    if len(set(places.values())) < len(places):
        raise ValueError(f"Each role needs a column of its own, but they are {keys}.")

    series = [table[name] for name in names]
    series.append(as_vector(y, "y", X, len(table)).rename("y"))
    weightless = np.zeros(len(table), bool)
    if sample_weight is not None:
        series.append(as_vector(sample_weight, "sample_weight", X, len(table)))
        series[-1] = series[-1].rename("sample_weight")
        weightless = series[-1].isin([0]).to_numpy()
        if weightless.all():
            raise ValueError("Every sample_weight is zero. Some weights must be positive.")
    kept, n_incomplete = _complete_rows(series, missing, weightless, n_data=len(names) + 1)
    if kept.sum() < 2:
        raise ValueError(f"Fitting needs at least 2 complete rows, but got {kept.sum()} sample.")
    series = [_subset(s, kept) for s in series]
    inputs, target = series[: len(names)], series[len(names)]

    kinds = {position: roles[role].kind for role, position in places.items()}
    columns = tuple(
        learn_column(s, s.name, kinds.get(i, "covariate")) for i, s in enumerate(inputs)
    )
    by_name = any(isinstance(key, str) for key in keys.values())
    unread = tuple(sorted(places[role] for role in places if roles[role].for_fit_only))
    coding = learn_outcome(target, outcome)
    return Design(
        Schema(columns, places, by_name, missing, unread),
        _rows(columns, inputs, kept, table.index),
        coding.encode(target).copy(),
        None if sample_weight is None else _relative_weights(series[-1]),
        n_incomplete,
        coding,
    )


def record_features(estimator: BaseEstimator, design: Design) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``, counting roles that were in the index."""
    header = pd.DataFrame(design.rows.values[:1], columns=design.schema.names)
    validate_data(estimator, header, skip_check_array=True)


def _complete_rows(
    series: list[pd.Series], missing: str, ignored: Mask | None = None, n_data: int | None = None
) -> tuple[Mask, int]:
    """Return the rows to use, and how many others were dropped for being partly filled.

    A row whose first `n_data` series are all missing is no observation, and nor is one that
    is `ignored`.
    """
    holes = np.array([is_missing(s) for s in series])
    real = ~holes[:n_data].all(axis=0)
    if ignored is not None:
        real &= ~ignored
    incomplete = holes.any(axis=0) & real
    kept = np.asarray(real & ~incomplete)
    if not kept.any():
        real = np.ones_like(real)
    elif missing == "drop" or not incomplete.any():
        return kept, int(incomplete.sum())
    counts = zip(series, (holes & real).sum(axis=1), strict=True)
    where = ", ".join(f"{s.name!r} ({count:,})" for s, count in counts if count)
    repair = 'pass missing="drop" to leave those rows out' if kept.any() else "no row is complete"
    raise ValueError(
        f"Values are missing (NaN, None, blank or inf) in {where}. Fill them in: otherwise "
        f"{repair}."
    )


def _subset(series: pd.Series, kept: Mask) -> pd.Series:
    return series if kept.all() else series.iloc[kept]


def _rows(
    columns: tuple[Column, ...], series: list[pd.Series], kept: Mask, index: pd.Index
) -> Rows:
    values = np.column_stack([c.encode(s) for c, s in zip(columns, series, strict=True)])
    if index.name is None and index.equals(pd.RangeIndex(len(index))):
        return Rows(values, kept)
    levels = tuple(index.get_level_values(i).to_numpy() for i in range(index.nlevels))
    return Rows(values, kept, levels, tuple(index.names))


def _relative_weights(series: pd.Series) -> Array | None:
    weights = as_numbers(series, "sample_weight")
    if (weights < 0).any():
        raise ValueError(
            f"sample_weight is negative in {(weights < 0).sum():,} rows "
            f"({listing(weights[weights < 0])}). Sampling weights must be zero or more."
        )
    return None if np.ptp(weights) == 0 else weights / weights.mean()
