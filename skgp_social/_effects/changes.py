"""The moves of a covariate whose effects are estimated, and whether the data identify them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data import Column, LabelColumn, Schema, listing, plain
from .._data.columns import DateColumn
from .._typing import Array, Indices

#: How long a change has lasted: a number of periods, "same period" or "sustained".
Horizon = int | str


class Contrast(NamedTuple):
    """At each row, a signed sum of the mean outcome at some variants of that row.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        The encoded rows as they are.
    variants : sequence of ndarray of shape (n_rows, n_columns)
    signs : ndarray of shape (n_rows, n_variants)
    """

    values: Array
    variants: Sequence[Array]
    signs: Array

    @classmethod
    def of(cls, values: Array, variants: Sequence[Array], signs: Sequence[float]) -> "Contrast":
        """Give every row the same `signs`."""
        return cls(values, variants, np.broadcast_to(np.array(signs), (len(values), len(signs))))

    @classmethod
    def quotient(cls, values: Array, ends: Sequence[Array], widths: Array | float) -> "Contrast":
        """Return the outcome at the first of two `ends` minus that at the other, over `widths`."""
        return cls(values, ends, np.outer(np.ones(len(values)) / widths, [1.0, -1.0]))

    def at(self, rows: slice) -> "Contrast":
        """Return the contrast at some rows."""
        return Contrast(self.values[rows], [v[rows] for v in self.variants], self.signs[rows])


class Change(NamedTuple):
    """A move of the column at `position` between two encoded values; without them, its slope."""

    position: int
    low: Array | float | None = None
    high: Array | float | None = None

    def ends(self, values: Array) -> tuple[Array, Array]:
        """Return copies of `values` with the column at `high`, and at `low`."""
        high, low = values.copy(), values.copy()
        high[:, self.position], low[:, self.position] = self.high, self.low
        return high, low

    def difference(self, values: Array) -> Contrast:
        """Return the first difference at these rows."""
        return Contrast.quotient(values, self.ends(values), 1.0)

    def finite_slope(self, values: Array) -> Contrast:
        """Return the first difference over the distance between the two ends."""
        return Contrast.quotient(values, self.ends(values), np.asarray(self.high) - self.low)

    def direction(self, schema: Schema) -> Array:
        """Return the move in the expanded features; for a slope, a move of one."""
        move = self._replace(low=0.0, high=1.0) if self.low is None else self
        high, low = move.ends(np.zeros((1, len(schema.columns))))
        return (schema.expand(high) - schema.expand(low))[0]

    def target(self, schema: Schema) -> Array | None:
        """Return the expanded features of a row at `high`; for a slope, None."""
        if self.low is None:
            return None
        return schema.expand(self.ends(np.zeros((1, len(schema.columns))))[0])[0]


class Identification(NamedTuple):
    """Whether the data identify an effect, and what a reader should know about it."""

    identified: bool = True
    note: str = ""

    def require(self, name: object) -> None:
        """Refuse an effect that was asked for by `name`, if it is not identified."""
        if not self.identified:
            raise ValueError(f"The effect of {name!r} cannot be estimated: {self.note}.")

    @classmethod
    def collinear(cls, schema: Schema, position: int, features: Indices) -> "Identification":
        """Refuse a move of one column that an exact relation among `features` hides."""
        others = [
            name
            for i, name in enumerate(schema.names)
            if i != position and np.isin(schema.feature_columns(i), features).any()
        ]
        return cls(False, f"it is collinear with {listing(others)}" if others else "it is constant")


def default_changes(column: Column, position: int, values: Array) -> list[tuple[Change, str]]:
    """Return a slope, or contrasts with the first level, each with its label."""
    low, high = values.min(), values.max()
    if isinstance(column, LabelColumn) and len(column.levels) > 1:
        levels = 1.0 * (np.arange(len(column.levels)) if column.order is None else column.order)
    elif low < high and np.all((values == low) | (values == high)):
        levels = np.array([low, high])
    else:
        return [(Change(position), "dY/dX per year" if isinstance(column, DateColumn) else "dY/dX")]
    labels = [plain(label) for label in column.decode(levels)]
    pairs = zip(levels[1:], labels[1:], strict=True)
    return [(Change(position, levels[0], to), f"{label} - {labels[0]}") for to, label in pairs]
