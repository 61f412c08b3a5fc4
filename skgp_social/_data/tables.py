"""Turn whatever users pass into pandas objects, without copying or changing it."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d

from .._typing import Key, Mask, TableLike, VectorLike
from .messages import listing, nearest


def as_table(X: TableLike, wanted: Iterable[Any] = ()) -> pd.DataFrame:
    """Return `X` as a pandas frame, with any `wanted` index levels added as columns."""
    if isinstance(X, pd.DataFrame):
        table = X
    elif nw.dependencies.is_into_dataframe(X):
        columns = nw.from_native(X, eager_only=True).iter_columns()
        table = pd.DataFrame({column.name: _from_narwhals(column) for column in columns})
    elif isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise TypeError("The data is a lazy frame. Evaluate it first, for example with .collect().")
    else:
        # A list that mixes ids and numbers would otherwise become all text.
        dtype = object if isinstance(X, list | tuple) else None
        table = pd.DataFrame(check_array(X, dtype=dtype, ensure_all_finite=False), copy=False)
    if table.columns.has_duplicates:
        repeated = listing(table.columns[table.columns.duplicated()].unique())
        raise ValueError(f"More than one column is named {repeated}. Rename or drop the copies.")
    if table.empty:
        raise ValueError(f"The data is empty: it has shape {table.shape}.")
    levels = {
        name: table.index.get_level_values(name)
        for name in wanted
        if isinstance(name, str) and name in table.index.names and name not in table.columns
    }
    return table.assign(**levels) if levels else table


def _from_narwhals(column: Any) -> pd.Series:
    """Convert one column. NumPy alone loses zones, categories, and long integers beside nulls."""
    dtype, is_null = column.dtype, column.is_null().to_numpy()
    if isinstance(dtype, nw.Categorical | nw.Enum):
        declared = dtype.categories if isinstance(dtype, nw.Enum) else None
        if getattr(getattr(column.to_native(), "type", None), "ordered", False):
            declared = column.cat.get_categories().to_list()
        values = pd.Categorical(column.to_list(), declared, ordered=declared is not None)
    elif dtype.is_integer() and is_null.any():
        values = pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), is_null)
    elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
        values = pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(dtype.time_zone)
    else:
        values = column.to_numpy()
    return pd.Series(values, name=column.name)


def as_vector(values: VectorLike, name: str, X: TableLike, n_rows: int) -> pd.Series:
    """Return one value per row of `X` as a series, after checking that the two line up."""
    if isinstance(values, pd.Series):
        vector = values
    elif isinstance(values, pd.api.extensions.ExtensionArray | pd.CategoricalIndex):
        vector = pd.Series(values)
    elif nw.dependencies.is_into_series(values):
        vector = _from_narwhals(nw.from_native(values, series_only=True))
    else:
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise ValueError(f"{name} should be a 1d array, but has shape {array.shape}.")
        vector = pd.Series(array if array.ndim == 1 else column_or_1d(array, warn=True))
    if len(vector) != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows but {name} has {len(vector):,}. Take both from the same frame."
        )
    indexed = isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame)
    if indexed and not X.index.equals(values.index):
        raise ValueError(
            f"X and {name} have different indexes, so their rows may not match: X's starts "
            f"{listing(X.index[:4])}, and {name}'s {listing(values.index[:4])}. Align them with "
            f"{name}.loc[X.index], or pass {name}.to_numpy() to match rows by position."
        )
    return vector


def as_keys(columns: Key | Sequence[Key]) -> list[Any]:
    """Return one column, or several, as a list."""
    return [columns] if isinstance(columns, str | Integral) else list(np.array(columns, object))


def locate(key: Key, names: list[Any], role: str) -> int:
    """Return the position of the column that `key` names, or that it numbers."""
    if not isinstance(key, str | Integral) or isinstance(key, bool):
        raise TypeError(f"{role} must be a column's name or position, not a {type(key).__name__}.")
    if key in names:
        return names.index(key)
    if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    if isinstance(key, str) and not any(isinstance(name, str) for name in names):
        raise ValueError(
            f"{role}={key!r} names no column, since the data has no names. If a transformer "
            'dropped them, call set_output(transform="pandas") on it, or on the pipeline.'
        )
    raise ValueError(f"{role}={key!r} names no column. The nearest are {nearest(key, names)}.")


def is_missing(series: pd.Series) -> Mask:
    """Flag NaN, None, NA, infinity and blank text."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return ~np.isfinite(series.to_numpy())
    if pd.api.types.is_float_dtype(series.dtype):
        return ~np.isfinite(series.to_numpy(float, na_value=np.nan))
    codes, values = distinct(series)
    return np.array([*map(_is_void, values), True])[codes]


def _is_void(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return isinstance(value, float) and not np.isfinite(value)


def distinct(series: pd.Series) -> tuple[Any, Any]:
    """Return each row's code (-1 if null) and the distinct values, as a plain index."""
    try:
        codes, values = pd.factorize(series)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string, a date or a number, but the column "
            f"{series.name!r} holds something else ({error})."
        ) from error
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories[values.codes]
    return codes, values
