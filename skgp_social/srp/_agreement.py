"""Refuse a census frame whose labels or values disagree with the survey's."""

import numpy as np
import pandas as pd

from .._data import listing, plain
from .._typing import Array
from ._encoding import Encoding, Predictor

# Values closer than this many standard deviations are the same, stored at another precision.
_TOLERANCE = 1e-4


def check_agreement(
    table: pd.DataFrame, frame: Array, counts: Array, survey: Array, encoding: Encoding
) -> None:
    """Compare the encoded rows of the `frame`, read from `table`, with those of the `survey`."""
    if encoding.n_areas:
        _check_areas(table, frame, encoding)
    for predictor in encoding.predictors:
        if predictor.of_area:
            _check_area_covariate(table, frame, survey, encoding, predictor)
        elif not predictor.continuous:
            _check_levels(frame, encoding, predictor)
        else:
            _check_range(frame[:, predictor.position], counts, encoding, predictor)


def _check_areas(table: pd.DataFrame, frame: Array, encoding: Encoding) -> None:
    """Refuse a frame of the whole country in which some areas go by other names."""
    position = encoding.schema.roles["area"]
    column, codes = encoding.schema.columns[position], frame[:, position]
    present, known = np.unique(codes), np.arange(encoding.n_areas)
    lacking, new = np.setdiff1d(known, present), codes >= len(known)
    if len(lacking) and new.any() and 2 * len(present) >= len(known):
        raise ValueError(
            f"In {column.name!r}, only the survey has {listing(column.decode(lacking))} "
            f"and only the frame has {listing(table[column.name][new].unique())}. Use "
            "the same labels in both, or drop the respondents who are outside the frame."
        )


def _check_range(values: Array, counts: Array, encoding: Encoding, predictor: Predictor) -> None:
    """Refuse a number that is in other units in the frame, such as ages as codes of bands."""
    low, high = predictor.levels[[0, -1]]
    if counts @ ((values < low) | (values > high)) > counts.sum() / 2:
        raise ValueError(
            f"The frame's {encoding.schema.names[predictor.position]!r} runs from {values.min():g} "
            f"to {values.max():g}, mostly outside the survey's {low:g} to {high:g}. Use the same "
            "units or bands in both."
        )


def _check_levels(frame: Array, encoding: Encoding, predictor: Predictor) -> None:
    distinct = np.unique(frame[:, predictor.position])
    gaps = np.abs(distinct[:, None] - predictor.levels).min(axis=1)
    if len(new := distinct[gaps > _TOLERANCE * predictor.scale]):
        name = encoding.schema.names[predictor.position]
        raise ValueError(
            f"The frame's {name!r} has {listing(new)}, but the survey's has "
            f"only {listing(predictor.levels, most=12)}. Recode or merge those levels."
        )


def _check_area_covariate(
    table: pd.DataFrame, frame: Array, survey: Array, encoding: Encoding, predictor: Predictor
) -> None:
    schema, position, area = encoding.schema, predictor.position, encoding.schema.roles["area"]
    areas = frame[:, area].astype(int)
    expected = np.full(max(areas.max() + 1, encoding.n_areas), np.nan)
    expected[survey[:, area].astype(int)] = survey[:, position]
    differs = np.abs(frame[:, position] - expected[areas]) > _TOLERANCE * predictor.scale
    # A rare trait can be constant within the survey's areas by chance. The frame then has
    # both the survey's value and another in most of them.
    shares = np.bincount(areas, differs) / np.bincount(areas).clip(min=1)
    if differs.any() and np.mean((shares > 0) & (shares < 1)) < 0.5:
        row, column = differs.argmax(), schema.columns[position]
        place, theirs = (plain(table[schema.names[i]].iloc[row]) for i in (area, position))
        raise ValueError(
            f"{column.name!r} describes areas, but for {place!r} the survey has "
            f"{listing(column.decode(expected[areas[[row]]]))} and the frame has {theirs!r} "
            f"({np.count_nonzero(shares):,} areas differ). Join it to both from one table."
        )
