"""What all displays share: the axes, the palette, and labels that stay text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._data import check_choice, plain
from .._effects import fitted_model
from .._effects.unwrapping import Unwrapped

# From Okabe and Ito's palette for colour-blind readers. They differ in lightness too.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#777777"

#: Text properties under which a label's dollar signs and underscores are just characters.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class Display(ABC):
    """A figure and the numbers behind it.

    Parameters
    ----------
    table : pandas.DataFrame
        What is drawn. `from_estimator` computes it.
    outcome : str, default="the outcome"
        Its name on the axes.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(self, table: pd.DataFrame, outcome: str = "the outcome") -> None:
        self.table, self.outcome = table, outcome

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if ax is None:
            ax = plt.subplots(figsize=self._size(), layout="constrained")[1]
        self._draw(ax)
        ax.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _size(self) -> tuple[float, float]:
        return 6.0, 4.0

    @abstractmethod
    def _draw(self, ax: Axes) -> None:
        """Draw `table`."""


class RowsDisplay(Display):
    """A display that grows with the rows of its table."""

    def _size(self) -> tuple[float, float]:
        return 6.0, min(1.2 + 0.26 * len(self.table), 40.0)


def final_estimator(estimator: Any) -> Any:
    """Return the fitted estimator within any pipeline or search."""
    parts = Unwrapped.of(estimator)
    if parts.target_scale != 1:
        raise TypeError("This plot cannot undo a transformed target. Pass the model's regressor_.")
    return parts.final


def outcome_name(estimator: Any) -> str:
    """Return the name that a fitted estimator's outcome came with."""
    parts = Unwrapped.of(estimator)
    return text(fitted_model(parts.final).design.outcome.name) if parts.ours else "the outcome"


def one_outcome(table: pd.DataFrame, outcome: Any, name: str) -> tuple[pd.DataFrame, str]:
    """Return the rows of a table of means that are about one answer, and a label for their axis."""
    if "outcome" not in table:
        return table, f"Mean of {name}"
    outcome = table["outcome"].iloc[-1] if outcome is None else outcome
    check_choice("outcome", outcome, table["outcome"].unique())
    rows = table[table["outcome"] == outcome].drop(columns="outcome")
    return rows, f"Share with {name} = {text(outcome)}"


def text(label: Any) -> str:
    """Return a label as users would write it."""
    return str(plain(label))


def name_axes(ax: Axes, x: Any, y: Any = "") -> None:
    """Label both axes."""
    ax.set_xlabel(text(x), **LITERAL)
    ax.set_ylabel(text(y), **LITERAL)


def name_rows(ax: Axes, labels: Iterable[Any]) -> None:
    """Label rows 0, 1, ... from the top down."""
    names = list(map(text, labels))
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def legend_above(ax: Axes, ncols: int = 2, **options: Any) -> None:
    """Put the legend over the axes, where it hides no data."""
    ax.legend(
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0,
        ncols=ncols,
        **options,
    )


def draw_intervals(ax: Axes, table: pd.DataFrame, **style: Any) -> None:
    """Draw one estimate and interval per row. An unbounded one is dotted across the axes."""
    rows = np.arange(len(table))
    bounded = np.isfinite(table[["conf_low", "conf_high"]]).all(axis=1).to_numpy()
    ax.hlines(rows[bounded], table["conf_low"][bounded], table["conf_high"][bounded], color=BLUE)
    for row in rows[np.isinf(table["conf_low"])]:
        ax.axhline(row, color=BLUE, linestyle=":")
    ax.plot(table["estimate"], rows, "o", color=BLUE, markersize=5, **style)


def draw_band(ax: Axes, x: Any, table: pd.DataFrame, **style: Any) -> None:
    """Draw a curve with its pointwise band."""
    ax.fill_between(x, table["conf_low"], table["conf_high"], color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(x, table["estimate"], color=BLUE, **style)
