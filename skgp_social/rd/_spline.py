"""Cubic splines on each side of the cutoff, on which the Gaussian process is represented."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from .._typing import Array, Mask, Sparse

_DEGREE = 3


@dataclass(frozen=True)
class Piece:
    """A spline in the distance ``direction * (score - origin)``.

    Attributes
    ----------
    breaks : ndarray
        The distinct knots, from zero to the farthest row.
    median : float
        The rows' median distance.
    """

    origin: float
    direction: float
    breaks: Array
    median: float

    @classmethod
    def over(cls, score: Array, origin: float, n_intervals: int) -> "Piece":
        """Place knots for rows that all lie on one side of `origin`."""
        distance = np.sort(np.abs(score - origin))
        median = float(np.median(distance[distance > 0]))
        # Halfway between quantiles and even spacing, on a scale that a long tail cannot stretch.
        shares = _shares(n_intervals)
        quantiles = distance[(shares * (len(distance) - 1)).astype(int)]
        warped = np.log1p(quantiles / (2 * median)) + shares * np.log1p(distance[-1] / (2 * median))
        breaks = 2 * median * np.expm1(warped / 2)
        breaks[[0, -1]] = 0.0, distance[-1]
        return cls(origin, 1.0 if score.max() > origin else -1.0, breaks, median)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.breaks) + _DEGREE - 1

    @property
    def shares(self) -> Array:
        """Roughly the share of the rows that is nearer than each break."""
        return _shares(len(self.breaks) - 1)

    @property
    def knots(self) -> Array:
        """The breaks, with both ends repeated as B-splines need."""
        return np.concatenate([[0.0] * _DEGREE, self.breaks, [self.breaks[-1]] * _DEGREE])

    @property
    def nodes(self) -> Array:
        """Greville's points: well-conditioned to interpolate at, and the coefficients of a line."""
        return np.convolve(self.knots[1:-1], np.full(_DEGREE, 1 / _DEGREE), "valid")

    @property
    def functions(self) -> BSpline:
        """All the basis functions, as one vector-valued spline."""
        return BSpline.construct_fast(self.knots, np.eye(self.size), _DEGREE)

    def distance(self, score: Array) -> Array:
        """Return how far from the origin each score lies."""
        return self.direction * (score - self.origin)

    def basis(self, score: Array, order: int) -> Sparse:
        """Return the basis or its slope in the score; past either end it goes on straight."""
        distance = self.distance(score)
        inside = distance.clip(0.0, self.breaks[-1])
        if order == 1:
            return sparse.csr_array(self.direction * self.functions(inside, 1))
        values = BSpline.design_matrix(inside, self.knots, _DEGREE, extrapolate=True)
        if (inside != distance).any():
            values += sparse.csr_array((distance - inside)[:, None] * self.functions(inside, 1))
        return values


def _shares(n_intervals: int) -> Array:
    squares = np.linspace(0.0, 1.0, n_intervals + 1) ** 2
    return squares * (3 - squares) / 2


@dataclass(frozen=True)
class Splines:
    """The untreated piece and the treated one; or one piece alone, if the data has no jump."""

    pieces: tuple[Piece, ...]

    @property
    def spans(self) -> list[slice]:
        """Where each piece's coefficients lie among all of them."""
        edges = accumulate((piece.size for piece in self.pieces), initial=0)
        return [slice(*span) for span in pairwise(edges)]

    @property
    def reach(self) -> float:
        """The distance that counts as near the cutoff: twice the sides' typical median."""
        return 2 * float(np.exp(np.mean(np.log([piece.median for piece in self.pieces]))))

    def members(self, treated: Mask) -> list[Mask]:
        """Flag each piece's rows."""
        return [~treated, treated] if len(self.pieces) == 2 else [np.ones_like(treated)]

    def basis(self, score: Array, treated: Mask, order: int = 0) -> Sparse:
        """Return all pieces' basis functions, or their slopes, at these rows."""
        members = self.members(treated)
        blocks = [
            piece.basis(score[rows], order) if rows.any() else sparse.csr_array((0, piece.size))
            for piece, rows in zip(self.pieces, members, strict=True)
        ]
        if len(blocks) == 1:
            return blocks[0]
        sizes = [block.shape[1] for block in blocks]
        stacked = sparse.csr_array(
            (
                np.concatenate([blocks[0].data, blocks[1].data]),
                np.concatenate([blocks[0].indices, blocks[1].indices + sizes[0]]),
                np.concatenate([blocks[0].indptr, blocks[1].indptr[1:] + blocks[0].nnz]),
            ),
            shape=(len(score), sum(sizes)),
        )
        rank = np.where(treated, blocks[0].shape[0] + np.cumsum(treated), np.cumsum(~treated))
        return stacked[rank - 1]

    def discontinuity(self, order: int) -> Array:
        """Return the functional for the treated minus the untreated value, or slope, at zero."""
        untreated, treated = (p.direction**order * p.functions(0.0, order) for p in self.pieces)
        return np.concatenate([-untreated, treated])
