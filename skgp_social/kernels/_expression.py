"""Read a scikit-learn kernel once into a sum of products that is cheap to evaluate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as sk

from .._data.tables import as_keys
from .._typing import Array, Key, Mask
from ._columns import Columns, UnitIndicator, positions
from ._nodes import (
    Constant,
    Dot,
    Indicator,
    Node,
    Power,
    Product,
    Sum,
    White,
    product_of,
    sum_of,
)
from ._opaque import Opaque
from ._profiles import MATERN, PERIODIC, RATIONAL_QUADRATIC, SQUARED_EXPONENTIAL
from ._radial import Radial


@dataclass(frozen=True)
class Expression:
    """A compiled kernel.

    Attributes
    ----------
    root : Sum
        The terms.
    params : ndarray of shape (n_params,)
        Every hyperparameter, fixed ones too, in natural units.
    free : ndarray of bool, of shape (n_params,)
        ``log(params[free])`` is the kernel's ``theta``.
    bounds : ndarray of shape (n_free, 2)
        The bounds on ``theta``.
    """

    root: Sum
    params: Array
    free: Mask
    bounds: Array

    @property
    def noise(self) -> Sum:
        """The terms that only an observation shares with itself."""
        return sum_of(*(term for term in self.root.terms if term.has(White)))

    @property
    def signal(self) -> Sum:
        """The other terms."""
        return sum_of(*(term for term in self.root.terms if not term.has(White)))

    def params_at(self, theta: Array) -> Array:
        """Return `params` with the free ones set from `theta`."""
        params = self.params.copy()
        params[self.free] = np.exp(theta)
        return params


@dataclass(frozen=True)
class Variable:
    """One of the user's columns, and the columns of the feature matrix that encode it."""

    name: Any
    features: tuple[int, ...]


def compile_kernel(
    kernel: sk.Kernel, features: Array, variables: Sequence[Variable] | None = None
) -> Expression:
    """Compile `kernel` for the matrix `features`, by default with one variable per column."""
    if variables is None:
        variables = [Variable(i, (i,)) for i in range(features.shape[1])]
    reader = _Reader(features)
    root = sum_of(*reader.terms(kernel, variables))
    bounds = np.log(np.reshape(reader.bounds, (-1, 2)))
    return Expression(root, np.array(reader.params, float), np.array(reader.free, bool), bounds)


def _select(variables: Sequence[Variable], columns: Key | Sequence[Key]) -> list[Variable]:
    by_name = {variable.name: variable for variable in variables}
    selected = []
    for key in as_keys(columns):
        if isinstance(key, str) and key in by_name:
            selected.append(by_name[key])
        elif not isinstance(key, str) and -len(variables) <= positions(key)[0] < len(variables):
            selected.append(variables[key])
        else:
            raise ValueError(
                f"The kernel reads the column {key!r}, which is not among {list(by_name)}."
            )
    if not selected or len({variable.features for variable in selected}) < len(selected):
        raise ValueError(f"A kernel needs one or more distinct columns, but has {columns!r}.")
    return selected


def _features_of(variables: Sequence[Variable]) -> tuple[int, ...]:
    return tuple(column for variable in variables for column in variable.features)


