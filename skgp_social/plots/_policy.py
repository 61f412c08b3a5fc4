"""Policies: the event study, the paths, and who is treated when."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ._display import (
    BLUE,
    GREY,
    ORANGE,
    Display,
    draw_band,
    final_estimator,
    legend_above,
    name_axes,
    name_rows,
    outcome_name,
)

_STATUS_COLOURS = {"missing": "white", "untreated": "#D5E5F0", "set aside": GREY, "treated": ORANGE}
# With more units, their names would overlap.
_MOST_NAMED_UNITS = 60


class EventStudyDisplay(Display):
    """Effects by event time, with pointwise intervals inside a simultaneous band.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        As from ``event_study``.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences.event_study : The numbers.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences, datasets
    >>> X, y = datasets.make_did(random_state=0)
    >>> model = GPDifferenceInDifferences("unit", "time", "treated").fit(X, y)
    >>> display = EventStudyDisplay.from_estimator(model)
    """

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None, **options: Any) -> Self:
        """Plot ``estimator.event_study(**options)``."""
        final = final_estimator(estimator)
        return cls(final.event_study(**options), outcome_name(final)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.axvline(-0.5, color=GREY, linewidth=0.8, linestyle=":")
        for is_held_out, rows in self.table.groupby("held_out"):
            colour, times = GREY if is_held_out else BLUE, rows["event_time"]
            ax.vlines(times, rows["band_low"], rows["band_high"], colour, alpha=0.25, linewidth=5)
            ax.vlines(times, rows["conf_low"], rows["conf_high"], colour)
            label = f"Held out (joint p = {rows['joint_p_value'].iloc[0]:.2g})"
            ax.plot(
                times,
                rows["estimate"],
                "o",
                color=colour,
                ms=4,
                label=label if is_held_out else "Effect",
            )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        legend_above(ax)
        name_axes(ax, "Periods since treatment began", f"Effect on {self.outcome}")


class CounterfactualDisplay(Display):
    """The treated units' observed path, and their untreated one with its band.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        The ``paths`` of ``counterfactual``.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences.counterfactual : The numbers.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences, datasets
    >>> X, y = datasets.make_did(random_state=0)
    >>> model = GPDifferenceInDifferences("unit", "time", "treated").fit(X, y)
    >>> display = CounterfactualDisplay.from_estimator(model)
    """

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None, **options: Any) -> Self:
        """Plot ``estimator.counterfactual(**options).paths``."""
        final = final_estimator(estimator)
        return cls(final.counterfactual(**options).paths, outcome_name(final)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        times = self.table.iloc[:, 0]
        draw_band(ax, times, self.table, linestyle="--", label="Without treatment")
        ax.plot(times, self.table["observed"], color="black", label="Observed")
        ax.axvline(times[self.table["treated"]].min(), color=ORANGE, linewidth=1)
        legend_above(ax)
        by_event = times.name == "event_time"
        name_axes(ax, "Periods since treatment began" if by_event else times.name, self.outcome)


class TreatmentDisplay(Display):
    """Who is treated when.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        Each cell's status, with units in order of their onset.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences.treatment_status : The table.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences, datasets
    >>> X, y = datasets.make_did(random_state=0)
    >>> model = GPDifferenceInDifferences("unit", "time", "treated").fit(X, y)
    >>> display = TreatmentDisplay.from_estimator(model)
    """

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Plot ``estimator.treatment_status()``."""
        return cls(final_estimator(estimator).treatment_status()).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 6.5, min(1.5 + 0.14 * len(self.table), 10.0)

    def _draw(self, ax: Axes) -> None:
        codes = pd.Index(list(_STATUS_COLOURS)).get_indexer(self.table.to_numpy().ravel())
        colours = ListedColormap(list(_STATUS_COLOURS.values()))
        ax.pcolormesh(
            self.table.columns,
            np.arange(len(self.table)),
            codes.reshape(self.table.shape),
            cmap=colours,
            vmin=-0.5,
            vmax=3.5,
            rasterized=True,
        )
        if len(self.table) <= _MOST_NAMED_UNITS:
            name_rows(ax, self.table.index)
            ax.tick_params(axis="y", labelsize="x-small")
        else:
            ax.set(yticks=[], ylim=(len(self.table) - 0.5, -0.5))
        shown = [list(_STATUS_COLOURS.items())[code] for code in np.unique(codes)]
        keys = [Patch(facecolor=colour, edgecolor=GREY, label=name) for name, colour in shown]
        legend_above(ax, 4, handles=keys)
        name_axes(ax, self.table.columns.name)
