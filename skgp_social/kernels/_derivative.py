"""The covariance of a Gaussian process's slope."""

from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._typing import Array, Key
from ._columns import KernelWrapper, positions
from ._expression import Expression, compile_kernel
from ._nodes import filled

_THETA_STEP = 1e-5


class Derivative(KernelWrapper):
    """The kernel of the slope of f along one column, where f has the covariance `kernel`.

    It is the mixed second derivative of `kernel` (Rasmussen and Williams 2006, section 9.4).
    That is exact for RBF, Matérn 3/2 and 5/2, RationalQuadratic, ExpSineSquared, DotProduct
    and constants, and for their sums, products and powers. Other kernels are differenced
    numerically, and so is the gradient in `theta`. White noise has no part in a slope.

    Parameters
    ----------
    kernel : Kernel
        The covariance of f.
    column : str or int
        The name or position of the input along which the slope is taken.

    See Also
    --------
    skgp_social.marginal_effects : Slopes of a fitted model.

    References
    ----------
    Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 9.4.

    Examples
    --------
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> Derivative(RBF(0.5), 0)([[0.0]])
    array([[4.]])
    """

    def __init__(self, kernel: Kernel, column: Key) -> None:
        self.kernel = kernel
        self.column = column

    def __call__(self, X: Array, Y: Array | None = None, eval_gradient: bool = False) -> Any:
        """Return cov(slope at X, slope at Y), and its gradient in `theta` if `eval_gradient`."""
        if eval_gradient and Y is not None:
            raise ValueError("Gradient can only be evaluated when Y is None.")
        a, b, expression = self._compile(X, Y)
        value = self._slopes(expression, expression.params, a, b)
        if not eval_gradient:
            return value
        theta = self.theta
        gradient = np.empty((*value.shape, len(theta)))
        for i, step in enumerate(_THETA_STEP * np.eye(len(theta))):
            up = self._slopes(expression, expression.params_at(theta + step), a, b)
            down = self._slopes(expression, expression.params_at(theta - step), a, b)
            gradient[..., i] = (up - down) / (2 * _THETA_STEP)
        return value, gradient

    def cross(self, X: Array, Y: Array | None = None) -> Array:
        """Return cov(slope at X, f at Y), of shape (len(X), len(Y))."""
        a, b, expression = self._compile(X, Y)
        jet = expression.root.jet(expression.params, a, b, self._position(a), both=False)
        return filled(jet.left, a, b)

    def diag(self, X: Array) -> Array:
        """Return the prior variance of the slope at each row."""
        a, _, expression = self._compile(X, None)
        return self._slopes(expression, expression.params, a[:, None], a[:, None])[:, 0, 0]

    def _compile(self, X: Array, Y: Array | None) -> tuple[Array, Array, Expression]:
        a, b = (np.atleast_2d(np.asarray(rows, float)) for rows in (X, X if Y is None else Y))
        return a, b, compile_kernel(self.kernel, b)

    def _position(self, rows: Array) -> int:
        return range(rows.shape[-1])[positions(self.column)[0]]

    def _slopes(self, expression: Expression, params: Array, a: Array, b: Array) -> Array:
        return filled(expression.root.jet(params, a, b, self._position(a), both=True).both, a, b)

    def __repr__(self) -> str:
        return f"Derivative({self.kernel!r}, {self.column!r})"
