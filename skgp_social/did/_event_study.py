"""Effects by the time since treatment, beside predictions of the periods just before it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import ndtr, stdtrit

from .._arrays.linalg import covariance_root
from .._inference import Estimates, JointEstimates
from .._typing import Indices, Mask
from ._controls import controls_per_period
from ._effects import grouped, with_omissions
from ._model import PolicyModel

# So many draws fix the simultaneous critical value to within a percent.
_N_DRAWS = 20_000


class Events(NamedTuple):
    """Estimates at some event `times`, and how many units are behind each."""

    times: Indices
    n_units: Indices
    estimates: JointEstimates


def by_event_time(model: PolicyModel, cells: Mask) -> Events | None:
    """Average the gaps in some `cells`; or return None, if none has a counterfactual."""
    if not len(rows := model.rows_in(cells)):
        return None
    codes, labels = grouped(model, rows, "event_time")
    groups = model.averaging(rows, codes)
    n_units = np.bincount(groups.split(model.timing.units[rows])[1])
    return Events(labels["event_time"].to_numpy(), n_units, model.gaps(rows, groups))


def held_out(model: PolicyModel, n_periods: int) -> Events | None:
    """Predict the last untreated periods before each first onset, from a fit without them."""
    timing = model.timing
    earlier = timing.untreated & timing.before_treatment
    recent = timing.event_times >= -n_periods - model.settings.anticipation
    # A panel's units keep their first period, which fixes their level; a series keeps its first
    # half.
    n_kept = 1 if len(earlier) > 1 else max(earlier.sum() // 2, 2)
    hidden = earlier & recent & (earlier.cumsum(axis=1) > n_kept)
    untreated = timing.untreated & ~hidden
    if not hidden.any() or (len(earlier) > 1 and controls_per_period(untreated).max() < 2):
        return None
    return by_event_time(model.refit(untreated=untreated), hidden)


def event_study(model: PolicyModel, n_periods: int, level: float) -> pd.DataFrame:
    """Tabulate the held-out periods, any of anticipation, and the treated ones."""
    timing = model.timing
    model.treated_rows()
    before = held_out(model, n_periods)
    after = by_event_time(model, timing.treated | (timing.before_treatment & ~timing.untreated))
    blocks = [events for events in (before, after) if events]
    numbers = np.hstack([np.broadcast_arrays(*events.estimates.marginal()) for events in blocks])
    times, n_units = np.hstack([events[:2] for events in blocks])
    mean, variance, df = numbers

    # Taking the two blocks as independent can only widen the band (Šidák 1967).
    errors = np.sqrt(np.where(variance > 0, variance, 1.0))
    correlation = block_diag(*(e.estimates.covariance() for e in blocks)) / np.outer(errors, errors)
    normals = np.random.default_rng(0).standard_normal((len(mean), _N_DRAWS))
    largest = np.quantile(np.abs(covariance_root(correlation) @ normals).max(axis=0), level)
    margin = stdtrit(df, max(ndtr(largest), (1 + level) / 2)) * np.sqrt(variance)

    is_held_out = np.arange(len(mean)) < (len(before.times) if before else 0)
    table = pd.DataFrame(
        {"event_time": times, "held_out": is_held_out, "n_units": n_units}
        | Estimates(*numbers).columns(level)
        | {"band_low": mean - margin, "band_high": mean + margin}
        | {"joint_p_value": joint_p_value(before) if before else np.nan}
    )
    return with_omissions(model, table)


def joint_p_value(events: Events) -> float:
    """Test that all the estimates are zero; with very few controls, by Bonferroni."""
    p_value = events.estimates.wald_test().p_value
    singles = events.estimates.marginal().columns(0.95)["p_value"]
    return min(len(singles) * singles.min(), 1.0) if np.isnan(p_value) else p_value
