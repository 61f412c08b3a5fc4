"""Dates and periods as a number of years."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .messages import listing

_DAYS_PER_YEAR = 365.25
_DAY_OR_MONTH_FIRST = re.compile(r"\s*\d{1,2}([/.-])\d{1,2}\1(\d{2}|\d{4})(\s.*)?")
_ISO_DATE = re.compile(r"\s*\d{4}-\d{2}-\d{2}([T ].*)?")
_QUARTER = re.compile(r"\d{4}-?[Qq][1-4]")


def is_date_text(values: pd.Index) -> bool:
    """Return whether every value is text that is laid out like a full date."""
    return all(
        isinstance(text, str) and (_ISO_DATE.fullmatch(text) or _DAY_OR_MONTH_FIRST.fullmatch(text))
        for text in values
    )


def as_dates(values: pd.Index, name: Any) -> pd.DatetimeIndex:
    """Read dates, periods or ISO text. Periods stand at their start."""
    if pd.api.types.infer_dtype(values) == "period":
        return pd.PeriodIndex(values).to_timestamp()
    if pd.api.types.infer_dtype(values) != "string":
        # Local clock time, so that midnight on the first of a month stays in that month.
        return pd.DatetimeIndex(values).tz_localize(None)
    text = values.str.strip()
    if ambiguous := [value for value in text if _DAY_OR_MONTH_FIRST.fullmatch(value)]:
        raise ValueError(
            f"The column {name!r} has dates as text, such as {listing(ambiguous[:3])}, in which "
            "day and month are ambiguous. Convert it with pd.to_datetime(column, format=...)."
        )
    if all(_QUARTER.fullmatch(value) for value in text):
        return pd.PeriodIndex(text, freq="Q").to_timestamp()
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:
        raise ValueError(
            f"The column {name!r} must hold numbers, dates, periods or ISO dates (2003-02-01), "
            f"but it has {listing(text[dates.isna()])}. Convert it with pd.to_numeric or "
            "pd.to_datetime."
        )
    return dates.tz_localize(None)


def is_monthly(dates: pd.DatetimeIndex) -> bool:
    """Return whether distinct `dates` lie whole months apart, as years and quarters do."""
    same_day = len(set(np.minimum(dates.day, 28))) == 1
    return same_day and (12 * dates.year + dates.month).is_unique


def as_years(dates: pd.DatetimeIndex, monthly: bool) -> Array:
    """Count years by the calendar if `monthly`, so that all months are equal, or else by days."""
    if monthly:
        days = np.minimum(dates.day, 28) - 1
        return np.asarray(dates.year + (dates.month - 1) / 12 + days / _DAYS_PER_YEAR)
    days = (dates.to_numpy() - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    return np.asarray(2000 + days / _DAYS_PER_YEAR)
