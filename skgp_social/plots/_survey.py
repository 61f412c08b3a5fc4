"""Area estimates and stack weights."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._effects import fitted_model
from .._effects.unwrapping import Unwrapped
from .._typing import TableLike
from ._display import (
    BLUE,
    ORANGE,
    RowsDisplay,
    draw_intervals,
    final_estimator,
    legend_above,
    name_axes,
    name_rows,
    one_outcome,
    outcome_name,
    text,
)

# More names would overlap on a page.
_MOST_NAMED_AREAS = 60


class AreaEstimatesDisplay(RowsDisplay):
    """Estimates with intervals against the raw means, sorted by the estimate.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        As from ``poststratify``, with ``raw_mean`` added: the respondents' mean, with any sampling
        weights.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.StackedRegressionPoststratifier.poststratify : The numbers.

    Examples
    --------
    >>> from skgp_social import StackedRegressionPoststratifier, datasets
    >>> X, y, frame = datasets.make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> model = StackedRegressionPoststratifier("area", random_state=0).fit(X, y)
    >>> display = AreaEstimatesDisplay.from_estimator(model, frame)
    """

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        frame: TableLike,
        *,
        outcome: Any = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot ``poststratify(frame, **options)`` for one `outcome`; by default, the last."""
        final, frame = final_estimator(estimator), Unwrapped.of(estimator).transform(frame)
        model, table = fitted_model(final), final.poststratify(frame, **options)
        population = model.population(frame, options.get("count", "count"))
        groups, labels = population.groups(options.get("by"))
        raw = model.by_group(labels, population.survey_means(groups, labels))["weighted_mean"]
        return cls(*one_outcome(table.assign(raw_mean=raw), outcome, outcome_name(final))).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 6.0, 1.4 + 0.17 * min(len(self.table), _MOST_NAMED_AREAS)

    def _draw(self, ax: Axes) -> None:
        table = self.table.sort_values("estimate", ascending=False)
        draw_intervals(ax, table, label="Estimate")
        ax.plot(table["raw_mean"], np.arange(len(table)), "x", color=ORANGE, ms=5, label="Raw mean")
        labels = table.iloc[:, : table.columns.get_loc("estimate")]
        if len(table) <= _MOST_NAMED_AREAS:
            name_rows(ax, (", ".join(map(text, row)) for row in labels.to_numpy(object)))
        else:
            ax.set(yticks=[], ylim=(len(table), -1))
        legend_above(ax)
        name_axes(ax, self.outcome, ", ".join(map(text, labels)))


class StackWeightsDisplay(RowsDisplay):
    """Each learner's weight in a stack.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        With ``learner`` and ``weight``.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.StackedRegressionPoststratifier.compare_learners : Each learner's own estimates.

    Examples
    --------
    >>> from skgp_social import StackedRegressionPoststratifier, datasets
    >>> X, y, frame = datasets.make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> model = StackedRegressionPoststratifier("area", random_state=0).fit(X, y)
    >>> display = StackWeightsDisplay.from_estimator(model)
    """

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Plot a fitted stack's weights."""
        estimator = final_estimator(estimator)
        table = pd.DataFrame(
            {"learner": estimator.learner_names_, "weight": estimator.stack_weights_}
        )
        return cls(table).plot(ax)

    def _draw(self, ax: Axes) -> None:
        bars = ax.barh(range(len(self.table)), self.table["weight"], color=BLUE, height=0.6)
        ax.bar_label(bars, fmt="%.2f", padding=3)
        ax.set_xlim(0, 1.1)
        name_rows(ax, self.table["learner"])
        name_axes(ax, "Weight in the stack")
