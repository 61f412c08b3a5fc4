"""A shared term as ``L L'``, by blocked pivoted Cholesky (a Nyström approximation)."""

from dataclasses import dataclass

import numpy as np

from ..._arrays.linalg import pivoted_root, row_norms, whiten
from ..._resources import chunks
from ..._typing import Array, Indices
from ...kernels._nodes import Product

# Pivots far below the largest residual would amplify rounding, so each round stops here.
_ROUND_RANGE = 1e-3
# Residuals below this share of the prior variance are rounding error.
_ROUNDING = 2e-14
# A round with fewer candidates spends its time in Python, and not in matrix products.
_FEWEST_CANDIDATES = 48
# Until this share of the allowed rank is used, the error's rate of fall is too unsteady to act on.
_SHARE_BEFORE_GIVING_UP = 0.25


@dataclass(frozen=True)
class LowRank:
    """One term's approximation.

    Attributes
    ----------
    pivots : ndarray of shape (rank,)
        The rows at which it is exact.
    corner : ndarray of shape (rank, rank)
        The lower Cholesky factor of the term at the pivots.
    rounds : tuple of ndarray
        The Cholesky factor that each round of pivots had among itself.
    error : float
        The residual variance, summed over rows in units of their noise. It bounds twice the
        expected error in the log evidence.
    """

    term: Product
    pivots: Indices
    corner: Array
    rounds: tuple[Array, ...]
    error: float

    def factor(self, params: Array, X: Array) -> Array:
        """Compute L again, by the same steps and so to the same bits."""
        L, rank = np.empty((len(self.pivots), len(X))), 0
        for among_new in self.rounds:
            new, rank = self.pivots[rank : rank + len(among_new)], rank + len(among_new)
            _fill_round(L[:rank], self.term, params, X, new, among_new)
        return L.T


def pivoted_cholesky(
    term: Product,
    params: Array,
    X: Array,
    sweep: Indices,
    precision: Array,
    tolerance: float,
    max_rank: int,
    allowed_error: float,
) -> tuple[LowRank, Array]:
    """Add pivots until the error is within `tolerance` or the rank is `max_rank`; also return L.

    Each round draws candidates in proportion to their residual, as in randomly pivoted Cholesky
    (Chen, Epperly, Tropp and Webber 2022) but systematically along `sweep`, and lets LAPACK
    choose among them. That spends the time in matrix products, and gives the same answer twice.
    Rows that are not in `sweep` never become pivots. It gives up as soon as `max_rank` looks too
    low for the `allowed_error`.
    """
    residual = term.diagonal(params, X).copy()
    floor = max(_ROUNDING * residual.max(), 0.5 * tolerance / precision.sum())
    L, pivots = np.empty((0, len(X))), np.empty(0, int)  # L is transposed, to grow in place.
    rounds: list[Array] = []
    while len(pivots) < max_rank and (largest := residual[sweep].max()) > 0:
        before = residual @ precision
        if len(pivots) and (before <= tolerance or largest <= 2 * floor):
            break
        candidates = _draw(residual * precision, sweep, max(_FEWEST_CANDIDATES, len(pivots)))
        rows, known = X[candidates], L[:, candidates].T
        among = term.gram(params, rows, rows).value - known @ known.T
        cutoff = max(_ROUND_RANGE * largest, floor)
        root, chosen = pivoted_root(among, cutoff)
        rank = min(len(chosen), max_rank - len(pivots))
        if rank == 0:
            break
        new = candidates[chosen[:rank]]
        rounds.append(root[chosen[:rank], :rank])
        L.resize((len(pivots) + rank, len(X)), refcheck=False)
        residual = np.maximum(residual - _fill_round(L, term, params, X, new, rounds[-1]), 0.0)
        pivots = np.append(pivots, new)
        residual[new] = 0.0
        # The error falls ever more slowly, so this round's rate gives the best that is left.
        after, rounds_left = residual @ precision, (max_rank - len(pivots)) / rank
        hopeless = after * (after / before) ** rounds_left > allowed_error
        if hopeless and len(pivots) > _SHARE_BEFORE_GIVING_UP * max_rank:
            break
    error = float(residual @ precision) if residual.max() > 2 * floor else 0.0
    return LowRank(term, pivots, np.tril(L[:, pivots].T), tuple(rounds), error), L.T


def _fill_round(
    L: Array, term: Product, params: Array, X: Array, new: Indices, among_new: Array
) -> Array:
    """Fill the transposed L's last rows for the `new` pivots; return the variance they explain."""
    rank, explained = len(new), np.empty(len(X))
    earlier, diagonal = L[:-rank, new], np.asfortranarray(among_new)
    for part in chunks(len(X), 4 * rank):
        columns = term.gram(params, X[part], X[new]).value - L[:-rank, part].T @ earlier
        columns = whiten(columns, diagonal)
        L[-rank:, part], explained[part] = columns.T, row_norms(columns)
    return explained


def _draw(mass: Array, sweep: Indices, size: int) -> Indices:
    """Return the heaviest row, and up to `size` more in proportion to `mass`."""
    along = mass[sweep]
    total = np.cumsum(along)
    places = np.searchsorted(total, (np.arange(size) + 0.5**0.5) * (total[-1] / size))
    return sweep[np.unique(np.append(places, along.argmax()))]
