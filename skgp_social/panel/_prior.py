"""The default covariance of a panel."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, Matern, WhiteKernel

from .._data import Design, Role, Schema, build_design
from .._gp.fitting.hyperpriors import VARIANCE_SHARE, typical_length_scales
from .._typing import Array, Key, TableLike, VectorLike
from ..kernels import Columns, UnitIndicator

# Bounds as multiples of the starting value. They keep the covariance positive definite in
# floating point; the hyperpriors do the regularising.
_VARIANCE_BOUNDS = (1e-7, 1e5)
_LENGTH_SCALE_BOUNDS = (1e-3, 1e3)
# A single series drifts too, on a scale of a tenth of its length or more. Its one trend may follow
# seasons, and a covariate's long lags would then take the drift for their effect.
_DRIFT_BOUNDS = (0.25, 1e3)
# With fewer rows per period than this, a period's intercept cannot be told from noise.
_ROWS_PER_PERIOD = 1.5
# Each period's intercept is a column of the low-rank factor. There are too many above the first
# number; and above the second, once periods times rows pass the third.
_MOST_PERIODS, _FEW_PERIODS, _MOST_PERIOD_ENTRIES = 300, 50, 2e7
# A smooth trend carries its slope into a forecast, and a rough one only its level.
_TREND_SMOOTHNESS = (1.5, 0.5)
# A kernel needs some term, so a linear classifier gets a constant too small to matter.
_NO_VARIANCE = 1e-12

#: The kernels of linear models: noise alone, or with intercepts for units and periods.
LINEAR_KERNELS = ("noise", "intercepts")
CLUSTER_ROLES = ("cluster", "second cluster")


def panel_kernel(
    X: TableLike,
    y: VectorLike,
    unit: Key | None = None,
    time: Key | None = None,
    *,
    coords: Sequence[Key] | None = None,
) -> Kernel:
    """Build `PanelGPRegressor`'s default kernel, as a starting point for your own.

    It is the sum of a squared-exponential surface over the covariates with one length scale
    each, intercepts for units and periods, and noise; and of a smooth (Matérn-3/2) and a rough
    (Matérn-1/2) trend, both for each unit and common to all.
    Where few rows share a period, or there are hundreds of periods, a common trend takes the place
    of their intercepts. A single series has a smooth trend and a slow drift. `coords` add a smooth
    surface over space and time.

    Parameters
    ----------
    X : data frame or array of shape (n_rows, n_columns)
    y : vector of shape (n_rows,)
        The data, which set starting values and bounds. Incomplete rows are ignored.
    unit, time, coords : optional
        As in `PanelGPRegressor`.

    Returns
    -------
    Kernel
        In the units of the data.

    See Also
    --------
    PanelGPRegressor : Takes the result as its `kernel`.

    References
    ----------
    Prati, Chen, Montgomery and Garnett (2023), A Gaussian Process Framework for Structured,
    Flexible, and Interpretable Machine-Learning Models.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> kernel = panel_kernel(X, y, "unit", "time")
    >>> model = PanelGPRegressor("unit", "time", kernel=kernel).fit(X, y)
    """
    design = build_design(X, y, None, panel_roles(unit, time, coords), "drop")
    return default_kernel(design, outcome_variance(design.y - design.y.mean()))


def panel_roles(
    unit: Key | None, time: Key | None, coords: Sequence[Key] | None, cluster: Any = None
) -> dict[str, Role]:
    """Return the roles of a panel's columns."""
    if coords is not None and (isinstance(coords, str) or np.shape(coords) != (2,)):
        raise ValueError(f"coords must name two columns, latitude and longitude, not {coords!r}.")
    north, east = (None, None) if coords is None else coords
    ways = list(cluster) if isinstance(cluster, list | tuple) else [cluster]
    if not 1 <= len(ways) <= len(CLUSTER_ROLES):
        raise ValueError(f"cluster must name one column or two, not {cluster!r}.")
    return {
        "unit": Role(unit, "id"),
        "time": Role(time, "time"),
        "latitude": Role(north, "number"),
        "longitude": Role(east, "number"),
    } | {
        role: Role(key, "id", for_fit_only=True, may_share=True)
        for role, key in zip(CLUSTER_ROLES, ways, strict=False)
    }


def log_exposure(schema: Schema, values: Array) -> Array:
    """Return the logarithm of each row's exposure; zero, if the model has none."""
    if (position := schema.roles.get("exposure")) is None:
        return np.zeros(len(values))
    if (wrong := values[:, position] <= 0).any():
        raise ValueError(
            f"The exposure {schema.names[position]!r} must be positive, but is zero or less in "
            f"{wrong.sum():,} rows. Drop those, and pass the exposure itself, not its logarithm."
        )
    return np.log(values[:, position])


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


