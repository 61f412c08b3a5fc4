"""The discontinuity plot and its robustness panel."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._arrays.groups import Groups
from .._effects import fitted_model
from ..rd import _effect
from ._display import (
    GREY,
    ORANGE,
    Display,
    RowsDisplay,
    draw_band,
    draw_intervals,
    final_estimator,
    legend_above,
    name_axes,
    name_rows,
    outcome_name,
)

# Enough for a curve to look smooth in print.
_POINTS_PER_CURVE = 200
# By default the farthest rows are left out, since a long tail would squeeze the rest.
_SHARE_SHOWN = 0.98


class DiscontinuityDisplay(Display):
    """The curves on both sides with their bands, binned means, and the jump.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        With ``treated``, ``running``, ``estimate``, ``conf_low`` and ``conf_high``. Each side
        starts at the cutoff.
    bins : pandas.DataFrame
        With ``running`` and ``mean``.
    jump : pandas.Series
        A row of effects.
    name : str, optional
        That of the running variable.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.GPRegressionDiscontinuity.first_difference : The jump.

    Examples
    --------
    >>> from skgp_social import GPRegressionDiscontinuity, datasets
    >>> model = GPRegressionDiscontinuity("x").fit(*datasets.make_rd(random_state=0))
    >>> display = DiscontinuityDisplay.from_estimator(model)
    """

    def __init__(
        self,
        table: pd.DataFrame,
        bins: pd.DataFrame,
        jump: Any,
        name: Any = "",
        outcome: str = "the outcome",
    ) -> None:
        super().__init__(table, outcome)
        self.bins, self.jump, self.name = bins, jump, name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_bins: int = 20,
        window: float | None = None,
        first_stage: bool = False,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Plot a fitted discontinuity, with covariates at their means.

        Each side has `n_bins` bins with equally many rows. `window` is the distance shown; by
        default, that of the nearest 98% of each side's rows. For a fuzzy design this is the
        jump in the outcome, or with `first_stage` that in the treatment received.
        """
        model = fitted_model(final_estimator(estimator))
        curves, outcome = model.require_effect(level), model.design.outcome.name
        if first_stage and curves.study.take_up is None:
            raise ValueError("Only a fuzzy design has a first stage. Fit one with treatment=.")
        if first_stage:
            curves, outcome = _effect.first_stage(curves), model.term
        study, cutoff = curves.study, curves.settings.cutoff
        typical = np.average(study.covariates, axis=0, weights=study.weights)
        adjusted = study.y - (study.covariates - typical) @ curves.slopes
        lines, bins = [], []
        for treated, piece in zip((False, True), curves.splines.pieces, strict=True):
            distance = np.where(study.treated == treated, np.abs(study.score), np.nan)
            reach = (
                np.nanquantile(distance, _SHARE_SHOWN)
                if window is None
                else min(window, np.nanmax(distance))
            )
            score = piece.direction * np.linspace(0, reach, _POINTS_PER_CURVE)
            basis = curves.splines.basis(score, np.full(len(score), treated))
            columns = curves.pointwise(basis, typical[None]).marginal().columns(level)
            lines.append(pd.DataFrame({"treated": treated, "running": cutoff + score} | columns))

            if (rows := distance <= reach).any():
                edges = np.quantile(distance[rows], np.linspace(0, 1, n_bins + 1)[1:-1])
                codes = np.unique(np.searchsorted(edges, distance[rows]), return_inverse=True)[1]
                points = np.column_stack([cutoff + study.score[rows], adjusted[rows]])
                bins.extend(Groups.averaging(codes, study.weights[rows]).matrix @ points)
        name = f"{curves.settings.name}" + " minus its cutoff" * ("cutoff" in model.schema.roles)
        table = pd.concat(lines, ignore_index=True)
        means = pd.DataFrame(bins, columns=["running", "mean"])
        return cls(table, means, _effect.discontinuity(curves, level), name, outcome).plot(ax)

    def _draw(self, ax: Axes) -> None:
        sides = self.table.groupby("treated")
        for _, side in sides:
            draw_band(ax, side["running"], side)
        ax.plot(self.bins["running"], self.bins["mean"], "o", color="black", markersize=3)
        limits = sides.first()
        ax.axvline(limits["running"].iloc[0], color=GREY, linewidth=0.8, linestyle="--")
        label = "Jump {estimate:.3g} [{conf_low:.3g}, {conf_high:.3g}]".format_map(self.jump)
        ax.plot(
            limits["running"],
            limits["estimate"],
            color=ORANGE,
            linewidth=3,
            label=label,
            solid_capstyle="butt",
        )
        legend_above(ax)
        name_axes(ax, self.name, self.outcome)


class RobustnessDisplay(RowsDisplay):
    """A discontinuity's checks, against the main estimate.

    Make one with `from_estimator`. It keeps its figure as ``figure_``, and its axes as ``ax_``.

    Parameters
    ----------
    table : pandas.DataFrame
        As from ``robustness``. Balance and density have other units than the outcome, and show as
        p-values.
    outcome : str, default="the outcome"
        Its name on the axes.

    See Also
    --------
    skgp_social.GPRegressionDiscontinuity.robustness : The numbers.

    Examples
    --------
    >>> from skgp_social import GPRegressionDiscontinuity, datasets
    >>> model = GPRegressionDiscontinuity("x").fit(*datasets.make_rd(random_state=0))
    >>> display = RobustnessDisplay.from_estimator(model)
    """

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None, **options: Any) -> Self:
        """Plot a discontinuity's ``robustness(**options)``."""
        return cls(final_estimator(estimator).robustness(**options), outcome_name(estimator)).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        tests = self.table["check"].isin(["first stage", "balance", "density"])
        estimates, tested = self.table[~tests], self.table[tests]
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.axvline(estimates["estimate"].iloc[0], color=ORANGE, linestyle="--", linewidth=1)
        draw_intervals(ax, estimates)
        for row, p_value in enumerate(tested["p_value"], len(estimates)):
            note = "not run" if np.isnan(p_value) else f"p = {p_value:.2g}"
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            ax.text(0.02, row, note, va="center", transform=ax.get_yaxis_transform(), bbox=box)
        both = pd.concat([estimates, tested])
        name_rows(
            ax, (f"{check} {detail}".strip() for check, detail in both[["check", "detail"]].values)
        )
        name_axes(ax, f"Effect on {self.outcome}")
