"""What one column is, learned from the training data, and its encoding as numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._typing import Array, Labels
from . import dates
from .messages import listing, plain
from .tables import distinct, is_missing

#: What a role asks of its column. A covariate may be a number, a date or a category.
Kind = Literal["covariate", "number", "time", "id"]
#: What an estimator asks of its outcome.
Outcome = Literal["number", "binary", "either"]

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
_DATES = {"datetime", "datetime64", "date", "period"}
# Digits with any separators, signs, currency or percent: "1,5", "1 200.5", "$3", "(4)", "12%".
_NUMBER_TEXT = re.compile(r"[\s(+\-\u2212$€£]*[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[\s)%$€£]*")
_YEAR = r"\s*(1[6-9]|2[01])\d\d\s*"
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[\d.]*\d,\d+([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Column:
    """A column of numbers, which encode as themselves."""

    name: Any

    def encode(self, series: pd.Series) -> Array:
        """Return complete values as floats."""
        return as_numbers(series, self.name)

    def encode_values(self, values: Iterable[Any]) -> Array:
        """Return a few values that were typed as arguments as floats."""
        series = pd.Series(list(values), name=self.name)
        if is_missing(series).any():
            raise ValueError(f"Expected values of {self.name!r}, but got {listing(series)}.")
        return self.encode(series)

    def decode(self, values: Array) -> Labels:
        """Return encoded training values as users wrote them."""
        whole = np.all((values == np.round(values)) & (np.abs(values) < 1e15))
        return values.astype(np.int64) if whole else values


@dataclass(frozen=True)
class DateColumn(Column):
    """Dates, which encode as years. `seen` holds the training dates, sorted."""

    seen: Labels
    monthly: bool

    def encode(self, series: pd.Series) -> Array:
        codes, values = distinct(series)
        if _type_of(values) in _NUMBERS:
            raise TypeError(
                f"The column {self.name!r} held dates when the model was fitted, but now holds "
                f"numbers ({listing(values)}). Pass dates."
            )
        return dates.as_years(dates.as_dates(values, self.name), self.monthly)[codes]

    def decode(self, values: Array) -> Labels:
        years = dates.as_years(pd.DatetimeIndex(self.seen), self.monthly)
        return self.seen[np.searchsorted(years, values).clip(max=len(years) - 1)]


@dataclass(frozen=True)
class LabelColumn(Column):
    """Categories or ids, which encode as positions among the sorted `levels`.

    If `open_ended`, as ids are, new labels get positions of their own, past the last level.
    """

    levels: Labels
    is_id: bool
    open_ended: bool

    def encode(self, series: pd.Series) -> Array:
        codes, values = distinct(series)
        labels = _as_labels(values)
        known = {level: position for position, level in enumerate(self.levels.tolist())}
        new = [label for label in labels if label not in known]
        if new:
            self._check_new(new)
        known |= {label: len(known) + position for position, label in enumerate(new)}
        return np.array([known[label] for label in labels], float)[codes]

    def decode(self, values: Array) -> Labels:
        codes = values.astype(int)
        extra = np.arange(1, codes.max(initial=0) - len(self.levels) + 2)
        # New levels' labels are not kept, so they get ones that no known level has.
        if self.levels.dtype == object:
            return np.append(self.levels, [f"new level {i}" for i in extra])[codes]
        return (np.append(self.levels, self.levels.max() + extra) if len(extra) else self.levels)[
            codes
        ]

    def _check_new(self, new: list[Any]) -> None:
        known = {_spelling(level): level for level in self.levels.tolist()}
        if respelt := [label for label in new if _spelling(label) in known]:
            raise ValueError(
                f"The column {self.name!r} has {listing(respelt)} where the training data had "
                f"{listing(known[_spelling(label)] for label in respelt)}. Use the same labels."
            )
        retyped = {isinstance(label, str) for label in new}.isdisjoint(
            isinstance(level, str) for level in known.values()
        )
        if retyped or not self.open_ended:
            raise ValueError(
                f"The column {self.name!r} has {listing(new)}, which the training data lacks: "
                f"it had {listing(self.levels, most=12)}. Recode those rows, or drop them."
            )


def learn_column(series: pd.Series, name: Any, kind: Kind) -> Column:
    """Decide what a column without missing values is."""
    if kind == "number" or (kind != "id" and pd.api.types.is_numeric_dtype(series.dtype)):
        return Column(name)
    codes, values = distinct(series)
    held, declared = _type_of(values), isinstance(series.dtype, pd.CategoricalDtype)
    if kind == "id":
        return LabelColumn(name, _levels(values, name, is_id=True), is_id=True, open_ended=True)
    if kind == "time" or not declared:
        if held in _NUMBERS:
            return Column(name)
        numeric = np.array([_NUMBER_TEXT.fullmatch(str(value)) is not None for value in values])
        mostly_numeric = max(numeric.mean(), numeric[codes].mean()) >= 0.5
        worded = held == "string" and (not mostly_numeric or values.str.fullmatch(_YEAR).all())
        if held in _DATES or dates.is_date_text(values) or (kind == "time" and worded):
            seen = dates.as_dates(values, name).unique().sort_values()
            return DateColumn(name, seen.to_numpy(), dates.is_monthly(seen))
        if kind == "time" or mostly_numeric:
            raise _not_numbers(values, name, may_be_category=kind == "covariate")
    if len(values) > max(10, len(series) / 2):
        raise ValueError(
            f"The column {name!r} has {len(values):,} different labels in {len(series):,} rows "
            f"({listing(values, most=3)}), too many for a category. Drop it if it is an id or a "
            "remark, and convert it with pd.to_numeric if it is a number."
        )
    return LabelColumn(name, _levels(values, name), is_id=False, open_ended=False)


def learn_outcome(series: pd.Series, kind: Outcome) -> Column:
    """Decide whether an outcome has two values, which then encode as 0 and 1."""
    if kind == "number" or pd.api.types.is_complex_dtype(series.dtype):
        return Column(series.name)
    values = distinct(series)[1]
    if len(values) == 2:
        return LabelColumn(series.name, _levels(values, series.name), is_id=False, open_ended=False)
    if kind == "binary":
        fractional = _type_of(values) == "floating" and (values % 1 != 0).any()
        found = "is continuous" if fractional else f"has {len(values):,} class(es)"
        raise ValueError(
            f"Only binary classification is supported, but y {found}: {listing(values)}."
        )
    return Column(series.name)


def as_numbers(series: pd.Series, name: Any) -> Array:
    """Return a column without missing values as floats, or say why it holds no numbers."""
    if pd.api.types.is_complex_dtype(series.dtype):
        raise ValueError(f"Complex data not supported, but {name!r} is complex.")
    if pd.api.types.is_numeric_dtype(series.dtype):
        return np.asarray(series.to_numpy(float))
    codes, values = distinct(series)
    if _type_of(values) not in _NUMBERS:
        raise _not_numbers(values, name, may_be_category=False)
    return np.asarray(values.to_numpy(float)[codes])


def _type_of(values: pd.Index) -> str:
    return str(pd.api.types.infer_dtype(values.to_numpy(object)))


def _not_numbers(values: pd.Index, name: Any, may_be_category: bool) -> ValueError:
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
    wordy = [value for value in unreadable if not _NUMBER_TEXT.fullmatch(value)]
    if wordy:
        repair += " Declare marks for missing values with na_values=."
    examples = listing(list(dict.fromkeys(wordy[:2] + unreadable[:2] or text or list(values)))[:4])
    return ValueError(f"The column {name!r} should hold numbers, but has {examples}. {repair}")


def _as_labels(values: pd.Index) -> list[Any]:
    """Return numbers and text as Python's own, and anything else (a date, a bin) as text."""
    labels = map(plain, values.tolist())
    return [label if isinstance(label, str | int | float) else str(label) for label in labels]


def _spelling(label: Any) -> str:
    """Reduce a label to what survives a change of case, padding or type."""
    return str(plain(label)).strip().casefold().removesuffix(".0").lstrip("0")


def _levels(values: pd.Index, name: Any, is_id: bool = False) -> Labels:
    labels = _as_labels(values)
    if not any(isinstance(label, str) for label in labels):
        return np.sort(np.array(labels))
    first: dict[str, Any] = {}
    for label in labels:
        # Case tells generated ids and single letters apart, but not words.
        text = str(label).strip()
        if (
            twin := first.setdefault(text if is_id or len(text) < 2 else text.casefold(), label)
        ) is not label:
            raise ValueError(
                f"The column {name!r} has both {twin!r} and {label!r}, which may or may not be "
                "the same. Make them agree, for example with .astype(str).str.strip().str.lower()."
            )
    return np.array(sorted(labels, key=str), dtype=object)
