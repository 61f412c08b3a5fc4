"""Encoded rows as data frames again, for estimators that are not ours."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .columns import LabelColumn
from .schema import Schema


def as_frame(schema: Schema, values: Array) -> pd.DataFrame:
    """Return the user's own columns and labels."""
    columns: dict[Any, Any] = {}
    for column, encoded in zip(schema.columns, values.T, strict=True):
        columns[column.name] = (
            column.decode(encoded) if isinstance(column, LabelColumn) else encoded
        )
        if isinstance(column, LabelColumn) and not column.is_id:
            columns[column.name] = pd.Categorical(columns[column.name])
    return pd.DataFrame(columns)


def as_numeric_frame(schema: Schema, values: Array) -> pd.DataFrame:
    """Return numbers as they are, and one indicator for each level of a category or an id."""
    parts, names = [], []
    for column, encoded in zip(schema.columns, values.T, strict=True):
        if isinstance(column, LabelColumn):
            parts.append(encoded[:, None] == np.arange(len(column.levels)))
            names += [f"{column.name}_{code}" for code in range(len(column.levels))]
        else:
            parts.append(encoded[:, None])
            names.append(str(column.name))
    return pd.DataFrame(np.hstack(parts, dtype=float), columns=names)
