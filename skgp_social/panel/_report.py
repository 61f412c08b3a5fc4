"""What a fitted panel model says about its data in words."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._design import Design
from .._effects import Summary, Verdict
from .._gp.solver import Solver
from .._gp.structured import StructuredSolver
from .._groups import Groups
from .._typing import Array, Indices
from ._mean import LinearMean

if TYPE_CHECKING:
    from ._base import PanelGP

_PLURALS = {"unit": "units", "time": "periods"}
_SINGULARS = {"unit": "unit", "time": "period"}


def judge(design: Design, mean: LinearMean, position: int, direction: Array) -> Verdict:
    """Say whether the data identify a change, and from which comparisons."""
    schema, values = design.schema, design.rows.values[:, position]
    hidden_by = mean.confounders(direction)
    if hidden_by is not None:
        if not len(hidden_by):
            return Verdict(False, "it is collinear with other covariates' unit and period means")
        return Verdict.collinear(schema, position, hidden_by)
    if position in schema.covariates:
        for role in (role for role in _PLURALS if role in schema.roles):
            codes = design.codes(role)
            if (
                codes is not None
                and 0 < codes.max() < len(codes) - 1
                and _is_constant_within(values, codes)
            ):
                return Verdict(
                    note=f"never varies within a {_SINGULARS[role]}: only differences between "
                    f"{_PLURALS[role]} inform it"
                )
    if mean.needs_between(direction):
        return Verdict(note="only differences between units or between periods inform it")
    return Verdict()


def _is_constant_within(values: Array, codes: Indices) -> bool:
    deviations = values - (Groups.averaging(codes).matrix @ values)[codes]
    return bool(np.abs(deviations).max() <= 1e-9 * np.ptp(values))


def _describe(solver: Solver) -> str:
    if not isinstance(solver, StructuredSolver):
        return "dense"
    error = sum(term.error for term in solver.terms) / 2
    return (
        f"structured, rank {solver.n_anchors}, expected error in the log evidence below {error:.2g}"
    )


def summarise(model: "PanelGP", title: str, effects: pd.DataFrame) -> Summary:
    """Collect the facts of a fit."""
    design, solver = model.design_, model.posterior_.mode.solver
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
    if len(model.space_.cuts):
        facts["Long units"] = f"cut into {len(model.space_.cuts) + 1} independent stretches of time"
    clusters = "row" if solver.model.block_column is None else "unit"
    robust = f"the larger of the posterior variance and the variance clustered by {clusters}"
    variance = robust if model.variance == "robust" else "the posterior variance"
    facts |= {
        "Mean": model.mean,
        "Kernel": str(model.kernel_),
        "Solver": _describe(solver),
        "Hyperparameters": "integrated out"
        if len(model.posterior_.members) > 1
        else "at their mode",
        "Log evidence": f"{model.log_marginal_likelihood_value_:,.2f}",
        "BIC": f"{model.bic_:,.2f}",
        "Intervals": f"95%, from {variance}",
    }
    return Summary(title, facts, {"Average effects": effects})
