"""The effect at the cutoff, in a sharp or a fuzzy design."""

import numpy as np
from scipy.special import stdtrit

from .._design import plain
from .._effects import Estimates
from ._curves import Curves
from ._study import FEWEST_DISTINCT, Study


def obstacle(study: Study) -> str | None:
    """Say why the effect at the cutoff cannot be estimated, if it cannot."""
    untreated, treated = study.count_distinct(FEWEST_DISTINCT)
    if min(untreated, treated) < FEWEST_DISTINCT:
        untreated, treated = study.count_distinct(len(study.y))
        return (
            f"each side of the cutoff needs at least {FEWEST_DISTINCT} distinct values of the "
            f"running variable, but the untreated side has {untreated:,} and the treated side "
            f"{treated:,}"
        )
    for name, values in (("outcome", study.y), ("treatment", study.take_up)):
        if values is not None and np.ptp(values) == 0:
            return f"the {name} is constant: {plain(values[0])} in all {len(values):,} rows"
    sides = ~study.treated, study.treated
    if all(np.ptp(study.y[rows]) == 0 for rows in sides):
        return "the outcome is constant on each side of the cutoff, so it only marks the side"
    if min(map(study.count_clusters, sides)) < 2:
        return "each side of the cutoff needs at least 2 clusters"
    return None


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
    a, b, c = (
        run**2 - critical * of_run,
        rise * run - critical * cross,
        rise**2 - critical * at_zero,
    )
    low, high = -np.inf, np.inf
    if a > 0:
        low, high = (b + np.array([-1, 1]) * np.sqrt(max(b**2 - a * c, 0.0))) / a
    error = np.sqrt(max(at_zero - 2 * ratio * cross + ratio**2 * of_run, 0.0)) / abs(run or 1.0)
    test = Estimates(np.array([rise * np.sign(run)]), np.array([at_zero]), df)
    scaled = {"estimate": ratio, "std_error": error, "conf_low": low, "conf_high": high}
    return _numbers(test, level) | {name: float(unit * value) for name, value in scaled.items()}


def _numbers(estimates: Estimates, level: float) -> dict[str, float]:
    return {name: float(values[0]) for name, values in estimates.columns(level).items()}
