"""Covariates that no fit could use: codes for missing values, and ids."""

import re
from typing import Any

import numpy as np

from .._resources import require_memory
from .._typing import Array
from .messages import plain
from .training import Design

# Surveys and archives write "missing" as 99, -999, 9998, 8888 and so on.
_MISSING_CODE = re.compile(r"-?(9+[6-9]|88+|77+)(\.9+)?|-9")
# How many times the other values' range a gap must be: for such a code, and for any other value.
_CODE_GAP, _ANY_GAP = 5, 1000
# The range of fewer values says little about where the next may lie.
_FEWEST_OTHERS = 10
# Time grows with the square of the indicators, and a fit holds about so many copies of them.
_MOST_INDICATORS, _COPIES = 300, 6


def refuse_wild_values(design: Design) -> None:
    """Refuse a covariate whose largest or smallest value would decide any fit on its own."""
    for position in design.schema.covariates:
        _check_extremes(design.rows.values[:, position], design.schema.names[position])


def _check_extremes(values: Array, name: Any) -> None:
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


def refuse_many_labels(design: Design, most: int = _MOST_INDICATORS) -> None:
    """Refuse a category that is too wide for a model that gives each label an indicator."""
    schema = design.schema
    for position in schema.covariates:
        if (n_labels := schema.n_categories(position)) > most:
            raise ValueError(
                f"The column {schema.names[position]!r} has {n_labels:,} labels, and the limit "
                f"for a covariate is {most}. Drop it if it is an id, or merge its rare labels."
            )
    width = len(schema.covariate_features)
    require_memory(
        _COPIES * width * len(design.y), f"{width:,} covariates and indicators", "Use fewer"
    )
