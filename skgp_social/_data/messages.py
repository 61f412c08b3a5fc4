"""Phrases that error messages share, and the checks of parameters."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar


def plain(value: Any) -> Any:
    """Return a label as users would write it: no NumPy type, and 3 rather than 3.0."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value


def listing(values: Iterable[Any], most: int = 6) -> str:
    """List the first few values, and count the rest."""
    items = list(values)
    shown = ", ".join(repr(plain(item)) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def nearest(name: Any, names: Iterable[Any]) -> str:
    """List the names that are closest to a misspelt one."""
    by_text = {str(candidate).casefold(): candidate for candidate in names}
    close = get_close_matches(str(name).casefold(), by_text, n=3, cutoff=0)
    return listing(by_text[text] for text in close)


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse a parameter that is not one of its `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def check_number(name: str, value: Any, least: float, most: float = np.inf) -> None:
    """Refuse a parameter that is out of range. scikit-learn's own check lets NaN pass."""
    if np.isnan(check_scalar(value, name, Real, min_val=least, max_val=most)):
        raise ValueError(f"{name} must be a number, not NaN.")


def counted(number: Any, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
