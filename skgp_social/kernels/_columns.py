"""Kernels that say which columns a covariance reads."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from .._data.tables import as_keys
from .._typing import Array, Key


def positions(columns: Key | Sequence[Key]) -> list[int]:
    """Return `columns` as positions, which is all that a bare array offers."""
    keys = as_keys(columns)
    if not all(isinstance(key, Integral) for key in keys):
        raise TypeError(
            f"The kernel names its columns ({columns!r}), but it was handed a bare array. Names "
            "work inside skgp_social's estimators; anywhere else, give column positions."
        )
    return keys


def _select(X: Array, columns: Key | Sequence[Key]) -> Array:
    return np.atleast_2d(X)[:, positions(columns)]


class KernelWrapper(Kernel):
    """A kernel whose hyperparameters are those of its inner ``kernel``."""

    kernel: Kernel

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        """The inner kernel's hyperparameters, under their nested names."""
        return [
            Hyperparameter(f"kernel__{name}", *rest) for name, *rest in self.kernel.hyperparameters
        ]

    @property
    def theta(self) -> Array:
        """The logarithms of the inner kernel's free hyperparameters."""
        return self.kernel.theta

    @theta.setter
    def theta(self, theta: Array) -> None:
        self.kernel.theta = theta

    @property
    def bounds(self) -> Array:
        """The bounds on `theta`."""
        return self.kernel.bounds

    def is_stationary(self) -> bool:
        """Return whether the inner kernel is stationary."""
        return self.kernel.is_stationary()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with the inner kernel's if `deep`."""
        nested = self.kernel.get_params() if deep else {}
        return super().get_params() | {f"kernel__{name}": value for name, value in nested.items()}


class Columns(KernelWrapper):
    """Apply a kernel to some of the columns.

    Parameters
    ----------
    columns : str, int or sequence of them
        Names or positions. Names work in this package's estimators; scikit-learn's own hand
        a kernel bare arrays, so they need positions. A categorical column stands for its
        indicator columns.
    kernel : Kernel
        The covariance over those columns.

    See Also
    --------
    UnitIndicator : Keeps a term within units.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 4.2.4.

    Examples
    --------
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> Columns([1], RBF(1.0))([[5.0, 0.0], [9.0, 1.0]]).round(2)
    array([[1.  , 0.61],
           [0.61, 1.  ]])
    """

    def __init__(self, columns: Key | Sequence[Key], kernel: Kernel) -> None:
        self.columns = columns
        self.kernel = kernel

    def __call__(self, X: Array, Y: Array | None = None, eval_gradient: bool = False) -> Any:
        """Return k(X, Y), and its gradient in `theta` if `eval_gradient`."""
        right = None if Y is None else _select(Y, self.columns)
        return self.kernel(_select(X, self.columns), right, eval_gradient=eval_gradient)

    def diag(self, X: Array) -> Array:
        """Return the diagonal of k(X)."""
        return self.kernel.diag(_select(X, self.columns))

    def __repr__(self) -> str:
        return f"Columns({self.columns!r}, {self.kernel!r})"


class UnitIndicator(Kernel):
    """One for two rows with the same value in a column, and zero otherwise.

    Times a constant it is a random intercept. Times any other kernel it gives each unit an
    independent draw of that function, which the structured solver exploits.

    Parameters
    ----------
    column : str or int
        The name or position of the column of ids.

    See Also
    --------
    Columns : Applies a kernel to some columns.

    References
    ----------
    Prati, Chen, Montgomery and Garnett (2023), A Gaussian Process Framework for Structured,
    Flexible, and Interpretable Machine-Learning Models.

    Examples
    --------
    >>> UnitIndicator(0)([[7], [7], [3]])
    array([[1., 1., 0.],
           [1., 1., 0.],
           [0., 0., 1.]])
    """

    def __init__(self, column: Key) -> None:
        self.column = column

    def __call__(self, X: Array, Y: Array | None = None, eval_gradient: bool = False) -> Any:
        """Return k(X, Y), and its (empty) gradient if `eval_gradient`."""
        same = _select(X, self.column) == _select(X if Y is None else Y, self.column).T
        value = same.astype(float)
        return (value, np.empty((*value.shape, 0))) if eval_gradient else value

    def diag(self, X: Array) -> Array:
        """Return the diagonal of k(X)."""
        return np.ones(len(X))

    def is_stationary(self) -> bool:
        """Return True: the value depends on the difference between ids alone."""
        return True

    def __repr__(self) -> str:
        return f"UnitIndicator({self.column!r})"
