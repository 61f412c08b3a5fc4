"""The summary of a policy evaluation."""

import numpy as np
import pandas as pd

from .._data.messages import counted
from .._reporting import Summary, with_df
from ._effects import effects
from ._event_study import held_out, joint_p_value
from ._model import PolicyModel
from ._series import Series

_N_TESTED = 5
# A summary lists each cohort's effect, unless they would fill more than a screen.
_MOST_LISTED_COHORTS = 20


def summarise(model: PolicyModel, effect: pd.DataFrame, slopes: pd.DataFrame) -> Summary:
    """Describe the design, above the `effect` and the covariates' `slopes`."""
    timing, rows, facts = model.timing, model.treated_rows(), model.design.facts()
    n_cohorts = len(np.unique(timing.at_rows(timing.onsets)[rows]))
    if isinstance(model.engine, Series):
        title, season = "Interrupted series", model.engine.learned.season
        facts["Season"] = f"{season} periods" if season else "none"
    else:
        title, n_never = "Difference-in-differences", np.sum(timing.onsets[:, 0] < 0)
        facts["Units"] = f"{len(timing.observed):,}, of which {n_never:,} are never treated"
    facts["Periods"] = f"{len(timing.times):,}"
    facts["Treated rows"] = f"{len(rows):,}, with {counted(n_cohorts, 'date')} of onset"
    facts["Untreated rows"] = f"{timing.at_rows(timing.untreated).sum():,}"
    if omitted := model.omissions():
        facts["No counterfactual"] = omitted
    if (clusters := model.design.codes("cluster")) is not None:
        facts["Clusters"] = f"{clusters.max() + 1:,}"
    if before := held_out(model, _N_TESTED):
        p_value = joint_p_value(before)
        facts["Earlier periods"] = (
            f"p = {p_value:.3f} for no effect in {len(before.times)} held out"
        )
    tables = {"Mean effect on treated rows": effect}
    if 1 < n_cohorts <= _MOST_LISTED_COHORTS:
        tables["By cohort"] = effects(model, "cohort", "mean", None, 0.95)
    tables = {
        name: with_df(table.drop(columns="note", errors="ignore")) for name, table in tables.items()
    }
    return Summary(title, facts, tables | {"Covariates": with_df(slopes)})


def treatment_status(model: PolicyModel) -> pd.DataFrame:
    """Name each cell's status."""
    timing, schema = model.timing, model.schema
    order = np.argsort(timing.onsets[:, 0] % (len(timing.times) + 1), kind="stable")
    names = np.array(["missing", "set aside", "untreated", "treated"], object)
    status = names[timing.observed + 1 * timing.untreated + 2 * timing.treated][order]
    periods = model.labels("time", np.arange(len(timing.times)))
    table = pd.DataFrame(status, columns=pd.Index(periods, name=schema.role_name("time")))
    return table.set_axis(model.labels("unit", order)) if "unit" in schema.roles else table
