"""What one column is, learned from the training data, and its encoding as numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from .._storage import stored
from .._typing import Array, Indices, Labels
from . import dates
from .labels import as_labels, is_plain_numbers, sorted_levels, spelling
from .messages import listing
from .numbers import NUMBERS, as_numbers, looks_numeric, not_numbers, type_of
from .tables import distinct, is_missing

#: What a role asks of its column. A covariate may be a number, a date or a category.
Kind = Literal["covariate", "number", "time", "id"]
#: What an estimator asks of its outcome. "either" is a number or two labels, and "any" may also be
#: several labels.
Outcome = Literal["number", "binary", "ordered", "either", "any"]

_DATES = {"datetime", "datetime64", "date", "period"}
_YEAR = r"\s*(1[6-9]|2[01])\d\d\s*"
# Text with more labels than this, and fewer than two rows for each, is an id or a remark.
_FEW_LABELS = 10
# An outcome with more is a number, or free text.
_MOST_ANSWERS = 30


@stored("number_column")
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


@stored("date_column")
@dataclass(frozen=True)
class DateColumn(Column):
    """Dates, which encode as years.

    Attributes
    ----------
    seen : ndarray
        The training dates, sorted. With a `zone` they are in UTC, unless they are `monthly`.
    monthly : bool
    zone : str or None
        The time zone in which dates without one are read.
    layout : str or None
        The format of dates as text that begin with the day or the month.
    """

    seen: Labels
    monthly: bool
    zone: str | None = None
    layout: str | None = None

    @classmethod
    def of(cls, values: pd.Index, name: Any) -> Self:
        """Learn from a column's distinct `values`."""
        layout = dates.only_layout(values, name)
        found = dates.as_dates(values, name, layout).unique().sort_values()
        column = cls(name, np.empty(0), dates.is_monthly(found), dates.zone_name(found), layout)
        return replace(column, seen=column._on_one_clock(found).to_numpy())

    def encode(self, series: pd.Series) -> Array:
        codes, values = distinct(series)
        if type_of(values) in NUMBERS:
            raise TypeError(
                f"The column {self.name!r} held dates when the model was fitted, but now holds "
                f"numbers ({listing(values)}). Pass dates."
            )
        found = self._on_one_clock(dates.as_dates(values, self.name, self.layout))
        return dates.as_years(found, self.monthly)[codes]

    def decode(self, values: Array) -> Labels:
        seen = pd.DatetimeIndex(self.seen)
        places = np.searchsorted(dates.as_years(seen, self.monthly), values).clip(max=len(seen) - 1)
        if self.zone and not self.monthly:
            seen = seen.tz_localize("UTC").tz_convert(self.zone).tz_localize(None)
        return np.asarray(seen.to_numpy()[places])

    def _on_one_clock(self, found: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Months go by the local clock, so that midnight on the first stays in its month."""
        if self.zone is None:
            return found.tz_localize(None)
        if found.tz is None:
            found = found.tz_localize(self.zone, np.ones(len(found), bool), "shift_forward")
        return found.tz_convert(self.zone if self.monthly else "UTC").tz_localize(None)


@stored("label_column")
@dataclass(frozen=True)
class LabelColumn(Column):
    """Categories or ids, which encode as positions among the sorted `levels`.

    If `open_ended`, as ids are, new labels get positions of their own, past the last level.
    `order` has the positions in the order that the user declared, which sets the reference level.
    """

    levels: Labels
    is_id: bool
    open_ended: bool
    order: Indices | None = None

    def encode(self, series: pd.Series) -> Array:
        codes, values = distinct(series)
        if is_plain_numbers(values) and self.levels.dtype.kind == "i":
            places = pd.Index(self.levels).get_indexer(values)
            if places.min() >= 0:
                return places.astype(float)[codes]
        labels = as_labels(values)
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
        levels = np.append(self.levels, self.levels.max() + extra) if len(extra) else self.levels
        return levels[codes]

    def _check_new(self, new: list[Any]) -> None:
        known = {spelling(level): level for level in self.levels.tolist()}
        if respelt := [label for label in new if spelling(label) in known]:
            raise ValueError(
                f"The column {self.name!r} has {listing(respelt)} where the training data had "
                f"{listing(known[spelling(label)] for label in respelt)}. Use the same labels."
            )
        retyped = {isinstance(label, str) for label in new}.isdisjoint(
            isinstance(level, str) for level in known.values()
        )
        if retyped or not self.open_ended:
            raise ValueError(
                f"The column {self.name!r} has {listing(new)}, which the training data lacks: "
                f"it had {listing(self.levels, most=12)}. Recode those rows, or drop them."
            )


@stored("answers")
@dataclass(frozen=True)
class Answers(LabelColumn):
    """An outcome's labels, with `levels` in any declared order. The last of two is the event."""

    is_ordered: bool = False


def learn_column(series: pd.Series, name: Any, kind: Kind) -> Column:
    """Decide what a column without missing values is."""
    if kind == "number" or (kind != "id" and pd.api.types.is_numeric_dtype(series.dtype)):
        return Column(name)
    codes, values = distinct(series)
    held, declared = type_of(values), isinstance(series.dtype, pd.CategoricalDtype)
    if kind == "id":
        return LabelColumn(
            name, sorted_levels(values, name, is_id=True), is_id=True, open_ended=True
        )
    if kind == "time" or not declared:
        if held in NUMBERS:
            return Column(name)
        numeric = np.array([looks_numeric(value) for value in values])
        mostly_numeric = max(numeric.mean(), numeric[codes].mean()) >= 0.5
        worded = held == "string" and (not mostly_numeric or values.str.fullmatch(_YEAR).all())
        if held in _DATES or dates.is_date_text(values) or (kind == "time" and worded):
            return DateColumn.of(values, name)
        if kind == "time" or mostly_numeric or held == "timedelta":
            raise not_numbers(values, name, may_be_category=kind == "covariate")
    if len(values) > max(_FEW_LABELS, len(series) / 2):
        raise ValueError(
            f"The column {name!r} has {len(values):,} different labels in {len(series):,} rows "
            f"({listing(values, most=3)}), too many for a category. Drop it if it is an id or a "
            "remark, and convert it with pd.to_numeric if it is a number."
        )
    if declared and len({isinstance(value, str) for value in values}) > 1:
        raise ValueError(
            f"The column {name!r} is a number with labels on only some of its values "
            f"({listing(value for value in values if isinstance(value, str))}). Read the file with "
            "convert_categoricals=False to keep the numbers, or use .astype(str) for labels."
        )
    levels = sorted_levels(values, name)
    return LabelColumn(
        name, levels, is_id=False, open_ended=False, order=_declared_order(series, levels)
    )


def _declared_order(series: pd.Series, levels: Labels) -> Indices | None:
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return None
    places = pd.Index(levels).get_indexer(as_labels(series.dtype.categories))
    return np.asarray(places[places >= 0])


def learn_outcome(series: pd.Series, kind: Outcome) -> Column:
    """Decide whether an outcome has labels, which encode as 0, 1, ... in any declared order."""
    if kind == "number" or pd.api.types.is_complex_dtype(series.dtype):
        return Column(series.name)
    values, declared = distinct(series)[1], isinstance(series.dtype, pd.CategoricalDtype)
    is_number = type_of(values) in NUMBERS and not declared
    fractional = (
        is_number and type_of(values) == "floating" and (values.to_numpy(float) % 1 != 0).any()
    )
    found = "is continuous" if fractional else f"has {len(values):,} class(es)"
    if kind == "binary" and len(values) != 2:
        raise ValueError(
            f"Only binary classification is supported, but y {found}: {listing(values)}."
        )
    is_numeric_text = (
        not declared and np.mean([looks_numeric(v) for v in values[:_MOST_ANSWERS]]) > 0.5
    )
    if len(values) != 2 and (
        kind == "either" or (kind == "any" and (is_number or is_numeric_text))
    ):
        return Column(series.name)
    if len(values) != 2 and (fractional or not 1 < len(values) <= _MOST_ANSWERS):
        raise ValueError(
            f"y must have 2 to {_MOST_ANSWERS} answers, but {found}: {listing(values)}."
        )
    if kind == "ordered" and len(values) > 2 and not (declared or is_number):
        raise ValueError(
            f"The order of the answers {listing(values)} is unknown. Declare it, with "
            "pd.Categorical(y, categories=[...], ordered=True)."
        )
    levels = sorted_levels(values, series.name)
    order = _declared_order(series, levels)
    is_ordered = kind == "ordered" or (declared and series.dtype.ordered)
    return Answers(
        series.name,
        levels if order is None else levels[order],
        False,
        False,
        is_ordered=bool(is_ordered),
    )
