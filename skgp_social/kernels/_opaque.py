"""The node for kernels that we can call but not read, such as those that users write."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel, Matern

from .._typing import Array
from ._calculus import Gram, Jet, Tangent
from ._nodes import Node, pair_shape, refuse_slope

# Relative to an input's spread. It balances truncation and rounding in a second difference.
_STEP = 2e-4


@dataclass(frozen=True)
class Opaque(Node):
    """A scikit-learn kernel whose free hyperparameters lie from `slot` on.

    It has tangents for ``b=None`` alone, which confines it to the dense solver. Its input
    derivatives are central differences, with steps in proportion to `spreads`.
    """

    kernel: Kernel
    slot: int
    n_params: int
    spreads: Array

    reads_values_alone = False

    def _at(self, params: Array) -> Kernel:
        return self.kernel.clone_with_theta(np.log(params[self.slot : self.slot + self.n_params]))

    def gram(self, params: Array, a: Array, b: Array | None, tangents: bool = False) -> Gram:
        kernel, shape = self._at(params), pair_shape(a, b)
        left, right = self._inputs(a, b)
        value, gradient = np.empty(shape), np.empty((self.n_params if tangents else 0, *shape))
        for block in np.ndindex(shape[:-2]):
            if tangents:
                value[block], slices = kernel(left[block], eval_gradient=True)
                gradient[(slice(None), *block)] = np.moveaxis(slices, -1, 0)
            else:
                value[block] = kernel(left[block], None if b is None else right[block])
        return Gram(value, tuple(Tangent(self.slot + i, m) for i, m in enumerate(gradient)))

    def _jet(self, params: Array, a: Array, b: Array, column: int, both: bool) -> Jet:
        if isinstance(self.kernel, Matern) and self.kernel.nu <= 1:
            raise refuse_slope(f"Matern(nu={self.kernel.nu:g})")
        step = _STEP * self.spreads[column]
        shift = step * (np.arange(a.shape[-1]) == column)

        def moved(i: int, j: int) -> Any:
            return self.gram(params, a + i * shift, b + j * shift).value

        left = (moved(1, 0) - moved(-1, 0)) / (2 * step)
        if not both:
            return Jet(moved(0, 0), left)
        right = (moved(0, 1) - moved(0, -1)) / (2 * step)
        mixed = (moved(1, 1) - moved(1, -1) - moved(-1, 1) + moved(-1, -1)) / (2 * step) ** 2
        return Jet(moved(0, 0), left, right, mixed)
