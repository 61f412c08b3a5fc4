"""Choose the solver for each setting of the hyperparameters."""

from collections.abc import Sequence

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from ..._resources import affordable_floats, require_memory
from ..._typing import Array, Indices
from ...kernels._nodes import Indicator, Node
from ...kernels._opaque import Opaque
from ..model import Model
from .base import Solver
from .blocks import factor_blocks
from .chain import factor_chain
from .dense import dense_floats, factor_dense, require_dense_memory
from .local import LocalCovariance
from .low_rank import LowRank, pivoted_cholesky
from .structured import factor_structured

SOLVERS = ("auto", "dense", "structured")

# Measured: a step of the search costs the same on both solvers near this rank per row.
_BREAK_EVEN_RANK = 0.28
# Below this many rows, the dense solver finishes before the pivots are chosen.
_FEWEST_STRUCTURED_ROWS = 200
#: Above this many rows, "auto" caps the rank rather than turn to the dense solver.
MOST_DENSE_ROWS = 6000
# At this rank a million rows take under a minute, and ten smooth covariates are still resolved.
_RANK_CAP = 500
# Arrays of shape (rows, rank) that are alive at once, and the share of the limit they may take.
_COPIES_PER_RANK, _MEMORY_SHARE = 3, 0.33
# A panel that cannot afford even this rank is refused.
_LEAST_RANK = 30


class Factoriser:
    """Factorises one model's covariance with the named solver, or with the faster one.

    A term whose rank outgrows the cap can be told to keep its pivots, so that the evidence stays
    a smooth function of the hyperparameters. That is the projected-process approximation
    (Rasmussen and Williams 2006, section 8.3.4): the variance that the pivots miss is added back
    to every prediction and effect.

    On up to `most_dense` rows, the "auto" solver turns dense instead, unless the error of the
    highest rank that is still faster is `tolerable`.
    """

    def __init__(
        self, model: Model, solver: str, most_dense: int = MOST_DENSE_ROWS, tolerable: float = 0.0
    ) -> None:
        n = len(model.X)
        opaque = opaque_kernels(model.shared)
        if opaque and solver == "structured":
            raise ValueError(
                f'The structured solver cannot read {opaque[0]}. Use solver="auto" or "dense".'
            )
        self.model, self.name, self.tolerable = model, solver, tolerable
        fits = n <= most_dense and dense_floats(model) <= affordable_floats()
        self.may_be_dense = solver == "auto" and fits and model.chain_column is None
        self.dense = (
            solver == "dense" or bool(opaque) or (self.may_be_dense and n < _FEWEST_STRUCTURED_ROWS)
        )
        if self.dense:
            require_dense_memory(model)
        self.sweeps: list[Indices] = [
            np.argsort(model.radii(model.X, term)) for term in model.shared.terms
        ]
        self._capped: dict[int, Indices] = {}
        self._best = -np.inf
        per_rank = _COPIES_PER_RANK * n / _MEMORY_SHARE
        require_memory(
            per_rank * (_LEAST_RANK + model.basis.shape[1]),
            f"A panel of {n:,} rows",
            "Use fewer units",
        )
        affordable = int(affordable_floats() / per_rank) - model.basis.shape[1]
        self.max_rank = affordable if n <= most_dense else min(affordable, _RANK_CAP)
        if self.may_be_dense:
            self.max_rank = int(_BREAK_EVEN_RANK * n)

    def __call__(
        self,
        params: Array,
        tolerance: float,
        tangents: bool = False,
        weights: Array | None = None,
        extra: Array | None = None,
    ) -> Solver:
        """Return the factorised covariance, with its log evidence within about `tolerance`."""
        local = factor_local(self.model, params, tangents, weights, extra)
        if not self.dense and (parts := self._low_ranks(local, tolerance)) is not None:
            return factor_structured(local, parts)
        return factor_dense(local, tangents)

    def keep_pivots(self, value: float = np.inf) -> None:
        """Keep those of the terms that the last call capped, if its `value` is the best so far.

        The pivots of a step that went too far would suit no later point, and make all look worse.
        """
        if value >= self._best:
            self._best = value
            for i, pivots in self._capped.items():
                self.sweeps[i] = pivots

    def _low_ranks(
        self, local: LocalCovariance, tolerance: float
    ) -> list[tuple[LowRank, Array]] | None:
        """Approximate each shared term; or return None, if the dense solver would be faster."""
        model, precision = self.model, local.inverse_diagonal()
        parts, left, self._capped = {}, self.max_rank, {}
        # Terms that read few columns have low ranks, and leave the rest of the budget to others.
        terms = sorted(enumerate(model.shared.terms), key=lambda entry: len(entry[1].columns))
        for done, (i, term) in enumerate(terms):
            # An indicator's rank is its number of levels, and fewer pivots approximate nothing.
            smooth = not term.has(Indicator)
            budget = max(
                left // (len(terms) - done) if smooth and not self.may_be_dense else left, 1
            )
            if len(self.sweeps[i]) < len(model.X):  # It has been capped before.
                budget = len(self.sweeps[i])
            allowed = max(tolerance, self.tolerable) if self.may_be_dense else np.inf
            low_rank, L = pivoted_cholesky(
                term,
                local.params,
                model.X,
                self.sweeps[i],
                precision,
                tolerance,
                budget,
                allowed if smooth else np.inf,
            )
            if low_rank.error > allowed:
                return None
            if low_rank.error > tolerance and L.shape[1] == budget and not self.may_be_dense:
                self._capped[i] = low_rank.pivots
            parts[i], left = (low_rank, L), left - L.shape[1]
        return [parts[i] for i in sorted(parts)]


def factor_local(
    model: Model,
    params: Array,
    tangents: bool = False,
    weights: Array | None = None,
    extra: Array | None = None,
) -> LocalCovariance:
    """Factorise the local terms and the noise: as a chain, if the model has one."""
    factor = factor_blocks if model.chain_column is None else factor_chain
    return factor(model, params, tangents, weights, extra)


def factorise_again(local: LocalCovariance, low_ranks: Sequence[LowRank] | None) -> Solver:
    """Return the solver that once chose these `low_ranks`."""
    if low_ranks is None:
        return factor_dense(local, tangents=False)
    parts = [(term, term.factor(local.params, local.model.X)) for term in low_ranks]
    return factor_structured(local, parts)


def opaque_kernels(node: Node) -> list[Kernel]:
    """Return the kernels within `node` that only the dense solver can share between units."""
    return [part.kernel for part in node.walk() if isinstance(part, Opaque)]
