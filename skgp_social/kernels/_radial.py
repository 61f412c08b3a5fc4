"""The node for kernels that depend on distance alone."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.spatial.distance import cdist

from .._typing import Array
from ._calculus import Gram, Jet, LengthScaleTangents, Tangent
from ._nodes import Node, Product, product_of, refuse_slope
from ._profiles import MATERN, SQUARED_EXPONENTIAL, Profile

# From this many inputs, one matrix product beats a loop over pairs. It rounds in proportion to
# the squared lengths of the rows, which is harmless up to this size.
_MANY_INPUTS, _LARGEST_NORM = 5, 1e3


@dataclass(frozen=True)
class Radial(Node):
    """A `profile` of distance. `slots` locates the scale of each column."""

    profile: Profile
    slots: tuple[int, ...]
    shape_slot: int | None = None

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        left, right = self._scaled(params, a, b)
        s, shape = self._squared_distances(left, right), self._shape(params)
        value = self.profile.value(s, shape)
        if not tangents:
            return Gram(value)
        decay = self.profile.decay(s, value, shape)
        found: list[Tangent] = [
            Tangent(self.slots[0], decay * s)
            if len(set(self.slots)) == 1
            else LengthScaleTangents(self.slots, decay, left, right)
        ]
        if self.shape_slot is not None:
            found.append(Tangent(self.shape_slot, self.profile.shape_tangent(s, value, shape)))
        return Gram(value, tuple(found))

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        if self.profile == MATERN[0.5]:
            raise refuse_slope("Matern(nu=0.5)")
        s, shape = self._squared_distances(*self._scaled(params, a, b)), self._shape(params)
        scale = params[self.slots[self.columns.index(column)]]
        value = self.profile.value(s, shape)
        decay = self.profile.decay(s, value, shape)
        gap = b[..., None, :, column] - a[..., :, None, column]
        gap *= scale**-2
        left = decay * gap
        if not both:
            return Jet(value, left)
        mixed = decay * scale**-2 - self.profile.bend(s, value, shape) * gap**2
        return Jet(value, left, -left, mixed)

    def _shape(self, params: Array) -> float:
        return 1.0 if self.shape_slot is None else params[self.shape_slot]

    def _scaled(self, params: Array, a: Array, b: Array | None) -> tuple[Array, Array]:
        left, right = self._inputs(a, b)
        # Centring first keeps the digits of inputs, such as years, that lie far from zero.
        origin, scales = right[..., :1, :], params.take(self.slots)
        return (left - origin) / scales, (right - origin) / scales

    def _squared_distances(self, left: Array, right: Array) -> Array:
        if left.ndim > 2:
            gaps = (left[..., :, None, d] - right[..., None, :, d] for d in range(left.shape[-1]))
            return reduce(np.add, map(np.square, gaps))
        # Other profiles take a square root, which would magnify the rounding near zero.
        if self.profile == SQUARED_EXPONENTIAL and left.shape[1] >= _MANY_INPUTS:
            rows, columns = (np.sum(side**2, axis=1, keepdims=True) for side in (left, right))
            if columns.max(initial=0.0) < _LARGEST_NORM:
                first = np.hstack([left, rows, np.ones_like(rows)])
                return first @ np.hstack([-2 * right, np.ones_like(columns), columns]).T
        return cdist(left, right, "sqeuclidean")


def fused(term: Product) -> Product:
    """Join a term's squared-exponential factors into one, which needs a single exponential."""
    others: list[Node] = []
    slots: dict[int, int] = {}
    for factor in term.factors:
        if (
            isinstance(factor, Radial)
            and factor.profile == SQUARED_EXPONENTIAL
            and slots.keys().isdisjoint(factor.columns)
        ):
            slots |= zip(factor.columns, factor.slots, strict=True)
        else:
            others.append(factor)
    if not slots:
        return term
    return product_of(*others, Radial(tuple(slots), SQUARED_EXPONENTIAL, tuple(slots.values())))
