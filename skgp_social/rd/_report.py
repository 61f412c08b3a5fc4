"""The summary of a discontinuity."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._effects import Summary

if TYPE_CHECKING:
    from ._estimator import GPRegressionDiscontinuity

_MOST_LISTED_CUTOFFS = 20


def summarise(model: "GPRegressionDiscontinuity", tables: dict[str, pd.DataFrame]) -> Summary:
    """Add the facts of the design, and a table of its two sides, to the effect `tables`."""
    design, curves = model.design_, model.curves_
    study, settings = curves.study, curves.settings
    facts = design.facts() | {
        "Design": "sharp" if study.take_up is None else f"fuzzy in {model.treatment}",
        "Treated": f"{settings.name} {model.treated} {model.cutoff}",
        "Rows at the cutoff": f"{np.sum(study.score == 0):,}",
    }
    if model.donut:
        facts["Donut"] = f"{len(design.y) - len(study.y):,} rows within {model.donut:g} left out"
    if covariates := [str(design.schema.names[i]) for i in design.schema.covariates]:
        facts["Covariates"] = ", ".join(covariates)
    hyperparameters = "plugged in" if settings.plug_in else "integrated out"
    sandwich = "robust" if study.clusters is None else f"clustered by {model.cluster}"
    facts |= {
        "Method": f"{settings.method}, hyperparameters {hyperparameters}, "
        f"undersmooth {settings.undersmooth:g}",
        "Intervals": "95%, " + (sandwich if settings.variance == "robust" else "posterior"),
    }

    weights, sides = (
        curves.weights(curves.splines.discontinuity(0)),
        (~study.treated, study.treated),
    )
    table = {
        "side": ["untreated", "treated"],
        "rows": [int(rows.sum()) for rows in sides],
        "distinct values": study.count_distinct(len(study.y)),
        # How many rows a plain mean would need to be as precise as this side's limit.
        "effective rows": [weights[rows].sum() ** 2 / np.sum(weights[rows] ** 2) for rows in sides],
    }
    if study.clusters is not None:
        table["clusters"] = [study.count_clusters(rows) for rows in sides]
    cutoffs = design.role("cutoff")
    if cutoffs is not None and len(np.unique(cutoffs)) <= _MOST_LISTED_CUTOFFS:
        tables = tables | {"Effect at each cutoff": model.first_difference(by=model.cutoff)}
    return Summary("Regression discontinuity", facts, tables | {"Sides": pd.DataFrame(table)})
