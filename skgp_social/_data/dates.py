"""Dates and periods as a number of years."""

import re
import warnings
from datetime import timezone
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .._typing import Array
from .messages import listing

_DAYS_PER_YEAR = 365.25
# One date can fit too few formats, as "1 May" does. So many are asked.
_GUESSES = 12
_DAY_AND_MONTH = re.compile(
    r"\s*(\d{1,2}([/.-])\d{1,2}\2(\d{2}|\d{4})"
    r"|\d{1,2}[ -]?[A-Za-z]{3,9}[ -]?\d{4}|[A-Za-z]{3,9} \d{1,2},? \d{4})(\s.*)?"
)
_ISO_DATE = re.compile(r"\s*\d{4}[-/]\d{2}[-/]\d{2}([T ].*)?")
_UTC_OFFSET = re.compile(r".*:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)")
_QUARTER = re.compile(r"\d{4}-?[Qq][1-4]")


def is_date_text(values: pd.Index) -> bool:
    """Return whether every value is text that is laid out like a full date."""
    return all(
        isinstance(text, str) and (_ISO_DATE.fullmatch(text) or _DAY_AND_MONTH.fullmatch(text))
        for text in values
    )


def only_layout(values: pd.Index, name: Any) -> str | None:
    """Return the one format that reads dates which begin with the day or the month."""
    if not all(isinstance(text, str) and _DAY_AND_MONTH.fullmatch(text) for text in values):
        return None
    text = values.str.strip()
    with warnings.catch_warnings(action="ignore"):  # It warns when it overrules `dayfirst`.
        layouts = {
            guess_datetime_format(date, first)
            for date in text[:_GUESSES]
            for first in (False, True)
        }
    read = {f: pd.to_datetime(text, format=f, errors="coerce") for f in sorted(layouts - {None})}
    whole = [layout for layout, dates in read.items() if not dates.hasnans]
    if not whole or any(not read[layout].equals(read[whole[0]]) for layout in whole):
        raise ValueError(
            f"The column {name!r} has dates as text, such as {listing(text[:3])}, in which "
            "day and month are ambiguous. Convert it with pd.to_datetime(column, format=...)."
        )
    # If day and month were always equal, later dates must settle the order for themselves.
    return str(whole[0]) if len(whole) == 1 else None


def as_dates(values: pd.Index, name: Any, layout: str | None = None) -> pd.DatetimeIndex:
    """Read dates, periods or text, with any time zone. Periods stand at their start."""
    if pd.api.types.infer_dtype(values) == "period":
        return pd.PeriodIndex(values).to_timestamp()
    if pd.api.types.infer_dtype(values) != "string":
        zones = (
            {getattr(value, "tzinfo", None) for value in values} if values.dtype == object else ()
        )
        return pd.to_datetime(values, utc=True) if len(zones) > 1 else pd.DatetimeIndex(values)
    text = values.str.strip()
    if all(_QUARTER.fullmatch(value) for value in text):
        return pd.PeriodIndex(text, freq="Q").to_timestamp()
    has_offset = any(_UTC_OFFSET.fullmatch(value) for value in text)
    if all(_DAY_AND_MONTH.fullmatch(value) for value in text):
        layout = layout or only_layout(values, name) or "mixed"
    else:
        layout = "ISO8601"
    dates = pd.to_datetime(text, format=layout, errors="coerce", utc=has_offset)
    if dates.hasnans:
        raise ValueError(
            f"The column {name!r} must hold numbers, dates, periods or dates as text (2003-02-01), "
            f"but it has {listing(text[dates.isna()])}. Convert it with pd.to_numeric or "
            "pd.to_datetime."
        )
    return dates


def zone_name(dates: pd.DatetimeIndex) -> str | None:
    """Return a name from which the time zone can be rebuilt, or else its first offset from UTC."""
    if dates.tz is None:
        return None
    named = getattr(dates.tz, "key", getattr(dates.tz, "zone", None))
    return str(named or timezone(dates[0].utcoffset()))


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
