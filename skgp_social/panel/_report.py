"""A panel and its solver in words, for a summary."""

import numpy as np

from .._design import Design
from .._gp.solver import Solver
from .._gp.structured import StructuredSolver


def panel_facts(design: Design) -> dict[str, str]:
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


def describe_solver(solver: Solver) -> str:
    """Name the solver, with the rank and the error of any approximation."""
    if not isinstance(solver, StructuredSolver):
        return "dense"
    error = sum(term.error for term in solver.terms) / 2
    bound = f"expected error in the log evidence below {error:.2g}"
    return f"structured, rank {solver.n_anchors}, {bound}"
