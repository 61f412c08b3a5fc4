"""From encoded rows to the inputs of the kernel and of the mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._arrays.groups import Groups
from .._design import Design, Schema
from .._gp.functional import Functional
from .._gp.model import Model
from .._typing import Array
from ._mean import LinearMean, fit_mean
from ._prior import intercept_roles

# Units are cut when factorising them whole would cost more than this many operations per row,
# and this many in all. The stretches then have about this many periods.
_MOST_WORK_PER_ROW, _MOST_WORK, _STRETCH = 500**2, 2e9, 100
_MOST_EXACT_PERIODS = 1000


@dataclass(frozen=True)
class InputSpace:
    """The features of any rows.

    A very long unit is cut at the times `cuts`, and the kernel sees each stretch as a unit of its
    own. That keeps the cost linear in the periods for any kernel. The mean, and the clusters of
    the sandwich, still see whole units.
    """

    schema: Schema
    mean: LinearMean
    cuts: Array

    @classmethod
    def of(cls, design: Design, mean: str, width: float, may_cut: bool) -> Self:
        """Fit a `mean` with the prior `width`, and decide on cuts."""
        schema = design.schema
        factors = [schema.feature_columns(schema.roles[r])[0] for r in intercept_roles(design)]
        covariates = np.array(schema.covariate_features, int)
        features = schema.expand(design.rows.values)
        fitted = fit_mean(mean, features, covariates, factors, design.weights, width)
        return cls(schema, fitted, _cuts(design) if may_cut else np.empty(0))

    def place(self, role: str) -> int | None:
        """Return the feature that has a role, if any does."""
        position = self.schema.roles.get(role)
        return None if position is None else self.schema.feature_columns(position)[0]

    def inputs(self, values: Array) -> Array:
        """Return what the kernel reads."""
        features = self.schema.expand(values)
        if len(self.cuts):
            features, unit = features.copy(), self.place("unit")
            stretch = np.searchsorted(self.cuts, features[:, self.place("time")], side="right")
            features[:, unit] = features[:, unit] * (len(self.cuts) + 1) + stretch
        return features

    def clusters(self, model: Model) -> Groups | None:
        """Return the sums that join stretches into units, if units were cut."""
        if not len(self.cuts):
            return None
        first_rows = np.cumsum(model.block_sizes) - model.block_sizes
        units = model.X[first_rows, model.block_column].astype(int) // (len(self.cuts) + 1)
        return Groups(units, np.ones(len(units)), units.max() + 1)

    def values(self, values: Array) -> Functional:
        """Return f at these rows."""
        return Functional((self.inputs(values),), self.mean.basis(self.schema.expand(values)))

    def slopes(self, values: Array, position: int, direction: Array) -> Functional:
        """Return the slope of f in one variable."""
        shift = self.mean.shift(direction)
        basis = np.broadcast_to(shift, (len(values), len(shift)))
        return Functional(
            (self.inputs(values),), basis, moved=self.schema.feature_columns(position)
        )

    def combination(self, values: Array, variants: Sequence[Array], signs: Array) -> Functional:
        """Return the sum of f at some `variants` of the rows, times `signs` (n_rows, n_variants).

        The units' and periods' covariate means stay as they are at `values`.
        """
        features, points = self.schema.expand(values), tuple(map(self.inputs, variants))
        moves = np.array([self.schema.expand(variant) - features for variant in variants])
        basis = self.mean.shift(np.einsum("nv,vnc->nc", signs, moves))
        if (totals := signs.sum(axis=1, keepdims=True)).any():
            return Functional(points, basis + totals * self.mean.basis(features), signs)
        moved = np.flatnonzero(
            np.any([(point != points[0]).any(axis=0) for point in points], axis=0)
        )
        return Functional(points, basis, signs, tuple(moved.tolist()))


def _cuts(design: Design) -> Array:
    units, times = design.codes("unit"), design.role("time")
    if units is None or times is None or units.max() == 0:
        return np.empty(0)
    sizes = np.bincount(units)
    balanced = sizes.min() == sizes.max() == len(np.unique(times))  # Then one factor serves all.
    work = np.sum(sizes[: 1 if balanced else None].astype(float) ** 3)
    dear = work > max(_MOST_WORK, _MOST_WORK_PER_ROW * len(units))
    if not dear and sizes.max() <= _MOST_EXACT_PERIODS:
        return np.empty(0)
    periods = np.sort(times[sizes[units] > _STRETCH])
    n_stretches = round(sizes.max() / _STRETCH)
    return np.unique(periods[len(periods) * np.arange(1, n_stretches) // n_stretches])
