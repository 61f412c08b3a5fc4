"""The summary of a panel model."""

from textwrap import shorten

import numpy as np
import pandas as pd

from .._data import Design
from .._data.messages import counted
from .._reporting import Summary, with_df
from ..kernels._nodes import Dot, Indicator, White
from ..kernels._radial import Radial
from ._clusters import clustered_roles
from ._model import PanelModel

# A term's variance is averaged over so many rows, and its name is cut at so many characters.
_ROWS_FOR_SIZE, _WIDEST_CELL = 100, 60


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
        facts["Long lags in the fit"] = ", ".join(map(str, dict.fromkeys(lasting)))
    roles = clustered_roles(model.design, model.settings.variance)
    clusters = " and ".join(str(schema.role_name(role)) for role in roles) or "row"
    variance = {
        "robust": f"the larger of the posterior variance and the variance clustered by {clusters}",
        "cluster": f"the variance clustered by {clusters}",
        "posterior": "the posterior variance",
    }[model.settings.variance]
    facts |= {
        "Mean": layout.mean,
        "Solver": solver.describe(),
        "Hyperparameters": "integrated out" if model.posterior.draws else "at their mode",
        "Log evidence": f"{model.log_evidence:,.2f}",
        "BIC": f"{bic:,.2f}",
        "Intervals": f"95%, from {variance}",
    }
    return Summary(
        title, facts, {"Average effects": with_df(effects), "Kernel": _kernel_table(model)}
    )


def _panel_facts(design: Design) -> dict[str, str]:
    """Describe the rows, the units and the periods."""
    facts = design.facts()
    units, periods = design.codes("unit"), design.codes("time")
    if units is not None:
        sizes = np.bincount(units)
        low, high, n_single = sizes.min(), sizes.max(), np.sum(sizes == 1)
        span = counted(low, "row") if low == high else f"{low:,} to {high:,} rows"
        facts["Units"] = f"{len(sizes):,}, with {span} each"
        if n_single and low < high:
            facts["Units"] += f"; {n_single:,} with a single row"
    if periods is not None:
        facts["Periods"] = f"{periods.max() + 1:,}"
    if units is not None and periods is not None:
        counts = np.unique(units * (periods.max() + 1) + periods, return_counts=True)[1]
        absent = (units.max() + 1) * (periods.max() + 1) - len(counts)
        facts["Unit-periods"] = f"unbalanced, with {absent:,} absent" if absent else "balanced"
        if n_shared := np.sum(counts > 1):
            facts["Unit-periods"] += f"; {n_shared:,} with several rows"
    return facts


def _kernel_table(model: PanelModel) -> pd.DataFrame:
    """List the kernel's terms, with each one's standard deviation and length scales."""
    solver, schema = model.posterior.mode.solver, model.schema
    owners = {
        c: str(name) for i, name in enumerate(schema.names) for c in schema.feature_columns(i)
    }
    rows = []
    for term in solver.model.expression.root.terms:
        words: list[str] = []
        scales: dict[str | None, float] = {}
        for factor in term.factors:
            inputs = ", ".join(dict.fromkeys(owners[column] for column in factor.columns))
            if isinstance(factor, Radial):
                words.append(f"{factor.profile.name} in {inputs}")
                scales |= dict(
                    zip(
                        map(owners.get, factor.columns),
                        solver.params[list(factor.slots)],
                        strict=True,
                    )
                )
            elif isinstance(factor, Indicator):
                words.append(f"each {inputs}")
            elif isinstance(factor, White):
                words.append("noise")
            elif inputs:
                words.append(f"{'linear' if isinstance(factor, Dot) else 'custom'} in {inputs}")
        variance = term.diagonal(solver.params, solver.model.X[:_ROWS_FOR_SIZE]).mean()
        rows.append(
            {
                "term": shorten("; ".join(words) or "constant", _WIDEST_CELL),
                "std": np.sqrt(variance),
                "length scales": ", ".join(f"{scale:.3g}" for scale in scales.values()),
            }
        )
    return pd.DataFrame(rows)
