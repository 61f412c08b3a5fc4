"""Columns as numbers, and what to say when they hold none."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .messages import listing
from .tables import distinct, is_missing, locate

#: The results of `type_of` that stand for numbers.
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
# Digits with any separators, signs, currency or percent: "1,5", "1 200.5", "$3", "(4)", "12%".
_NUMBER_TEXT = re.compile(r"[\s(+\-\u2212$€£]*[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[\s)%$€£]*")
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[\d.]*\d,\d+([eE][+-]?\d+)?\s*")


def as_numbers(series: pd.Series, name: Any) -> Array:
    """Return a column without missing values as floats, or say why it holds no numbers."""
    if pd.api.types.is_complex_dtype(series.dtype):
        raise ValueError(f"Complex data not supported, but {name!r} is complex.")
    if pd.api.types.is_numeric_dtype(series.dtype):
        return np.asarray(series.to_numpy(float))
    codes, values = distinct(series)
    if type_of(values) not in NUMBERS:
        raise not_numbers(values, name, may_be_category=False)
    return np.asarray(values.to_numpy(float)[codes])


def type_of(values: pd.Index) -> str:
    """Return pandas' name for what the values are, whatever their dtype."""
    return str(pd.api.types.infer_dtype(values.to_numpy(object)))


def not_numbers(values: pd.Index, name: Any, may_be_category: bool) -> ValueError:
    """Return the error for a column with these distinct `values`, with the likeliest repair."""
    if type_of(values) == "timedelta":
        return ValueError(
            f"The column {name!r} holds durations, which have no unit of their own. Divide it by "
            "one, such as pd.Timedelta(days=1)."
        )
    text = [value for value in values if isinstance(value, str)]
    unreadable = [value for value in text if pd.isna(pd.to_numeric(value, errors="coerce"))]
    if any(_DECIMAL_COMMA.fullmatch(value) for value in text):
        repair = (
            'If those are decimal commas, read the file with decimal=","; if they separate '
            'thousands, with thousands=",".'
        )
    else:
        repair = "Convert it with pd.to_numeric, after removing any units."
    if may_be_category:
        repair += ' If the values really are labels, say so with .astype("category").'
    wordy = [value for value in unreadable if not looks_numeric(value)]
    if wordy:
        repair += " Declare marks for missing values with na_values=."
    examples = listing(list(dict.fromkeys(wordy[:2] + unreadable[:2] or text or list(values)))[:4])
    return ValueError(f"The column {name!r} should hold numbers, but has {examples}. {repair}")


def looks_numeric(value: Any) -> bool:
    """Return whether a value is written like a number, in anyone's convention."""
    return _NUMBER_TEXT.fullmatch(str(value)) is not None


def read_counts(table: pd.DataFrame, count: Any, what: str) -> Array:
    """Return a column of population sizes, after checking that each is zero or more."""
    series = table.iloc[:, locate(count, list(table), "count")]
    wrong = is_missing(series)
    counts = as_numbers(series[~wrong], series.name)
    if wrong.any() or (wrong := counts < 0).any():
        raise ValueError(
            f"The counts in {series.name!r} of {what} are missing or negative in the rows "
            f"{listing(table.index[wrong])}. Every cell needs a size of zero or more."
        )
    return counts
