"""From encoded rows to the inputs of the kernel and of the mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.span import Span
from .._data import Design, Schema
from .._effects import Contrast
from .._gp.functional import Functional
from .._gp.model import Model, arrange
from .._typing import Array, Indices
from ..kernels._expression import Expression, Variable, compile_kernel
from ._decomposition import Factor
from ._history import History, Places
from ._lags import Lags
from ._layout import Layout
from ._mean import LinearMean, fit_mean


@dataclass(frozen=True)
class InputSpace:
    """The features of any rows.

    They are the schema's, with warped covariates in their places and the raw ones at the end. The
    basis is the mean's, followed by that of each of the `lags`. `longest_lags` has, for each
    feature that moves over time, the longest lag that is observed.
    """

    design: Design
    layout: Layout
    mean: LinearMean
    history: History | None
    longest_lags: dict[int, int]
    lags: tuple[Lags, ...] = ()

    @classmethod
    def of(cls, design: Design, layout: Layout) -> Self:
        """Fit the mean's regressors to the training rows."""
        schema, values = design.schema, design.rows.values
        features = layout.features(schema, values)
        raw = range(features.shape[1] - len(layout.warps), features.shape[1])
        columns = np.array([*schema.covariate_features, *raw], int)
        factors = layout.factor_columns(schema)
        mean = fit_mean(layout.mean, features, columns, factors, design.weights, layout.mean_width)
        history = None
        if layout.lags is not None:
            history = History.of(*_units_and_times(schema, values), design.weights)
        scales, longest = Span.of(features).scale, {}
        for column in schema.covariate_features if history else ():
            if history and (lag := history.longest_lag(features[:, column] / scales[column])):
                longest[column] = lag
        space = cls(design, replace(layout, lags=layout.lags and ()), mean, history, longest)
        for column, short, width in layout.lags or ():
            space = space.with_lags(space.lags_of(column, short).with_width(width))
        return space

    @property
    def schema(self) -> Schema:
        """How rows are encoded."""
        return self.design.schema

    @property
    def cuts(self) -> Array:
        """The times at which long units are cut."""
        return self.layout.cuts

    def place(self, role: str) -> int | None:
        """Return the feature that has a role, if any does."""
        position = self.schema.roles.get(role)
        return None if position is None else self.schema.feature_columns(position)[0]

    def features(self, values: Array) -> Array:
        """Return what the mean reads."""
        return self.layout.features(self.schema, values)

    def inputs(self, values: Array) -> Array:
        """Return what the kernel reads."""
        features = self.features(values)
        if len(self.cuts):
            features, unit = features.copy(), self.place("unit")
            stretch = np.searchsorted(self.cuts, features[:, self.place("time")], side="right")
            features[:, unit] = features[:, unit] * (len(self.cuts) + 1) + stretch
        return features

    def compile(self, inputs: Array, kernel: Kernel) -> Expression:
        """Compile a kernel that names the user's columns."""
        schema = self.schema
        variables = [Variable(n, schema.feature_columns(i)) for i, n in enumerate(schema.names)]
        return compile_kernel(kernel, inputs, variables)

    def arrange(self, kernel: Kernel) -> Model:
        """Return the training rows and the kernel as the solvers take them."""
        rows, time = self.values(self.design.rows.values), self.place("time")
        expression = self.compile(rows.points[0], kernel)
        model = arrange(rows.points[0], rows.basis, expression, self.place("unit"), time)
        if self.layout.is_chained and time is not None:
            model = model.chained(time) or model
        return model.pooling(time) if self.layout.follows_trends else model

    def values(self, values: Array) -> Functional:
        """Return f at these rows."""
        return Functional((self.inputs(values),), self._basis(values))

    def slopes(self, values: Array, position: int, passed: Array | None) -> Functional:
        """Return the slope of f in a variable that is not warped."""
        moved, points = self.schema.feature_columns(position), self.inputs(values)
        shift = self._shift(np.eye(points.shape[1])[list(moved)], passed)
        return Functional(
            (points,), np.broadcast_to(shift, (len(values), shift.shape[1])), moved=moved
        )

    def combination(self, contrast: Contrast, passed: Array | None) -> Functional:
        """Return a contrast of f. The units' and periods' covariate means stay as they are.

        So does the past, unless the moves have lasted: then `passed` says how far they have
        passed through each filter of the history.
        """
        values, variants, signs = contrast
        features, points = self.features(values), tuple(map(self.inputs, variants))
        moves = (
            s[:, None] * (self.features(v) - features)
            for s, v in zip(signs.T, variants, strict=True)
        )
        basis = self._shift(np.asarray(sum(moves)), passed)
        if (totals := signs.sum(axis=1, keepdims=True)).any():
            return Functional(points, basis + totals * self._basis(values), signs)
        moved = np.flatnonzero(
            np.any([(point != points[0]).any(axis=0) for point in points], axis=0)
        )
        return Functional(points, basis, signs, tuple(moved.tolist()))

    def split_basis(self, values: Array) -> list[Array]:
        """Return the basis as a sum: the covariates' part, then that of each factor's means."""
        first, *others = self.mean.split_basis(self.features(values))
        lagged = self._lag_bases(values)
        blank = [np.zeros_like(part) for part in lagged]
        return [np.hstack([first, *lagged]), *(np.hstack([part, *blank]) for part in others)]

    def new_level_variances(self, values: Array, beta: Array) -> tuple[Array, Indices]:
        """Return the variance due to what is unknown of new units and periods, and who shares it.

        `beta` ends with the basis functions' coefficients.
        """
        sizes = [len(self.mean.intercept), *(lags.n_terms for lags in self.lags)]
        of_mean, *of_lags = np.split(beta[len(beta) - sum(sizes) :], np.cumsum(sizes)[:-1])
        variances, draws = self.mean.new_level_variances(self.features(values), of_mean)
        if self.lags:
            pairs = zip(self.lags, of_lags, strict=True)
            of_past = sum(lags.unknown_variance(coefficients) for lags, coefficients in pairs)
            variances = variances + of_past * ~self.locate(values).known
        return variances, draws

    # The past.

    def locate(self, values: Array) -> Places:
        """Find some rows in the history."""
        assert self.history is not None
        if values is self.design.rows.values:
            return self.history.training_places
        return self.history.locate(*_units_and_times(self.schema, values))

    def lags_of(self, column: int, short: bool) -> Lags:
        """Build a feature's lag terms."""
        assert self.history is not None
        values = self.design.rows.values
        factors = [Factor(f.column, f.drifts) for f in self.mean.parts.factors]
        if self.mean.needs_between(np.eye(self.mean.columns.max() + 1)[column]):
            # All units share this covariate, so that the periods' means would leave nothing of it.
            factors = [factor for factor in factors if factor.column != self.place("time")]
        features, weights = self.features(values), self.design.weights
        return Lags.of(
            self.history,
            self.locate(values),
            features,
            column,
            self.longest_lags[column],
            short,
            factors,
            weights,
        )

    def lag_basis(self, lags: Lags, values: Array) -> Array:
        """Evaluate a feature's lag terms."""
        return lags.basis(self.features(values), self.locate(values))

    def with_lags(self, lags: Lags) -> Self:
        """Add lag terms."""
        entries = *(self.layout.lags or ()), (lags.column, lags.filters.short, lags.width)
        return replace(self, layout=replace(self.layout, lags=entries), lags=(*self.lags, lags))

    def _lag_bases(self, values: Array) -> list[Array]:
        features, at = self.features(values), self.lags and self.locate(values)
        return [lags.basis(features, at) for lags in self.lags if at]

    def _basis(self, values: Array) -> Array:
        basis = self.mean.basis(self.features(values))
        return np.hstack([basis, *self._lag_bases(values)]) if self.lags else basis

    def _shift(self, moves: Array, passed: Array | None) -> Array:
        parts = [self.mean.shift(moves)]
        passed = np.empty((len(moves), 0)) if passed is None else passed
        parts += [lags.shift(moves, passed) for lags in self.lags]
        n_rows = max(map(len, parts))
        return np.hstack([np.broadcast_to(part, (n_rows, part.shape[1])) for part in parts])


def _units_and_times(schema: Schema, values: Array) -> tuple[Array, Array]:
    """Without a column of units, all rows belong to one."""
    units = values[:, schema.roles["unit"]] if "unit" in schema.roles else np.zeros(len(values))
    return units, values[:, schema.roles["time"]]
