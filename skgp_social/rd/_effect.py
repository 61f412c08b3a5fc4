"""The effect at the cutoff, in a sharp or a fuzzy design."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .._inference import Deferred, JointEstimates
from .._threads import one_thread
from .._typing import Array, Indices
from ._curves import Curves
from ._fitting import fit_curves
from ._identification import obstacle
from ._study import Settings, Study

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]
# From so many rows, this nearest share of them is used alone if that halves the variance.
_FEWEST_TO_NARROW, _NEAREST_SHARE, _LARGE_GAIN = 2000, 0.25, 2.0
# They are tried once a jump has this many times the variance of the mean of all rows. A quadratic
# through them would have 150 times it.
_SWOLLEN = 400
# Staiger and Stock's (1997) rule of thumb.
_WEAK_F = 10


class Jump(NamedTuple):
    """A jump, the `curves` that give it, and the study's `rows` that they were fitted to."""

    estimates: JointEstimates
    curves: Curves
    rows: Indices | slice = slice(None)

    def influence(self, study: Study, order: int) -> Array:
        """Return each row's or cluster's part in the error."""
        parts = np.zeros(len(study.y))
        weights = self.curves.weights(self.curves.splines.discontinuity(order))[:, 0]
        parts[self.rows] = weights * self.curves.residuals()
        return np.asarray(
            parts if study.clusters is None else np.bincount(study.clusters, parts), float
        )


def jump(curves: Curves, order: int = 0) -> Jump:
    """Estimate the jump in the outcome (`order` 0) or in its slope (1).

    With many rows, sharp features far away can pass for roughness at the cutoff, and swell the
    variance. If the nearest rows alone then give a much smaller one, they are used alone.
    """
    study, found = curves.study, Jump(curves.contrasts(curves.splines.discontinuity(order)), curves)
    is_swollen = found.estimates.marginal().variance[0] * curves.precision.sum() > _SWOLLEN
    if order or curves.settings.plug_in or len(study.y) < _FEWEST_TO_NARROW or not is_swollen:
        return found
    rows = np.arange(len(study.y))[study.nearest(math.ceil(_NEAREST_SHARE * len(study.y)))]
    if len(rows) == len(study.y) or obstacle(near := study[rows]):
        return found
    local = jump(fit_curves(near, curves.settings), order)
    whole, narrow = (j.estimates.marginal().variance[0] for j in (found, local))
    return local._replace(rows=rows[local.rows]) if _LARGE_GAIN * narrow < whole else found


def discontinuity(curves: Curves, level: float, order: int = 0) -> dict[str, float]:
    """Return the table's numbers for the `jump`."""
    return jump(curves, order).estimates.marginal().row(level)


def first_stage(curves: Curves) -> Curves:
    """Fit the treatment received, with a smoothness of its own."""
    study = curves.study
    assert study.take_up is not None
    return fit_curves(replace(study, y=study.take_up, take_up=None), curves.settings)


def effect(curves: Curves, level: float, order: int = 0) -> dict[str, Any]:
    """Return the `discontinuity`; in a fuzzy design, divided by that of take-up.

    The ratio's interval holds every value b for which the outcome's jump is not significantly
    different from b times that of take-up (Anderson and Rubin 1949). So it stays valid however
    little take-up jumps.
    """
    if curves.study.take_up is None:
        return discontinuity(curves, level, order)
    untreated, treated = (curves.study.take_up[side] for side in curves.study.sides)
    if order == 0 and np.ptp(treated) == np.ptp(untreated) == 0:
        dose = treated[0] - untreated[0]
        return jump(curves).estimates.marginal().scaled(1 / dose).row(level)
    stages = jump(curves, order), jump(first_stage(curves), order)
    mean, variance, df = np.hstack([np.broadcast_arrays(*s.estimates.marginal()) for s in stages])
    top, bottom = (stage.influence(curves.study, order) for stage in stages)
    # The two errors are as correlated as their noise, whether they are due to noise or to shape.
    correlation = top @ bottom / (np.linalg.norm(top) * np.linalg.norm(bottom) or 1.0)
    covariance = np.sqrt(np.outer(variance, variance)) * [[1, correlation], [correlation, 1]]
    joint = JointEstimates(mean, {"posterior": Deferred.of(covariance)}, sandwich_df=df.min())
    if (strength := mean[1] ** 2 / (variance[1] or np.finfo(float).tiny)) < _WEAK_F:
        note = f"the first stage is weak (F = {strength:.2g}): trust the interval, not the estimate"
        return joint.ratio(level) | {"note": note}
    return joint.ratio(level)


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
