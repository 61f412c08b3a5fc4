"""Units over time, and values in space."""

from collections.abc import Sequence
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._data import check_choice, listing
from .._data.columns import DateColumn
from .._data.tables import as_table, as_vector
from .._effects import fitted_model, read_rows
from .._effects.unwrapping import Unwrapped
from .._inference import Estimates
from .._typing import TableLike, VectorLike
from ._display import (
    LITERAL,
    ORANGE,
    Display,
    draw_band,
    final_estimator,
    name_axes,
    outcome_name,
    text,
)

# Two rows of panels by default, and at most what a page can show legibly.
_DEFAULT_UNITS, _MOST_UNITS = 6, 48


def _role_columns(estimator: Any, X: TableLike, *roles: str) -> pd.DataFrame:
    """Return the columns of `X` that have these roles, named for the roles."""
    schema = fitted_model(estimator).design.schema
    if absent := [role for role in roles if role not in schema.roles]:
        raise ValueError(f"This plot needs a model that was fitted with {listing(absent)}.")
    table = as_table(X, schema.names)
    places = (schema.roles[role] for role in roles)
    columns = [
        table[schema.names[i]] if schema.names[i] in table else table.iloc[:, i] for i in places
    ]
    return pd.DataFrame({role: column.array for role, column in zip(roles, columns, strict=True)})


class UnitTrendsDisplay(Display):
    """Small multiples of units over time, with bands for new observations.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``axes_``.

    Parameters
    ----------
    table : pandas.DataFrame
        With ``unit``, ``time``, ``observed``, ``forecast``, ``estimate``, ``conf_low`` and
        ``conf_high``.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.PanelGPRegressor.predict : The numbers.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor("unit", "time").fit(X, y)
    >>> display = UnitTrendsDisplay.from_estimator(model, X, y)
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike,
        y: VectorLike | None = None,
        *,
        units: Sequence[Any] | None = None,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Plot a panel regressor's predictions for some `units`; by default, the first six.

        Rows after a unit's last training period are forecasts: dashed, with hollow points.
        """
        if is_classifier(estimator):
            raise TypeError(
                "UnitTrendsDisplay needs a regressor. For a classifier, see components()."
            )
        estimator, X = final_estimator(estimator), Unwrapped.of(estimator).transform(X)
        table, rows = _role_columns(estimator, X, "unit", "time"), read_rows(estimator, X)
        present = table["unit"][rows.kept].unique()
        units = list(present[:_DEFAULT_UNITS] if units is None else units)
        if not 0 < len(units) <= _MOST_UNITS or not set(units) <= set(present):
            raise ValueError(f"units must be 1 to {_MOST_UNITS} of {listing(present)}.")
        if y is not None:
            table["observed"] = as_vector(y, "y", X, len(table)).to_numpy(float, na_value=np.nan)
        chosen = table["unit"].isin(units).to_numpy() & rows.kept
        mean, std = estimator.predict(as_table(X).iloc[chosen], return_std=True, include_noise=True)

        design, values = fitted_model(estimator).design, rows.values[chosen[rows.kept]]
        unit, time = (values[:, design.schema.roles[role]] for role in ("unit", "time"))
        last = pd.Series(design.role("time")).groupby(design.role("unit")).max().reindex(unit)
        table = table[chosen].assign(
            **Estimates(mean, std**2).columns(level), forecast=~(time <= last.to_numpy())
        )
        if isinstance(design.schema.columns[design.schema.roles["time"]], DateColumn):
            table["time"] = time
        order = np.lexsort((time, pd.Index(units).get_indexer(table["unit"])))
        table = table.iloc[order].drop(columns=["statistic", "p_value"])
        table["conf_low"] = fitted_model(estimator).likelihood.clip_mean(table["conf_low"])
        return cls(table, outcome_name(estimator)).plot(ax)

    def _grid(self) -> tuple[int, int]:
        n_units = self.table["unit"].nunique()
        n_columns = min(ceil(n_units**0.5), 6)
        return ceil(n_units / n_columns), n_columns

    def _size(self) -> tuple[float, float]:
        n_rows, n_columns = self._grid()
        return 0.6 + 2.5 * n_columns, 0.4 + 2.0 * n_rows

    def _draw(self, ax: Axes) -> None:
        ax.set_axis_off()
        space = ax.get_subplotspec() or ax.figure.add_gridspec()[0]
        grid = space.subgridspec(*self._grid())
        self.axes_: list[Axes] = []
        for cell, (unit, rows) in enumerate(self.table.groupby("unit", sort=False, observed=True)):
            first = self.axes_[0] if self.axes_ else None
            self.axes_.append(
                panel := ax.figure.add_subplot(grid[cell], sharex=first, sharey=first)
            )
            past, time = ~rows["forecast"], rows["time"].astype(float)
            draw_band(panel, time, rows, linestyle="--", linewidth=1)
            panel.plot(time[past], rows["estimate"][past], color=panel.lines[0].get_color())
            for part, face in ((past, "black"), (~past, "none")) if "observed" in rows else ():
                panel.plot(
                    time[part], rows["observed"][part], "o", ms=3, mec="black", mfc=face, mew=0.7
                )
            if past.any() and not past.all():
                panel.axvline(time[past].max(), color=ORANGE, linewidth=1)
            if cell % self._grid()[1] == 0:
                panel.set_ylabel(self.outcome, **LITERAL)
            panel.set_title(text(unit), fontsize="medium", **LITERAL)
            panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
            panel.spines[["top", "right"]].set_visible(False)


class SpatialDisplay(Display):
    """Values at coordinates.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        With ``latitude``, ``longitude`` and ``value``.
    label : str, optional
        The colour bar's title.

    See Also
    --------
    skgp_social.PanelGPRegressor.components : The parts that can be mapped.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> X = X.assign(north=X["unit"] % 8, east=X["unit"] // 8)
    >>> model = PanelGPRegressor("unit", "time", coords=("north", "east")).fit(X, y)
    >>> display = SpatialDisplay.from_estimator(model, X, component="space")
    """

    def __init__(self, table: pd.DataFrame, label: str = "") -> None:
        super().__init__(table)
        self.label = label

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: TableLike, *, component: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot a panel model's predictions, or one `component`, averaged at each location."""
        estimator, X = final_estimator(estimator), Unwrapped.of(estimator).transform(X)
        table = _role_columns(estimator, X, "latitude", "longitude")
        if component is not None:
            parts = estimator.components(X)
            check_choice("component", component, parts["component"].unique())
            values = parts["estimate"][parts["component"] == component].to_numpy()
        else:
            values = (
                estimator.predict_proba(X)[:, -1]
                if is_classifier(estimator)
                else estimator.predict(X)
            )
        means = table.assign(value=values).groupby(list(table), as_index=False).mean()
        return cls(
            means,
            f"Predicted {outcome_name(estimator)}"
            if component is None
            else f"Component: {component}",
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        north, east = self.table["latitude"].astype(float), self.table["longitude"].astype(float)
        # Take whichever convention keeps the places together, across the date line or Greenwich.
        east = min((east + 180) % 360 - 180, east % 360, key=lambda e: round(np.ptp(e) / 90))
        points = ax.scatter(east, north, c=self.table["value"], cmap="cividis", ec="black", lw=0.3)
        ax.figure.colorbar(points, ax=ax).set_label(self.label, **LITERAL)
        name_axes(ax, "Longitude", "Latitude")
