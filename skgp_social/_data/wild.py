"""Values that lie so far from all others that they must be codes or mistakes."""

import re
from typing import Any

import numpy as np

from .._typing import Array
from .messages import plain

# Surveys and archives write "missing" as 99, -999, 9998, 8888 and so on.
_MISSING_CODE = re.compile(r"-?(9+[6-9]|88+|77+)(\.9+)?|-9")
# How many times the other values' range a gap must be: for such a code, and for any other value.
_CODE_GAP, _ANY_GAP = 5, 1000
# The range of fewer values says little about where the next may lie.
_FEWEST_OTHERS = 10


def refuse_wild_values(values: Array, name: Any) -> None:
    """Refuse a numeric column whose largest or smallest value would decide any fit on its own."""
    for extreme in (values.min(), values.max()):
        others = values[values != extreme]
        if len(others) < max(_FEWEST_OTHERS, len(values) / 2) or np.ptp(others) == 0:
            continue
        gap = np.abs(others - extreme).min() / np.ptp(others)
        if gap > (_CODE_GAP if _MISSING_CODE.fullmatch(str(plain(extreme))) else _ANY_GAP):
            raise ValueError(
                f"The column {name!r} has the value {plain(extreme)} in "
                f"{len(values) - len(others):,} row(s), while all its others lie between "
                f"{others.min():.4g} and {others.max():.4g}. If that is a code for a missing "
                "value, replace it with NaN. If it is real, pass the column's logarithm or rank."
            )
