"""The effect at the cutoff, in a sharp or a fuzzy design."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.utils.parallel import Parallel, delayed

from .._effects import Estimates
from .._threads import one_thread
from .._typing import Indices
from ._curves import Curves
from ._fitting import fit_curves
from ._identification import obstacle
from ._study import Settings, Study

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


def discontinuity(curves: Curves, level: float, order: int = 0) -> dict[str, float]:
    """Return the table's numbers for the jump in the outcome (`order` 0) or in its slope (1)."""
    return _numbers(curves.estimate(curves.splines.discontinuity(order))[0], level)


def effect(curves: Curves, level: float, order: int = 0) -> dict[str, float]:
    """Return the `discontinuity`; in a fuzzy design, divided by that of take-up.

    The ratio's interval holds every value b for which ``y - b * take_up`` has no significant
    jump (Anderson and Rubin 1949), so it stays valid however little take-up jumps.
    """
    y, take_up = curves.study.y, curves.study.take_up
    if take_up is None:
        return discontinuity(curves, level, order)
    contrast, unit = curves.splines.discontinuity(order), y.std() / take_up.std()
    estimates, influence = curves.estimate(contrast, others=(unit * take_up, y + unit * take_up))
    (rise, run, _), (of_y, of_run, of_sum) = estimates.mean, influence.observed
    # The variance of the jump in y - b * take_up is at_zero - 2 b cross + b**2 of_run.
    at_zero, cross = estimates.variance[0], (of_sum - of_y - of_run) / 2
    df = np.broadcast_to(estimates.df, 3)[0]
    critical = stdtrit(df, (1 + level) / 2) ** 2

    ratio = rise / run if run else np.nan
    # The interval lies between the roots of a * b**2 - 2 * half * b + c.
    a, half = run**2 - critical * of_run, rise * run - critical * cross
    c = rise**2 - critical * at_zero
    low, high = -np.inf, np.inf
    if a > 0:
        low, high = (half + np.array([-1, 1]) * np.sqrt(max(half**2 - a * c, 0.0))) / a
    error = np.sqrt(max(at_zero - 2 * ratio * cross + ratio**2 * of_run, 0.0)) / abs(run or 1.0)
    test = Estimates(np.array([rise * np.sign(run)]), np.array([at_zero]), df)
    scaled = {"estimate": ratio, "std_error": error, "conf_low": low, "conf_high": high}
    return _numbers(test, level) | {name: float(unit * value) for name, value in scaled.items()}


def refit(study: Study, settings: Settings, level: float) -> dict[str, Any]:
    """Return the effect's numbers and the rows used; or a note, if there is no effect to give."""
    if problem := obstacle(study):
        return dict.fromkeys(_NUMBERS, np.nan) | {"n_rows": len(study.y), "note": problem}
    with one_thread():
        return effect(fit_curves(study, settings), level) | {"n_rows": len(study.y)}


def by_group(curves: Curves, codes: Indices, n_groups: int, level: float) -> pd.DataFrame:
    """Return the `effect` in each group of the study's rows, fitted on its own."""
    groups = (curves.study[codes == group] for group in range(n_groups))
    fits = Parallel()(delayed(refit)(study, curves.settings, level) for study in groups)
    return pd.DataFrame(fits).drop(columns="n_rows").fillna({"note": ""})


def _numbers(estimates: Estimates, level: float) -> dict[str, float]:
    return {name: float(values[0]) for name, values in estimates.columns(level).items()}