@dataclass
class _Reader:
    """Collects hyperparameters in the order of ``kernel.theta`` while it builds the nodes."""

    features: Array
    params: list[float] = field(default_factory=list)
    free: list[bool] = field(default_factory=list)
    bounds: list[Array] = field(default_factory=list)

    def terms(self, kernel: sk.Kernel, variables: Sequence[Variable]) -> list[Product]:
        # Dispatch is on the exact type: Matern subclasses RBF, and so may a user's kernel.
        kind = type(kernel)
        if kind is sk.Sum:
            return self.terms(kernel.k1, variables) + self.terms(kernel.k2, variables)
        if kind is sk.Product:
            left, right = self.terms(kernel.k1, variables), self.terms(kernel.k2, variables)
            return [product_of(*a.factors, *b.factors) for a in left for b in right]
        if kind is Columns:
            return self.terms(kernel.kernel, _select(variables, kernel.columns))
        return [product_of(self._factor(kernel, variables))]

    def _factor(self, kernel: sk.Kernel, variables: Sequence[Variable]) -> Node:
        kind, columns = type(kernel), _features_of(variables)
        if kind is sk.Exponentiation:
            base = sum_of(*self.terms(kernel.kernel, variables))
            return Power(base.columns, base, kernel.exponent)
        if kind is UnitIndicator:
            return Indicator(_features_of(_select(variables, kernel.column)))
        if kind is sk.ConstantKernel:
            return Constant((), self._slot(kernel.hyperparameter_constant_value, kernel))
        if kind is sk.WhiteKernel:
            return White((), self._slot(kernel.hyperparameter_noise_level, kernel))
        if kind is sk.DotProduct:
            return Dot(columns, self._slot(kernel.hyperparameter_sigma_0, kernel))
        if kind is sk.RBF or (kind is sk.Matern and kernel.nu in MATERN):
            profile = SQUARED_EXPONENTIAL if kind is sk.RBF else MATERN[kernel.nu]
            slot = self._slot(kernel.hyperparameter_length_scale, kernel)
            slots = slot + np.arange(len(columns)) % _count_scales(kernel, variables)
            return Radial(columns, profile, tuple(slots.tolist()))
        if kind is sk.RationalQuadratic:
            alpha = self._slot(kernel.hyperparameter_alpha, kernel)
            slot = self._slot(kernel.hyperparameter_length_scale, kernel)
            return Radial(columns, RATIONAL_QUADRATIC, (slot,) * len(columns), alpha)
        if kind is sk.ExpSineSquared:
            smoothness = self._slot(kernel.hyperparameter_length_scale, kernel)
            slot = self._slot(kernel.hyperparameter_periodicity, kernel)
            return Radial(columns, PERIODIC, (slot,) * len(columns), smoothness)
        return self._opaque(kernel, variables)

    def _slot(self, hyperparameter: sk.Hyperparameter, kernel: sk.Kernel) -> int:
        values = np.ravel(getattr(kernel, hyperparameter.name))
        if not np.all(np.isfinite(values) & (values >= 0 if hyperparameter.fixed else values > 0)):
            raise ValueError(f"{hyperparameter.name} must be positive, but {kernel} has {values}.")
        return self._append(values, None if hyperparameter.fixed else hyperparameter.bounds)

    def _append(self, values: Array, bounds: Array | None) -> int:
        slot = len(self.params)
        self.params.extend(values)
        self.free.extend([bounds is not None] * len(values))
        if bounds is not None:
            self.bounds.extend(np.maximum(bounds, np.finfo(float).tiny))
        return slot

    def _opaque(self, kernel: sk.Kernel, variables: Sequence[Variable]) -> Opaque:
        theta = kernel.theta
        slot = self._append(np.exp(theta), np.exp(kernel.bounds))
        spreads = self.features.std(axis=0)
        spreads[spreads == 0] = 1.0
        kernel = _with_positions(kernel, variables)
        return Opaque(_features_of(variables), kernel, slot, len(theta), spreads)


def _with_positions(kernel: sk.Kernel, variables: Sequence[Variable]) -> sk.Kernel:
    """Copy a kernel that will be called on a bare array, with its column names as positions."""
    features = _features_of(variables)

    def place(columns: Key | Sequence[Key]) -> list[int]:
        return [features.index(column) for column in _features_of(_select(variables, columns))]

    params = kernel.get_params(deep=False)
    inner = _select(variables, kernel.columns) if type(kernel) is Columns else variables
    for name, value in params.items():
        if isinstance(value, sk.Kernel):
            params[name] = _with_positions(value, inner)
    if type(kernel) is Columns:
        params["columns"] = place(kernel.columns)
    elif type(kernel).__module__.startswith(__package__) and "column" in params:
        params["column"] = place(params["column"])[0]
    return type(kernel)(**params)


def _count_scales(kernel: sk.RBF, variables: Sequence[Variable]) -> int:
    n_scales, n_columns = int(np.size(kernel.length_scale)), len(_features_of(variables))
    if n_scales not in (1, n_columns):
        raise ValueError(
            f"{kernel} has {n_scales} length scales, but it reads {n_columns} columns, from "
            f"{[variable.name for variable in variables]}. A categorical column with three or "
            "more levels counts once per level. Choose columns with kernels.Columns."
        )
    return n_scales
