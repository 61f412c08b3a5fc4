"""The labels of categories and ids."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Labels
from .messages import plain

# Signs that stray onto a label's ends. Others, such as + and <, change its meaning.
_STRAY = " .,;:!?'\""


def as_labels(values: pd.Index) -> list[Any]:
    """Return numbers and text as Python's own, and anything else (a date, a bin) as text."""
    labels = map(plain, values.tolist())
    return [label if isinstance(label, str | int | float) else str(label) for label in labels]


def is_plain_numbers(values: pd.Index) -> bool:
    """Return whether labels are signed integers, which need not be read one by one."""
    return bool(pd.api.types.is_signed_integer_dtype(values.dtype))


def spelling(label: Any) -> str:
    """Reduce a label to what survives a change of case, padding or type."""
    return _tidied(str(plain(label))).casefold().removesuffix(".0").lstrip("0")


def sorted_levels(values: pd.Index, name: Any, is_id: bool = False) -> Labels:
    """Sort the distinct `values`, and refuse any two that may be one label typed twice."""
    if is_plain_numbers(values):
        return np.sort(values.to_numpy(np.int64))
    labels = as_labels(values)
    if not any(isinstance(label, str) for label in labels):
        return np.sort(np.array(labels))
    first: dict[str, Any] = {}
    for label in labels:
        # Case tells generated ids and single letters apart, but not words.
        text = _tidied(str(label))
        twin = first.setdefault(text if is_id or len(text) < 2 else text.casefold(), label)
        if twin is not label:
            raise ValueError(
                f"The column {name!r} has both {twin!r} and {label!r}, which may or may not be "
                "the same. Make them agree, for example with .replace(), or with "
                '.astype(str).str.normalize("NFKC").str.strip().str.lower().'
            )
    return np.array(sorted(labels, key=str), dtype=object)


def _tidied(text: str) -> str:
    """Undo differences in Unicode form, spacing, invisible signs and stray punctuation."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    text = text if text.isprintable() else "".join(filter(str.isprintable, text))
    return text.rstrip(_STRAY).lstrip(_STRAY.replace(".", "")) or text
