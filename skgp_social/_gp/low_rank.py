"""A shared term as ``L L'``, by blocked pivoted Cholesky (a Nyström approximation)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from .._arrays.linalg import row_norms, whiten
from .._resources import chunks
from .._typing import Array, Indices
from ..kernels._nodes import Product

# Pivots far below the largest residual would amplify rounding, so each round stops here.
_ROUND_RANGE = 1e-3
# Residuals below this share of the prior variance are rounding error.
_ROUNDING = 2e-14
_FEWEST_CANDIDATES = 48


@dataclass(frozen=True)
class LowRank:
    """One term's approximation.

    Attributes
    ----------
    pivots : ndarray of shape (rank,)
        The rows at which it is exact.
    corner : ndarray of shape (rank, rank)
        The lower Cholesky factor of the term at the pivots.
    error : float
        The residual variance, summed over rows in units of their noise. It bounds twice the
        expected error in the log evidence.
    """

    term: Product
    pivots: Indices
    corner: Array
    error: float


def pivoted_cholesky(
    term: Product,
    params: Array,
    X: Array,
    sweep: Indices,
    precision: Array,
    tolerance: float,
    max_rank: int,
    hasty: bool,
) -> tuple[LowRank, Array]:
    """Add pivots until the error is within `tolerance` or the rank is `max_rank`; also return L.

    Each round draws candidates in proportion to their residual, as in randomly pivoted Cholesky
    (Chen, Epperly, Tropp and Webber 2022) but systematically along `sweep`, and lets LAPACK
    choose among them. That spends the time in matrix products, and gives the same answer twice.
    Rows that are not in `sweep` never become pivots. A `hasty` search stops as soon as
    `max_rank` looks too low.
    """
    residual = term.diagonal(params, X).copy()
    floor = max(_ROUNDING * residual.max(), 0.5 * tolerance / precision.sum())
    L, pivots = np.empty((0, len(X))), np.empty(0, int)  # L is transposed, to grow in place.
    while len(pivots) < max_rank and (largest := residual[sweep].max()) > 0:
        before = residual @ precision
        if len(pivots) and (before <= tolerance or largest <= 2 * floor):
            break
        candidates = _draw(residual * precision, sweep, max(_FEWEST_CANDIDATES, len(pivots)))
        rows, known = X[candidates], L[:, candidates].T
        among = term.gram(params, rows, rows).value - known @ known.T
        cutoff = max(_ROUND_RANGE * largest, floor)
        factor, order, rank, _ = lapack.dpstrf(among, tol=cutoff, lower=True)
        rank = min(rank, max_rank - len(pivots))
        if rank == 0:
            break
        new = candidates[order[:rank] - 1]
        at_new, corner = L[:, new], np.asfortranarray(factor[:rank, :rank])
        L.resize((len(pivots) + rank, len(X)), refcheck=False)
        for part in chunks(len(X), 4 * rank):
            columns = term.gram(params, X[part], X[new]).value - L[:-rank, part].T @ at_new
            columns = whiten(columns, corner)
            L[-rank:, part] = columns.T
            residual[part] = np.maximum(residual[part] - row_norms(columns), 0.0)
        pivots = np.append(pivots, new)
        residual[new] = 0.0
        # The error falls ever more slowly, so this round's rate gives the best that is left.
        after, rounds_left = residual @ precision, (max_rank - len(pivots)) / rank
        hopeless = after * (after / before) ** rounds_left > tolerance
        if hasty and hopeless and 4 * len(pivots) > max_rank:
            break
    error = float(residual @ precision) if residual.max() > 2 * floor else 0.0
    return LowRank(term, pivots, np.tril(L[:, pivots].T), error), L.T


def _draw(mass: Array, sweep: Indices, size: int) -> Indices:
    """Return the heaviest row, and up to `size` more in proportion to `mass`."""
    along = mass[sweep]
    total = np.cumsum(along)
    places = np.searchsorted(total, (np.arange(size) + 0.5**0.5) * (total[-1] / size))
    return sweep[np.unique(np.append(places, along.argmax()))]
