"""Whether a panel identifies an effect, and from which comparisons."""

import numpy as np

from .._arrays.groups import Groups
from .._data import Design
from .._effects import Identification
from .._typing import Array, Indices
from ._space import InputSpace

_NOUNS = {"unit": "unit", "time": "period"}
# Of a column's range. Smaller deviations from a mean come from computing it.
_ROUNDING = 1e-9
# So few indicators cost nothing, whatever they stand for.
_FEW_UNITS = 20


def identify(space: InputSpace, position: int, direction: Array, is_linear: bool) -> Identification:
    """Say whether the data identify a change, and from which comparisons."""
    design, mean, schema = space.design, space.mean, space.schema
    # Exact relations hold among the raw covariates, which follow the warped ones.
    warped = [warp.column for warp in space.layout.warps]
    sources = np.append(np.arange(len(direction)), warped).astype(int)
    direction = direction[sources]
    direction[warped] = 0
    hidden_by = mean.confounders(direction)
    if hidden_by is not None:
        if not len(hidden_by):
            return Identification(
                False, "it is collinear with other covariates' unit and period means"
            )
        return Identification.collinear(schema, position, sources[hidden_by])
    is_absorbed = is_linear and mean.needs_between(direction)
    for role, noun in _NOUNS.items() if position in schema.covariates else ():
        codes = design.codes(role)
        if codes is not None and _is_constant_within(design.rows.values[:, position], codes):
            if is_absorbed:
                return Identification(
                    False, f"it never varies within a {noun}, so the fixed effects absorb it"
                )
            note = f"never varies within a {noun}: only differences between {noun}s inform it"
            return Identification(note=note)
    if is_absorbed:
        return Identification(False, "the fixed effects of units and periods absorb it")
    if mean.needs_between(direction):
        return Identification(note="only differences between units or between periods inform it")
    return Identification()


def _is_constant_within(values: Array, codes: Indices) -> bool:
    if not 0 < codes.max() < len(codes) - 1:
        return False
    deviations = values - (Groups.averaging(codes).matrix @ values)[codes]
    return bool(np.abs(deviations).max() <= _ROUNDING * np.ptp(values))


def refuse_names_of_units(design: Design) -> None:
    """Refuse a category that only spells the units out, and so gives each of many a regressor."""
    units, schema = design.codes("unit"), design.schema
    if units is None:
        return
    for position in schema.covariates:
        is_as_fine = schema.n_categories(position) > max(units.max() / 2, _FEW_UNITS)
        if is_as_fine and _is_constant_within(design.rows.values[:, position], units):
            raise ValueError(
                f"The column {schema.names[position]!r} only names the units, which the model "
                "already tells apart. Drop it."
            )
