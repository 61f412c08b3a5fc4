"""The default covariance of a panel."""

import operator
from functools import reduce
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, Matern, WhiteKernel

from .._design import Design, Role, build_design
from .._gp.hyperpriors import VARIANCE_SHARE, typical_length_scales
from .._typing import Array, Key, TableLike, VectorLike
from ..kernels import Columns, UnitIndicator

# Bounds as multiples of the starting value. They keep the covariance positive definite in
# floating point; the hyperpriors do the regularising.
_VARIANCE_BOUNDS = (1e-7, 1e5)
_LENGTH_SCALE_BOUNDS = (1e-3, 1e3)
# With fewer rows per period than this, a period's intercept cannot be told from noise.
_ROWS_PER_PERIOD = 1.5


def panel_kernel(
    X: TableLike, y: VectorLike, unit: Key | None = None, time: Key | None = None
) -> Kernel:
    """Build `PanelGPRegressor`'s default kernel, as a starting point for your own.

    It is the sum of a squared-exponential surface over the covariates with one length scale
    each, an intercept and a Matérn-3/2 trend per unit, an intercept per period, and noise.
    Where few rows share a period, as in a single series, a common trend takes the place of
    the periods' intercepts.

    Parameters
    ----------
    X : data frame or array of shape (n_rows, n_columns)
    y : vector of shape (n_rows,)
        The data, which set starting values and bounds. Incomplete rows are ignored.
    unit, time : str or int, optional
        As in `PanelGPRegressor`.

    Returns
    -------
    Kernel
        In the units of the data.
    """
    design = build_design(X, y, None, panel_roles(unit, time), "drop")
    return default_kernel(design, outcome_variance(design.y - design.y.mean()))


def panel_roles(unit: Key | None, time: Key | None) -> dict[str, Role]:
    """Return the roles of a panel's columns."""
    return {"unit": Role(unit, "id"), "time": Role(time, "time")}


def outcome_variance(centred: Array) -> float:
    """Return the mean square that scales the priors; one if there is none."""
    return float(np.mean(centred**2)) or 1.0


def intercept_roles(design: Design) -> list[str]:
    """Return those of "unit" and "time" whose levels get intercepts of their own."""
    units, periods = design.role("unit"), design.role("time")
    found = ["unit"] if units is not None and np.ptp(units) > 0 else []
    if periods is not None and 1 < len(np.unique(periods)) <= len(periods) / _ROWS_PER_PERIOD:
        found.append("time")
    return found


def default_kernel(design: Design, variance: float) -> Kernel:
    """Build the kernel that `panel_kernel` describes, for an outcome of this `variance`."""
    schema, values = design.schema, design.rows.values
    start = VARIANCE_SHARE * variance

    def key(position: int) -> Any:
        return schema.names[position] if isinstance(schema.names[position], str) else position

    def scaled(*factors: Kernel) -> Kernel:
        return reduce(
            operator.mul, factors, ConstantKernel(start, _around(start, _VARIANCE_BOUNDS))
        )

    def smooth(positions: list[int], kind: type[RBF] = RBF, **shape: float) -> Kernel:
        if schema.n_categories(positions[0]) > 2:
            indicators = values[:, positions] == np.arange(schema.n_categories(positions[0]))
            scales = np.sqrt([np.mean(typical_length_scales(indicators) ** 2)])
        else:
            scales = typical_length_scales(values[:, positions])
        first = scales.item() if len(scales) == 1 else scales
        inner = kind(first, _around(first, _LENGTH_SCALE_BOUNDS), **shape)
        return Columns([key(position) for position in positions], inner)

    varying = [i for i in schema.covariates if np.ptp(values[:, i]) > 0]
    numeric = [i for i in varying if schema.n_categories(i) <= 2]
    groups = [numeric, *([i] for i in varying if i not in numeric)]
    terms = [scaled(*(smooth(group) for group in groups if group))] if varying else []

    intercepts = {r: UnitIndicator(key(schema.roles[r])) for r in intercept_roles(design)}
    terms += [scaled(indicator) for indicator in intercepts.values()]
    if (time := schema.roles.get("time")) is not None and np.ptp(values[:, time]) > 0:
        if "unit" in intercepts:
            unit = UnitIndicator(key(schema.roles["unit"]))
            terms.append(scaled(unit, smooth([time], Matern, nu=1.5)))
        if len(intercepts) < 2:
            terms.append(scaled(smooth([time], Matern, nu=1.5)))
    return reduce(operator.add, [*terms, default_noise(variance)])


def default_noise(variance: float) -> Kernel:
    """Return the noise term for an outcome of this `variance`."""
    start = VARIANCE_SHARE * variance
    return WhiteKernel(start, _around(start, _VARIANCE_BOUNDS))


def _around(start: Any, multiples: tuple[float, float]) -> Any:
    bounds = np.multiply.outer(start, multiples)
    return bounds if np.ndim(start) else tuple(bounds.tolist())
