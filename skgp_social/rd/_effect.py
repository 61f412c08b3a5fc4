"""The effect at the cutoff, in a sharp or a fuzzy design."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .._threads import one_thread
from .._typing import Indices
from ._curves import Curves
from ._fitting import fit_curves
from ._identification import obstacle
from ._study import Settings, Study

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


def discontinuity(curves: Curves, level: float, order: int = 0) -> dict[str, float]:
    """Return the table's numbers for the jump in the outcome (`order` 0) or in its slope (1)."""
    return curves.contrasts(curves.splines.discontinuity(order)).marginal().row(level)


def effect(curves: Curves, level: float, order: int = 0) -> dict[str, float]:
    """Return the `discontinuity`; in a fuzzy design, divided by that of take-up.

    The ratio's interval holds every value b for which ``y - b * take_up`` has no significant
    jump (Anderson and Rubin 1949), so it stays valid however little take-up jumps.
    """
    if curves.study.take_up is None:
        return discontinuity(curves, level, order)
    jumps = curves.contrast_with(curves.splines.discontinuity(order), curves.study.take_up)
    return jumps.ratio(level)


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
