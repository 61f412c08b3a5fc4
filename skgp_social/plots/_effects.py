"""Effects and response curves."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._effects import fitted_model
from .._effects.pipelines import marginal_effects
from .._reporting import row_labels
from .._typing import Key, Labels, TableLike
from ._display import (
    GREY,
    Display,
    RowsDisplay,
    draw_band,
    draw_intervals,
    final_estimator,
    name_axes,
    name_rows,
    one_outcome,
    outcome_name,
)

# More marks merge into a solid bar, and bloat a vector figure.
_MOST_RUG_MARKS = 1000
# A decade of yearly data.
_DEFAULT_HORIZONS = 11


class EffectsDisplay(RowsDisplay):
    """Effects with their intervals.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        Any table of effects.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.marginal_effects : The numbers.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor("unit", "time").fit(X, y)
    >>> display = EffectsDisplay.from_estimator(model)
    """

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: TableLike | None = None, *, ax: Axes | None = None, **options: Any
    ) -> Self:
        """Plot ``marginal_effects(estimator, X, **options)``."""
        return cls(marginal_effects(estimator, X, **options), outcome_name(estimator)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.axvline(0, color=GREY, linewidth=0.8)
        draw_intervals(ax, self.table)
        missing = np.where(self.table["estimate"].isna(), " (not identified)", "")
        name_rows(ax, map(str.__add__, row_labels(self.table), missing))
        name_axes(ax, f"Effect on {self.outcome}")


class ResponsePathDisplay(Display):
    """The response to a lasting change, period by period.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        Effects, with one row per ``horizon``.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.PanelGPRegressor.marginal_effects : The numbers.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor("unit", "time").fit(X, y)
    >>> display = ResponsePathDisplay.from_estimator(model, "x0")
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        variable: Key,
        X: TableLike | None = None,
        *,
        horizon: Sequence[int] = range(_DEFAULT_HORIZONS),
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot a panel model's marginal effects at each `horizon` that the data reach."""
        table = marginal_effects(estimator, X, variables=variable, horizon=list(horizon), **options)
        if table["horizon"].duplicated().any():
            raise ValueError(
                "Draw one contrast and one group per call: pass its rows of a table of effects to "
                "ResponsePathDisplay."
            )
        return cls(table.dropna(subset="estimate"), outcome_name(estimator)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.axhline(0, color=GREY, linewidth=0.8)
        draw_band(ax, self.table["horizon"], self.table, marker="o", markersize=4)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        effect = row_labels(self.table.drop(columns="horizon"))[0]
        name_axes(ax, "Periods since a lasting change", f"Effect of {effect} on {self.outcome}")


class ResponseCurveDisplay(Display):
    """The average outcome along one covariate.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        As from ``response_curve``.
    rug : array, optional
        The covariate's observed values, which are marked on the axis.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.PanelGPRegressor.response_curve : The numbers.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor("unit", "time").fit(X, y)
    >>> display = ResponseCurveDisplay.from_estimator(model, "x0")
    """

    def __init__(
        self, table: pd.DataFrame, rug: Labels | None = None, outcome: str = "the outcome"
    ) -> None:
        super().__init__(table, outcome)
        self.rug = rug

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        variable: Key,
        *,
        outcome: Any = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot a panel model's ``response_curve(variable, **options)``.

        With several answers it is that of one `outcome`; by default, the last. In a pipeline, the
        variable is in the units that the last step sees.
        """
        if options.get("by") is not None:
            raise ValueError("Draw one group per call: pass its rows as X, and its own ax.")
        final = final_estimator(estimator)
        table, design = final.response_curve(variable, **options), fitted_model(final).design
        table, name = one_outcome(table, outcome, outcome_name(final))
        position = design.schema.names.index(table["term"].iloc[0])
        if design.schema.n_categories(position):
            return cls(table, None, name).plot(ax)
        seen = np.sort(design.rows.values[:, position])
        rug = design.schema.columns[position].decode(seen[:: len(seen) // _MOST_RUG_MARKS + 1])
        return cls(table, rug, name).plot(ax)

    def _draw(self, ax: Axes) -> None:
        term, values = self.table["term"].iloc[0], self.table["value"]
        if self.rug is None or len(values) <= 2:
            draw_intervals(ax, self.table)
            name_rows(ax, values)
            name_axes(ax, self.outcome, term)
            return
        draw_band(ax, values, self.table)
        heights, along_axis = np.full(len(self.rug), 0.015), ax.get_xaxis_transform()
        ax.plot(self.rug, heights, "|", color="black", alpha=0.3, transform=along_axis)
        name_axes(ax, term, self.outcome)
