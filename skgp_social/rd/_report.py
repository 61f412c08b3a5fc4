"""A discontinuity in words and counts, for a summary."""

import numpy as np
import pandas as pd

from ._curves import Curves
from ._effect import jump
from ._model import DiscontinuityModel


def study_facts(model: DiscontinuityModel) -> dict[str, str]:
    """Describe the design and the method."""
    design, schema, assignment = model.design, model.schema, model.assignment
    study, settings = model.curves.study, model.curves.settings
    facts = design.facts() | {
        "Design": "sharp" if study.take_up is None else f"fuzzy in {model.term}",
        "Treated": f"{settings.name} {assignment.rule} {model.cutoff}",
        "Rows at the cutoff": f"{np.sum(study.score == 0):,}",
    }
    if donut := assignment.donut:
        facts["Donut"] = f"{len(design.y) - len(study.y):,} rows within {donut:g} left out"
    if covariates := [str(schema.names[i]) for i in schema.covariates]:
        facts["Covariates"] = ", ".join(covariates)
    hyperparameters = "plugged in" if settings.plug_in else "integrated out"
    cluster = schema.roles.get(assignment.cluster_role)
    sandwich = "robust" if cluster is None else f"clustered by {schema.names[cluster]}"
    return facts | {
        "Method": f"{settings.method}, hyperparameters {hyperparameters}, "
        f"undersmooth {settings.undersmooth:g}",
        "Intervals": "95%, " + (sandwich if settings.variance == "robust" else "posterior"),
    }


def side_table(curves: Curves) -> pd.DataFrame:
    """Count what lies on each side of the cutoff."""
    study, (_, used, rows) = curves.study, jump(curves)
    weights = np.zeros(len(study.y))
    weights[rows] = used.weights(used.splines.discontinuity(0))[:, 0]
    sides = study.sides
    table = {
        "side": ["untreated", "treated"],
        "rows": [rows.stop - rows.start for rows in sides],
        "distinct values": study.n_distinct,
        # How many rows a plain mean would need to be as precise as this side's limit.
        "effective rows": [weights[rows].sum() ** 2 / np.sum(weights[rows] ** 2) for rows in sides],
    }
    if study.clusters is not None:
        table["clusters"] = [study.count_clusters(rows) for rows in sides]
    return pd.DataFrame(table)
