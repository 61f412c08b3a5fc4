"""Choose the solver for each setting of the hyperparameters."""

from collections.abc import Iterator

import numpy as np

from .._resources import affordable_floats, require_memory
from .._typing import Array
from ..kernels._nodes import Node, Power, Product, Sum
from ..kernels._opaque import Opaque
from .blocks import factor_blocks
from .dense import dense_floats, factor_dense
from .model import Model
from .solver import Solver
from .structured import factor_structured

SOLVERS = ("auto", "dense", "structured")

# Measured: a step of the search costs the same on both solvers near this rank per row.
_BREAK_EVEN_RANK = 0.3
# Below this many rows, the dense solver finishes before the pivots are chosen.
_FEWEST_STRUCTURED_ROWS = 200
# Arrays of shape (rows, rank) that are alive at once during a step.
_COPIES_PER_RANK = 8


class Factoriser:
    """Factorises one model's covariance with the named solver, or with the faster one."""

    def __init__(self, model: Model, solver: str) -> None:
        n = len(model.X)
        opaque = [node.kernel for node in _walk(model.shared) if isinstance(node, Opaque)]
        if opaque and solver == "structured":
            raise ValueError(
                f'The structured solver cannot read {opaque[0]}. Use solver="auto" or "dense".'
            )
        self.model, self.name = model, solver
        self.may_be_dense = solver == "auto" and dense_floats(model) <= affordable_floats()
        small = self.may_be_dense and n < _FEWEST_STRUCTURED_ROWS
        self.dense = solver == "dense" or bool(opaque) or small
        self.sweeps = [np.argsort(model.radii(model.X, term)) for term in model.shared.terms]
        self.max_rank = int(affordable_floats() / (_COPIES_PER_RANK * n))
        if self.may_be_dense:
            self.max_rank = min(self.max_rank, int(_BREAK_EVEN_RANK * n))

    def __call__(
        self, params: Array, tolerance: float, tangents: bool = False, weights: Array | None = None
    ) -> Solver:
        """Return the factorised covariance, with its log evidence within about `tolerance`."""
        local = factor_blocks(self.model, params, tangents, weights)
        if self.dense:
            return factor_dense(local, tangents)
        solver = factor_structured(local, self.sweeps, tolerance, self.max_rank)
        if solver is not None:
            return solver
        if not self.may_be_dense:
            n = len(self.model.X)
            require_memory(
                _COPIES_PER_RANK * n * (self.max_rank + 1),
                f"A kernel of rank above {self.max_rank:,} on {n:,} rows",
                "Use fewer covariates or a smoother kernel",
            )
        return factor_dense(local, tangents)


def _walk(node: Node) -> Iterator[Node]:
    yield node
    match node:
        case Sum(terms=children) | Product(factors=children):
            for child in children:
                yield from _walk(child)
        case Power(base=base):
            yield from _walk(base)
