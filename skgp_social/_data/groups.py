"""The groups of rows that ``by=`` asks for."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array, Indices, TableLike
from .messages import listing
from .numbers import read_counts
from .rows import Rows
from .schema import Schema
from .tables import as_table, as_vector, is_missing, locate


def grouping_columns(by: Any, schema: Schema, rows: Rows, X: TableLike | None) -> pd.DataFrame:
    """Return the values that `by` stands for, at the kept rows.

    `by` is None, a column, a list of columns, or a vector with one label per row of the input.
    Columns come from `X`, or from the training rows if `X` is None.
    """
    found: dict[Any, Any] = {}
    keys = [] if by is None else [by] if np.isscalar(by) else by
    if isinstance(keys, list | tuple) and (len(keys) != len(rows.kept) or len(keys) == 1):
        table = None if X is None else as_table(X, keys)
        names = schema.names if table is None else list(table.columns)
        for position in (locate(key, names, "by") for key in keys):
            if table is None:
                found[names[position]] = schema.columns[position].decode(rows.values[:, position])
            else:
                found[names[position]] = table.iloc[rows.kept, position].array
    else:
        source = pd.DataFrame(index=rows.index) if X is None and rows.levels else X
        labels = as_vector(by, "by", source, len(rows.kept))
        found["by" if labels.name is None else labels.name] = labels.iloc[rows.kept].array
    columns = pd.DataFrame(found, index=pd.RangeIndex(len(rows.values))).infer_objects()
    if holes := [name for name in columns if is_missing(columns[name]).any()]:
        raise ValueError(f"Values are missing in the by column {listing(holes)}. Fill them in.")
    return columns


def averaging_weights(weights: Any, rows: Rows, X: TableLike | None) -> Array:
    """Return the kept rows' weights, from a column of `X` or from one number per row."""
    if np.isscalar(weights):
        if X is None:
            raise ValueError(f"weights={weights!r} names a column of X, so pass X too.")
        return read_counts(as_table(X).iloc[rows.kept], weights, "X")
    if X is None and len(weights) == len(rows.values):
        return read_counts(pd.DataFrame({"weights": np.asarray(weights)}), "weights", "X")
    vector = as_vector(weights, "weights", X, len(rows.kept))
    return read_counts(vector.iloc[rows.kept].to_frame("weights"), "weights", "X")


def number_groups(columns: pd.DataFrame) -> tuple[Indices, pd.DataFrame]:
    """Return each row's group, and the groups' labels in sorted order."""
    if columns.shape[1] == 0:
        return np.zeros(len(columns), int), pd.DataFrame(index=pd.RangeIndex(1))
    grouped = columns.groupby(list(columns), observed=True)
    return grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)
