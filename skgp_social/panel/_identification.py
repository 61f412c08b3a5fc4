"""Whether a panel identifies an effect, and from which comparisons."""

import numpy as np

from .._arrays.groups import Groups
from .._data import Design
from .._effects import Identification
from .._typing import Array, Indices
from ._mean import LinearMean

_NOUNS = {"unit": "unit", "time": "period"}
# Of a column's range. Smaller deviations from a mean come from computing it.
_ROUNDING = 1e-9


def identify(design: Design, mean: LinearMean, position: int, direction: Array) -> Identification:
    """Say whether the data identify a change, and from which comparisons."""
    schema, values = design.schema, design.rows.values[:, position]
    hidden_by = mean.confounders(direction)
    if hidden_by is not None:
        if not len(hidden_by):
            return Identification(
                False, "it is collinear with other covariates' unit and period means"
            )
        return Identification.collinear(schema, position, hidden_by)
    for role, noun in _NOUNS.items() if position in schema.covariates else ():
        codes = design.codes(role)
        if codes is not None and _is_constant_within(values, codes):
            note = f"never varies within a {noun}: only differences between {noun}s inform it"
            return Identification(note=note)
    if mean.needs_between(direction):
        return Identification(note="only differences between units or between periods inform it")
    return Identification()


def _is_constant_within(values: Array, codes: Indices) -> bool:
    if not 0 < codes.max() < len(codes) - 1:
        return False
    deviations = values - (Groups.averaging(codes).matrix @ values)[codes]
    return bool(np.abs(deviations).max() <= _ROUNDING * np.ptp(values))
