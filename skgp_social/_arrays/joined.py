"""Two matrices side by side, without a copy of either."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Array


@dataclass(frozen=True)
class Joined:
    """``hstack([left, right])``, as far as products with it and selections of its rows go."""

    left: Any
    right: Array

    # Makes NumPy leave ``array @ joined`` to this class.
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.right), self.left.shape[1] + self.right.shape[1]

    def __getitem__(self, rows: Any) -> Array:
        return np.hstack([self.left[rows], self.right[rows]])

    def __matmul__(self, other: Array) -> Array:
        first, second = np.split(other, [self.left.shape[1]])
        return np.asarray(self.left @ first + self.right @ second)

    def __rmatmul__(self, other: Any) -> Array:
        return np.concatenate([other @ self.left, other @ self.right], axis=-1)
