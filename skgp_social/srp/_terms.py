"""The linear learners' terms: main effects, a smooth surface over areas, and interactions."""

from dataclasses import dataclass
from itertools import accumulate, combinations, product
from math import prod
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from .._storage import stored
from .._typing import Array, Indices
from ._encoding import Encoding, Predictor

#: Prior scales of each kind of block, on the logit scale. A flat block is not shrunk. They were
#: calibrated on the CES, where people differ far more by their traits than by their place.
FLAT, DEMOGRAPHIC, GEOGRAPHIC, INTERACTION = np.inf, 1.0, 0.1, 0.05

# A fit's cost grows with the square of its columns, and wider blocks are shrunk to nothing anyway.
_MOST_INTERACTION_COLUMNS = 400
# Enough for a few hills over a map. The areas' own intercepts take up finer detail.
_EIGENFUNCTIONS, _MOST_LANDMARKS = 15, 200
# Of the largest eigenvalue. Eigenfunctions below this are rounding error.
_LEAST_EIGENVALUE = 1e-6


@stored("term_part")
@dataclass(frozen=True)
class MainEffect:
    """A predictor, as indicators of its levels or as a number."""

    predictor: Predictor
    as_levels: bool
    centred: bool

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.predictor.levels) if self.as_levels else 1

    def columns(self, values: Array) -> Array:
        """Return the columns. If they are `centred`, an interaction holds no main effect."""
        p = self.predictor
        return (
            p.indicators(values) - p.shares * self.centred if self.as_levels else p.number(values)
        )


@stored("term_block")
@dataclass(frozen=True)
class Block:
    """The columns that are products of some `parts`, with one prior variance between them."""

    parts: tuple[int, ...]
    width: int
    scale: float


@stored("area_surface")
@dataclass(frozen=True)
class Surface:
    """The leading eigenfunctions of a squared-exponential kernel over the area covariates."""

    predictors: tuple[Predictor, ...]
    landmarks: Array
    projection: Array

    @classmethod
    def of(cls, predictors: list[Predictor], values: Array, areas: Indices) -> Self:
        """Use the largest areas as landmarks."""
        rows = values[np.unique(areas, return_index=True)[1][:_MOST_LANDMARKS]]
        landmarks = np.hstack([predictor.number(rows) for predictor in predictors])
        variances, vectors = np.linalg.eigh(_similarity(landmarks, landmarks))
        kept = np.flatnonzero(variances > _LEAST_EIGENVALUE * variances[-1])[-_EIGENFUNCTIONS:]
        return cls(tuple(predictors), landmarks, vectors[:, kept] / np.sqrt(variances[kept]))

    def __call__(self, values: Array) -> Array:
        """Evaluate the eigenfunctions, once for each run of rows from one area."""
        points = np.hstack([predictor.number(values) for predictor in self.predictors])
        fresh = np.append(True, (points[1:] != points[:-1]).any(axis=1))
        return (_similarity(points[fresh], self.landmarks) @ self.projection)[np.cumsum(fresh) - 1]


def _similarity(a: Array, b: Array) -> Array:
    return np.exp(-0.5 * cdist(a, b, "sqeuclidean") / a.shape[1])


@stored("terms")
@dataclass(frozen=True)
class Terms:
    """A design matrix: an intercept, the `blocks`, and then any `surface`.

    Blocks come in order of their number of parts. ``factors[k]`` lists, for each column that has
    more than k of them, the k-th among the parts' columns.
    """

    parts: tuple[MainEffect, ...]
    blocks: tuple[Block, ...]
    factors: tuple[Indices, ...]
    surface: Surface | None

    @classmethod
    def of(cls, encoding: Encoding, values: Array, deep: bool, smooth: bool = False) -> Self:
        """Return classical main effects; if `deep`, shrink all of them and add interactions.

        `smooth` suits Gaussian priors: it centres the indicators, and adds the surface.
        """
        parts, blocks = [], [Block((), 1, FLAT)]
        for p in encoding.predictors:
            scale = GEOGRAPHIC if p.of_area else DEMOGRAPHIC
            has_levels = p.categorical or (
                len(p.levels) > 2 and not p.of_area and (deep or not p.continuous)
            )
            for as_levels in [False] * (not p.categorical) + [True] * has_levels:
                parts.append(MainEffect(p, as_levels, smooth))
                shrunk = deep or as_levels
                blocks.append(Block((len(parts) - 1,), parts[-1].width, scale if shrunk else FLAT))
        if deep:
            blocks += _interactions(parts)
        covariates = [p for p in encoding.predictors if p.of_area and not p.categorical]
        surface = None
        if smooth and covariates:
            surface = Surface.of(covariates, values, encoding.areas(values))
        return cls(tuple(parts), tuple(blocks), _factors(parts, blocks), surface)

    @property
    def widths(self) -> list[int]:
        """The number of columns in each block, and in any surface."""
        last = [] if self.surface is None else [self.surface.projection.shape[1]]
        return [block.width for block in self.blocks] + last

    @property
    def scales(self) -> Array:
        """The prior scale of each entry of `widths`."""
        return np.array([b.scale for b in self.blocks] + [GEOGRAPHIC] * (self.surface is not None))

    @property
    def place_blocks(self) -> list[int]:
        """The blocks that are main effects of area covariates."""
        mains = (
            (i, block.parts[0]) for i, block in enumerate(self.blocks) if len(block.parts) == 1
        )
        return [i for i, part in mains if self.parts[part].predictor.of_area]

    def matrix(self, values: Array) -> Array:
        """Return the design matrix of these rows."""
        # Built transposed, so that each column is written in one piece.
        out, end = np.ones((sum(self.widths), len(values))), sum(b.width for b in self.blocks)
        columns = np.array([column for part in self.parts for column in part.columns(values).T])
        for factor in self.factors:
            out[end - len(factor) : end] *= columns[factor]
        if self.surface is not None:
            out[end:] = self.surface(values).T
        return out.T


def _factors(parts: list[MainEffect], blocks: list[Block]) -> tuple[Indices, ...]:
    edges = list(accumulate((part.width for part in parts), initial=0))
    products = [
        columns
        for block in blocks
        for columns in product(*(range(edges[i], edges[i + 1]) for i in block.parts))
    ]
    depth = len(products[-1])
    return tuple(np.array([p[k] for p in products if len(p) > k]) for k in range(depth))


def _interactions(parts: list[MainEffect]) -> list[Block]:
    """Pair demographics with each other and with area covariates, the narrowest pairs first."""
    people = [
        i
        for i, part in enumerate(parts)
        if not part.predictor.of_area and not (part.as_levels and part.predictor.continuous)
    ]
    places = [
        i
        for i, part in enumerate(parts)
        if part.predictor.of_area and not part.predictor.categorical
    ]
    pairs = [
        (i, j)
        for i, j in combinations(people, 2)
        if parts[i].predictor is not parts[j].predictor
        and (
            parts[i].as_levels == parts[j].as_levels
            or parts[i].predictor.categorical
            or parts[j].predictor.categorical
        )
    ]
    # The slope of a number may depend on two other numbers: on place, say, and on another trait.
    numbers = [i for i in people + places if parts[i].width <= 2]
    triples = [three for three in combinations(numbers, 3) if three[0] in people]
    blocks = [
        Block(members, prod(parts[i].width for i in members), INTERACTION / (len(members) - 1))
        for members in [*pairs, *product(people, places), *triples]
    ]
    blocks.sort(key=lambda block: (len(block.parts), block.width))
    fits = np.cumsum([block.width for block in blocks]) <= _MOST_INTERACTION_COLUMNS
    return blocks[: fits.sum()]
