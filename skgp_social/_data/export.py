"""Encoded rows as data frames again, for estimators that are not ours."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .columns import Column, LabelColumn
from .schema import Schema


def as_frame(schema: Schema, values: Array, ids_as_categories: bool = False) -> pd.DataFrame:
    """Return the user's own columns and labels. Categories are those of the training data."""
    columns: dict[Any, Any] = {}
    for column, encoded in _read(schema, values):
        columns[column.name] = (
            column.decode(encoded) if isinstance(column, LabelColumn) else encoded
        )
        if isinstance(column, LabelColumn) and (ids_as_categories or not column.is_id):
            codes = np.where(encoded < len(column.levels), encoded, -1).astype(int)
            columns[column.name] = pd.Categorical.from_codes(codes, column.levels)
    return pd.DataFrame(columns)


def as_numeric_frame(schema: Schema, values: Array) -> pd.DataFrame:
    """Return numbers as they are, and one indicator for each level of a category or an id."""
    parts, names = [], []
    for column, encoded in _read(schema, values):
        if isinstance(column, LabelColumn):
            parts.append(encoded[:, None] == np.arange(len(column.levels)))
            names += [f"{column.name}_{code}" for code in range(len(column.levels))]
        else:
            parts.append(encoded[:, None])
            names.append(str(column.name))
    return pd.DataFrame(np.hstack(parts, dtype=float), columns=names)


def _read(schema: Schema, values: Array) -> list[tuple[Column, Array]]:
    return [(c, values[:, i]) for i, c in enumerate(schema.columns) if i not in schema.unread]
