"""Cubic splines on each side of the cutoff, on which the Gaussian process is represented."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from .._storage import stored
from .._typing import Array, Indices, Mask, Sparse
from ._study import Study

#: So many neighbouring splines are not zero at any row.
WIDTH = 4
_DEGREE = WIDTH - 1


@stored("spline_piece")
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
        """Place knots for sorted scores that all lie on one side of `origin`."""
        direction = 1 if score[-1] > origin else -1
        distance = np.abs(score - origin)[::direction]
        median = _median(distance[np.searchsorted(distance, 0.0, "right") :])
        # Halfway between quantiles and even spacing, on a scale that a long tail cannot stretch.
        shares = _shares(n_intervals)
        quantiles = distance[(shares * (len(distance) - 1)).astype(int)]
        warped = np.log1p(quantiles / (2 * median)) + shares * np.log1p(distance[-1] / (2 * median))
        breaks = 2 * median * np.expm1(warped / 2)
        breaks[[0, -1]] = 0.0, distance[-1]
        return cls(origin, float(direction), breaks, median)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.breaks) + _DEGREE - 1

    @property
    def shares(self) -> Array:
        """Roughly the share of the rows that is nearer than each break."""
        return _shares(len(self.breaks) - 1)

    @cached_property
    def knots(self) -> Array:
        """The breaks, with both ends repeated as B-splines need."""
        return np.concatenate([[0.0] * _DEGREE, self.breaks, [self.breaks[-1]] * _DEGREE])

    @cached_property
    def nodes(self) -> Array:
        """Greville's points: well-conditioned to interpolate at, and the coefficients of a line."""
        return np.convolve(self.knots[1:-1], np.full(_DEGREE, 1 / _DEGREE), "valid")

    @cached_property
    def functions(self) -> BSpline:
        """All the basis functions, as one vector-valued spline."""
        return BSpline.construct_fast(self.knots, np.eye(self.size), _DEGREE)

    @cached_property
    def at_breaks(self) -> list[Array]:
        """The functions' values, slopes and curvatures, each with a row for each break."""
        return [self.functions(self.breaks, order) for order in range(_DEGREE)]

    def distance(self, score: Array) -> Array:
        """Return how far from the origin each score lies."""
        return self.direction * (score - self.origin)

    def intervals(self) -> tuple[Array, Array]:
        """Return the breaks as rising scores, and each spline's cubic between each two.

        The cubics have shape (n_intervals, 4, size), and are in the terms that `Basis` describes.
        """
        breaks, values, slopes = (
            v[:: int(self.direction)] for v in (self.breaks, *self.at_breaks[:2])
        )
        steps, cubics = np.diff(breaks)[:, None], np.empty((len(breaks) - 1, WIDTH, self.size))
        cubics[:, 0], cubics[:, 1] = values[:-1], _DEGREE * values[:-1] + steps * slopes[:-1]
        cubics[:, 3], cubics[:, 2] = values[1:], _DEGREE * values[1:] - steps * slopes[1:]
        return self.origin + self.direction * breaks, cubics

    def entries(self, score: Array, order: int) -> tuple[Indices, Array]:
        """Return the splines that are not zero at each row, and their values or slopes.

        Past either end the splines go on straight.
        """
        distance = self.distance(score)
        inside = distance.clip(0.0, self.breaks[-1])
        # The points lie within the knots; `extrapolate` only skips SciPy's slow check of that.
        matrix = BSpline.design_matrix(inside, self.knots, _DEGREE, extrapolate=True)
        columns, values = matrix.indices.reshape(-1, WIDTH), matrix.data.reshape(-1, WIDTH)
        if order or (inside != distance).any():
            slopes = np.take_along_axis(self.functions(inside, 1), columns, axis=1)
            values = (
                self.direction * slopes if order else values + (distance - inside)[:, None] * slopes
            )
        return columns, values


def _median(ordered: Array) -> float:
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _shares(n_intervals: int) -> Array:
    squares = (np.arange(n_intervals + 1) / n_intervals) ** 2
    return squares * (3 - squares) / 2


@stored("splines")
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
        return 2 * geometric_mean(piece.median for piece in self.pieces)

    def members(self, treated: Mask) -> list[Mask]:
        """Flag each piece's rows."""
        return [~treated, treated] if len(self.pieces) == 2 else [np.ones_like(treated)]

    def rows(self, study: Study) -> list[slice]:
        """Return each piece's rows of a study."""
        return study.sides if len(self.pieces) == 2 else [slice(0, len(study.y))]

    def basis(self, score: Array, treated: Mask, order: int = 0) -> Sparse:
        """Return all pieces' basis functions, or their slopes, at these rows."""
        columns, values = np.empty((len(score), WIDTH), np.int32), np.empty((len(score), WIDTH))
        for piece, span, members in zip(
            self.pieces, self.spans, self.members(treated), strict=True
        ):
            if len(rows := np.flatnonzero(members)):
                within, values[rows] = piece.entries(score[rows], order)
                columns[rows] = span.start + within
        starts = np.arange(0, values.size + 1, WIDTH, dtype=columns.dtype)
        shape = len(score), self.spans[-1].stop
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape)

    def discontinuity(self, order: int) -> Array:
        """Return the treated minus the untreated value, or slope, at zero, as one row."""
        untreated, treated = (p.direction**order * p.at_breaks[order][0] for p in self.pieces)
        return np.concatenate([-untreated, treated])[None]