def has_common_trends(design: Design) -> bool:
    """Return whether the default kernel has trends over the periods' intercepts."""
    return intercept_roles(design) == ["unit", "time"] and not _has_too_many_periods(design)


def default_kernel(
    design: Design, variance: float, kind: str | None = None, noisy: bool = True
) -> Kernel:
    """Build the kernel that `panel_kernel` describes, or the `kind` that a linear model has."""
    parts, schema = _Parts(design, variance), design.schema
    roles, varying = schema.roles, np.ptp(design.rows.values, axis=0) > 0
    grouped = [] if kind == "noise" else intercept_roles(design)
    if "time" in grouped and kind is None and _has_too_many_periods(design):
        grouped.remove("time")
    terms = [parts.scaled(parts.same(role)) for role in grouped]
    if kind is None:
        covariates = [i for i in schema.covariates if varying[i]]
        numeric = [i for i in covariates if schema.n_categories(i) <= 2]
        factors = [parts.smooth(numeric, one_each=True)] if numeric else []
        factors += [parts.smooth([i]) for i in covariates if i not in numeric]
        terms = [parts.scaled(*factors), *terms] if factors else terms
        time = [roles["time"]] if "time" in roles and varying[roles["time"]] else []
        if time and "unit" in grouped:
            for nu in _TREND_SMOOTHNESS:
                terms.append(parts.scaled(parts.same("unit"), parts.smooth(time, Matern, nu=nu)))
        if has_common_trends(design):
            terms += [parts.scaled(parts.smooth(time, Matern, nu=nu)) for nu in _TREND_SMOOTHNESS]
        if time and "unit" not in grouped:
            terms.append(parts.scaled(parts.smooth(time, Matern, nu=1.5)))
            terms.append(parts.scaled(parts.smooth(time, bounds=_DRIFT_BOUNDS)))
        elif time and "time" not in grouped:
            terms.append(parts.scaled(parts.smooth(time)))
        if "latitude" in roles:
            space = parts.smooth([roles["latitude"], roles["longitude"]])
            terms.append(parts.scaled(space, *(parts.smooth([i]) for i in time)))
    terms += [default_noise(variance)] if noisy else []
    return reduce(operator.add, terms) if terms else ConstantKernel(_NO_VARIANCE, "fixed")


def has_default_form(kernel: Kernel | str | None, design: Design, noisy: bool) -> bool:
    """Return whether a kernel is the default one but for its hyperparameters, as `kernel_` is."""
    if not isinstance(kernel, Kernel):
        return kernel is None
    default = default_kernel(design, 1.0, None, noisy)
    same_size = kernel.n_dims == default.n_dims
    return same_size and repr(kernel.clone_with_theta(default.theta)) == repr(default)


def _has_too_many_periods(design: Design) -> bool:
    """Return whether an intercept per period would cost more than all the rest.

    Leaving them out spares the effects, which the periods' covariate means protect.
    """
    n_periods = len(np.unique(design.rows.values[:, design.schema.roles["time"]]))
    large = n_periods > _FEW_PERIODS and n_periods * len(design.y) > _MOST_PERIOD_ENTRIES
    return large or n_periods > _MOST_PERIODS


class _Parts:
    """Kernels on a design's columns, with starting values and bounds on the data's scale."""

    def __init__(self, design: Design, variance: float) -> None:
        self.schema, self.start = design.schema, VARIANCE_SHARE * variance
        self.features = design.schema.expand(design.rows.values)

    def _key(self, position: int) -> Any:
        name = self.schema.names[position]
        return name if isinstance(name, str) else position

    def scaled(self, *factors: Kernel) -> Kernel:
        amplitude = ConstantKernel(self.start, _around(self.start, _VARIANCE_BOUNDS))
        return reduce(operator.mul, factors, amplitude)

    def same(self, role: str) -> Kernel:
        return UnitIndicator(self._key(self.schema.roles[role]))

    def smooth(
        self,
        positions: list[int],
        kind: type[RBF] = RBF,
        one_each: bool = False,
        bounds: tuple[float, float] = _LENGTH_SCALE_BOUNDS,
        **shape: float,
    ) -> Kernel:
        columns = [column for i in positions for column in self.schema.feature_columns(i)]
        scales = typical_length_scales(self.features[:, columns])
        first = scales if one_each and len(scales) > 1 else float(np.sqrt(np.mean(scales**2)))
        inner = kind(first, _around(first, bounds), **shape)
        return Columns([self._key(position) for position in positions], inner)


def default_noise(variance: float) -> Kernel:
    """Return the noise term for an outcome of this `variance`."""
    start = VARIANCE_SHARE * variance
    return WhiteKernel(start, _around(start, _VARIANCE_BOUNDS))


def _around(start: Any, multiples: tuple[float, float]) -> Any:
    bounds = np.multiply.outer(start, multiples)
    return bounds if np.ndim(start) else tuple(bounds.tolist())
