"""From encoded rows to the inputs of the kernel and of the mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.groups import Groups
from .._data import Design, Schema
from .._effects import Contrast
from .._gp.functional import Functional
from .._gp.model import Model, arrange
from .._storage import stored
from .._typing import Array
from ..kernels._expression import Expression, Variable, compile_kernel
from ._mean import LinearMean, fit_mean
from ._prior import intercept_roles

# Units are cut when factorising them whole would cost more than this many operations per row,
# and this many in all. The stretches then have about this many periods.
_MOST_WORK_PER_ROW, _MOST_WORK, _STRETCH = 500**2, 2e9, 100
# Even one factor that all units share costs a tenth of a second at each step beyond this size.
_MOST_EXACT_PERIODS = 1000


@stored("panel_layout")
@dataclass(frozen=True)
class Layout:
    """The choices that, with the training data, fix the features of any row.

    Attributes
    ----------
    mean : str
        The kind of mean.
    mean_width : float
        The prior standard deviation of its coefficients.
    factors : tuple of str
        The roles by which a correlated mean averages the covariates.
    cuts : ndarray
        A very long unit is cut at these times, and the kernel sees each stretch as a unit of its
        own. That keeps the cost linear in the periods for any kernel. The mean, and the clusters
        of the sandwich, still see whole units.
    """

    mean: str
    mean_width: float
    factors: tuple[str, ...]
    cuts: Array

    @classmethod
    def of(cls, design: Design, mean: str, mean_width: float, may_cut: bool) -> Self:
        """Make the choices that suit a design."""
        cuts = _cuts(design) if may_cut else np.empty(0)
        return cls(mean, mean_width, tuple(intercept_roles(design)), cuts)


@dataclass(frozen=True)
class InputSpace:
    """The features of any rows."""

    schema: Schema
    layout: Layout
    mean: LinearMean

    @classmethod
    def of(cls, design: Design, layout: Layout) -> Self:
        """Fit the mean's regressors to the training rows."""
        schema = design.schema
        factors = [schema.feature_columns(schema.roles[role])[0] for role in layout.factors]
        covariates = np.array(schema.covariate_features, int)
        features = schema.expand(design.rows.values)
        mean = fit_mean(
            layout.mean, features, covariates, factors, design.weights, layout.mean_width
        )
        return cls(schema, layout, mean)

    @property
    def cuts(self) -> Array:
        """The times at which long units are cut."""
        return self.layout.cuts

    def compile(self, inputs: Array, kernel: Kernel) -> Expression:
        """Compile a kernel that names the user's columns."""
        schema = self.schema
        variables = [Variable(n, schema.feature_columns(i)) for i, n in enumerate(schema.names)]
        return compile_kernel(kernel, inputs, variables)

    def arrange(self, values: Array, kernel: Kernel) -> Model:
        """Return the training rows and the kernel as the solvers take them."""
        rows = self.values(values)
        expression = self.compile(rows.points[0], kernel)
        return arrange(
            rows.points[0], rows.basis, expression, self.place("unit"), self.place("time")
        )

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

    def clusters(self, model: Model) -> Groups:
        """Return the sums that join the model's blocks into units."""
        if not len(self.cuts):
            return Groups.each(model.n_blocks)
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

    def combination(self, contrast: Contrast) -> Functional:
        """Return a contrast of f. The units' and periods' covariate means stay as they are."""
        values, variants, signs = contrast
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
    too_slow = work > max(_MOST_WORK, _MOST_WORK_PER_ROW * len(units))
    if not too_slow and sizes.max() <= _MOST_EXACT_PERIODS:
        return np.empty(0)
    periods = np.sort(times[sizes[units] > _STRETCH])
    n_stretches = round(sizes.max() / _STRETCH)
    return np.unique(periods[len(periods) * np.arange(1, n_stretches) // n_stretches])
