"""What each predictor of a survey is, in an order that no label or row order affects.

Folds, forests and boosting depend on the order of rows and columns. Deriving that order from
the data makes a seeded fit the same however the survey was sorted, named or scaled.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from .._arrays.span import Span
from .._data import Design, LabelColumn, Schema, listing
from .._likelihoods import Bernoulli, Family, Gaussian
from .._storage import stored
from .._typing import Array, Indices

# A number with no more distinct values than this is a factor too.
_MOST_LEVELS = 12
# It must also have this many respondents for each value.
_ROWS_PER_LEVEL = 5
# Any other number is linear between its quintiles, which allows a rise and a fall.
_CONTINUOUS_KNOTS = np.linspace(0.0, 1.0, 6)
# With fewer repeat respondents in areas, any column may look constant within them.
_FEWEST_REPEATS = 10
# Of a column's range. Smaller differences within an area come from arithmetic.
_ROUNDING = 1e-9
# A column that tells areas apart, and that at most this share of repeat respondents contradict,
# was meant to describe them. It tells them apart if no value has more than the second share.
_STRAY_SHARE, _COMMONEST_SHARE = 0.01, 0.8
#: Standardised values keep this many decimals, so that ties stay tied in any unit or precision.
DECIMALS = 4


@stored("predictor")
@dataclass(frozen=True)
class Predictor:
    """One column. `levels` are its codes, its few values, or quantiles if it is `continuous`.

    `shares` are the means of its indicators.
    """

    position: int
    categorical: bool
    of_area: bool
    continuous: bool
    levels: Array
    centre: float
    scale: float
    shares: Array

    def number(self, values: Array) -> Array:
        """Return the standardised column, with shape (n, 1)."""
        return (values[:, [self.position]] - self.centre) / self.scale

    def indicators(self, values: Array) -> Array:
        """Return one column per level. A number between two levels is shared between them."""
        column = values[:, [self.position]]
        if self.categorical and (len(self.levels) > 2 or self.of_area):
            return (column == self.levels).astype(float)
        ranks = np.arange(len(self.levels))
        return np.maximum(1 - np.abs(np.interp(column, self.levels, ranks) - ranks), 0.0)


@stored("survey_encoding")
@dataclass(frozen=True)
class Encoding:
    """The survey's predictors, its areas and its outcome.

    Attributes
    ----------
    span : Span
        Of the covariates' features, to tell which effects are identified.
    area_ranks : ndarray of shape (n_areas,)
        Each area code's place in our own order.
    centre, scale : float
        Learners see ``(y - centre) / scale``, which is 0 or 1 if the outcome has two values.
    n_answers : int
        The number of answers if there are more than two, and otherwise zero.
    """

    schema: Schema
    predictors: tuple[Predictor, ...]
    span: Span
    area_ranks: Indices
    likelihood: Family
    centre: float
    scale: float
    n_answers: int = 0

    @classmethod
    def of(cls, design: Design) -> Self:
        """Classify the columns of a survey."""
        values, areas = design.rows.values, design.codes("area")
        y = (design.y - design.y.mean()) / (design.y.std() or 1.0)
        found = [_predictor(design.schema, values, i, areas) for i in design.schema.covariates]
        predictors = sorted(
            (predictor for predictor in found if len(predictor.levels) > 1),
            key=lambda p: (
                len(p.levels),
                round(float(np.sin(p.number(values)[:, 0] + y).sum()), DECIMALS - 1),
            ),
        )
        ranks = np.empty(0, int)
        if areas is not None:
            mixed = y + sum(
                p.number(values)[:, 0] * np.log(2 + i) for i, p in enumerate(predictors)
            )
            marks = np.bincount(areas, np.sin(mixed + 1)).round(DECIMALS)
            ranks = np.argsort(np.lexsort((marks, -np.bincount(areas))))
        # A region may have no respondents, as an area may.
        regions = {p.position for p in predictors if p.of_area and p.categorical}
        columns = tuple(
            replace(column, open_ended=True)
            if isinstance(column, LabelColumn) and i in regions
            else column
            for i, column in enumerate(design.schema.columns)
        )
        likelihood = Bernoulli() if (n_labels := len(design.answers)) else Gaussian()
        centre, scale = (0.0, 1.0) if n_labels else (design.y.mean(), design.y.std() or 1.0)
        schema = replace(design.schema, columns=columns)
        span = Span.of(schema.expand(values)[:, schema.covariate_features])
        return cls(
            schema,
            tuple(predictors),
            span,
            ranks,
            likelihood,
            float(centre),
            float(scale),
            n_labels * (n_labels > 2),
        )

    @property
    def n_areas(self) -> int:
        """The number of areas with respondents."""
        return len(self.area_ranks)

    def restore(self, standardised: Array) -> Array:
        """Return means of the standardised outcome in the outcome's own units."""
        return self.centre + self.scale * standardised

    def areas(self, values: Array) -> Indices:
        """Return each row's area, largest first. New areas come after `n_areas`."""
        if not self.n_areas:
            return np.zeros(len(values), int)
        codes = values[:, self.schema.roles["area"]].astype(int)
        return np.where(codes < self.n_areas, self.area_ranks[codes % self.n_areas], codes)

    def compact(self, values: Array) -> Array:
        """Return numbers and indicators, without the area, for trees and neighbours."""
        parts = [
            p.indicators(values)[:, len(p.levels) == 2 :] if p.categorical else p.number(values)
            for p in self.predictors
        ]
        return np.hstack(parts or [np.zeros((len(values), 1))]).round(DECIMALS).astype(np.float32)


def _predictor(schema: Schema, values: Array, position: int, areas: Indices | None) -> Predictor:
    column, categorical = values[:, position], schema.n_categories(position) > 0
    levels, of_area = np.unique(column), False
    if areas is not None and areas.max() > 0 and len(areas) - areas.max() > _FEWEST_REPEATS:
        by_area = np.empty(areas.max() + 1)
        by_area[areas] = column
        of_area = bool(np.abs(by_area[areas] - column).max() <= _ROUNDING * np.ptp(column))
        if not of_area:
            _refuse_strays(schema, column, position, areas)
    categorical |= len(levels) == 2 and not of_area
    continuous = not categorical and len(levels) > min(
        _MOST_LEVELS, max(len(column) / _ROWS_PER_LEVEL, 2)
    )
    if continuous:
        levels = np.unique(np.quantile(column, _CONTINUOUS_KNOTS))
    centre, scale = float(column.mean()), float(column.std()) or 1.0
    found = Predictor(position, categorical, of_area, continuous, levels, centre, scale, levels)
    return replace(found, shares=found.indicators(values).mean(axis=0))


def _refuse_strays(schema: Schema, column: Array, position: int, areas: Indices) -> None:
    """Refuse a covariate of areas that a few respondents have another value of."""
    most = max(_STRAY_SHARE * (len(areas) - areas.max()), 1)
    by_area = np.empty(areas.max() + 1)
    by_area[areas] = column
    if len(np.unique(areas[by_area[areas] != column])) > most:
        return
    strays = column != pd.Series(column).groupby(areas).transform("median").to_numpy()
    commonest = np.unique(column, return_counts=True)[1].max()
    if strays.sum() <= most and commonest < _COMMONEST_SHARE * len(column):
        places = schema.columns[schema.roles["area"]].decode(1.0 * np.unique(areas[strays]))
        raise ValueError(
            f"{schema.names[position]!r} describes areas, but {strays.sum():,} respondent(s) in "
            f"{listing(places)} have another value than the rest of theirs. Join it to the survey "
            "from a table with one row per area."
        )
