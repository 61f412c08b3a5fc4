"""The little that must be kept of a posterior to build it again, bit for bit."""

from typing import Any

import numpy as np

from ..._storage.records import Record, field_values
from ..._typing import Indices
from ..model import Model
from ..solvers import LowRank, factor_local, factorise_again
from .conditional import Observations, Posterior


def posterior_record(posterior: Posterior) -> Record:
    """Return the hyperparameters, the observations and any pivots, in the caller's row order."""
    solver, order = posterior.solver, posterior.solver.model.order
    low_ranks = solver.low_ranks and [
        {"pivots": order[t.pivots], "corner": t.corner, "rounds": t.rounds, "error": t.error}
        for t in solver.low_ranks
    ]
    observations = _reordered(field_values(posterior.observations), np.argsort(order))
    return {"params": solver.params, "low_ranks": low_ranks, "observations": observations}


def restore_posterior(model: Model, record: Record) -> Posterior:
    """Factorise and condition again."""
    seen = Observations(**_reordered(record["observations"], model.order))
    low_ranks, places = record["low_ranks"], np.argsort(model.order)
    if low_ranks is not None:
        low_ranks = [
            LowRank(term, places[saved["pivots"]], saved["corner"], saved["rounds"], saved["error"])
            for term, saved in zip(model.shared.terms, low_ranks, strict=True)
        ]
    local = factor_local(model, record["params"], weights=seen.weights, extra=seen.variances)
    solver = factorise_again(local, low_ranks)
    return Posterior(solver, seen, solver.condition(seen.response)).for_keeping()


def _reordered(columns: dict[str, Any], rows: Indices) -> dict[str, Any]:
    return {name: None if values is None else values[rows] for name, values in columns.items()}
