"""The summary of a panel model."""

import numpy as np
import pandas as pd

from .._data import Design
from .._reporting import Summary
from ._clusters import clustered_roles
from ._model import PanelModel


def summarise(model: PanelModel, title: str, bic: float, effects: pd.DataFrame) -> Summary:
    """Describe the data and the fit, above the `effects`."""
    solver, facts = model.posterior.mode.solver, _panel_facts(model.design)
    if len(model.space.cuts):
        facts["Long units"] = f"cut into {len(model.space.cuts) + 1} independent stretches of time"
    schema, layout = model.schema, model.space.layout
    owners = {c: schema.names[i] for i in schema.covariates for c in schema.feature_columns(i)}
    if layout.warps:
        facts["Skewed covariates"] = ", ".join(
            f"{owners[w.column]} ({w.name})" for w in layout.warps
        )
    if lasting := [owners[lags.column] for lags in model.space.lags if not lags.filters.short]:
        facts["Evident carry-over"] = ", ".join(map(str, dict.fromkeys(lasting)))
    roles = clustered_roles(model.design, model.settings.variance)
    clusters = " and ".join(str(schema.names[schema.roles[role]]) for role in roles) or "row"
    variance = {
        "robust": f"the larger of the posterior variance and the variance clustered by {clusters}",
        "cluster": f"the variance clustered by {clusters}",
        "posterior": "the posterior variance",
    }[model.settings.variance]
    facts |= {
        "Mean": layout.mean,
        "Kernel": str(model.kernel),
        "Solver": solver.describe(),
        "Hyperparameters": "integrated out" if model.posterior.draws else "at their mode",
        "Log evidence": f"{model.log_evidence:,.2f}",
        "BIC": f"{bic:,.2f}",
        "Intervals": f"95%, from {variance}",
    }
    return Summary(title, facts, {"Average effects": effects})


def _panel_facts(design: Design) -> dict[str, str]:
    """Describe the rows, the units and the periods."""
    facts = design.facts()
    units, periods = design.codes("unit"), design.codes("time")
    if units is not None:
        sizes = np.bincount(units)
        facts["Units"] = (
            f"{len(sizes):,}, with {sizes.min():,} to {sizes.max():,} rows each; "
            f"{np.sum(sizes == 1):,} with a single row"
        )
    if periods is not None:
        facts["Periods"] = f"{periods.max() + 1:,}"
    if units is not None and periods is not None:
        counts = np.unique(units * (periods.max() + 1) + periods, return_counts=True)[1]
        absent = (units.max() + 1) * (periods.max() + 1) - len(counts)
        facts["Unit-periods"] = (
            f"{'unbalanced' if absent else 'balanced'}: {absent:,} absent, "
            f"{np.sum(counts > 1):,} with several rows"
        )
    return facts
