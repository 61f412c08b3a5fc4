"""From the user's data to a matrix with one column per variable, and the roles of those."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._storage import stored
from .._typing import Array, Mask, TableLike
from .columns import Column, LabelColumn
from .coordinates import on_the_globe
from .messages import listing, nearest
from .missing import complete_rows, kept_part
from .rows import Rows
from .tables import as_table, is_missing


@stored("schema")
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

    def role_name(self, role: str) -> Any:
        """Return the name of the column that has a role; or None."""
        return self.names[self.roles[role]] if role in self.roles else None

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
        if complete and (
            holes := [c.name for c in self._read_columns if is_missing(table[c.name]).any()]
        ):
            raise ValueError(f"{what} has missing values in {listing(holes)}. Fill them in.")
        return self._encode(table)

    @property
    def _read_columns(self) -> tuple[Column, ...]:
        return tuple(column for i, column in enumerate(self.columns) if i not in self.unread)

    def _encode(self, table: pd.DataFrame) -> Rows:
        series = [table[column.name] for column in self._read_columns]
        kept = complete_rows(series, self.missing)[0]
        rows = encode_rows(
            self._read_columns, [kept_part(s, kept) for s in series], kept, table.index
        )
        gaps = [position - i for i, position in enumerate(self.unread)]
        return replace(rows, values=np.insert(rows.values, gaps, 0.0, axis=1)) if gaps else rows


def encode_rows(
    columns: tuple[Column, ...], series: list[pd.Series], kept: Mask, index: pd.Index
) -> Rows:
    """Encode the kept rows of each column."""
    values = np.column_stack([c.encode(s) for c, s in zip(columns, series, strict=True)])
    return Rows.of(values, kept, index)
