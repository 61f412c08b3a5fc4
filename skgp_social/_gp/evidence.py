"""The log posterior of a regression's hyperparameters, as the search needs it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .choice import Factoriser
from .dense import DenseSolver
from .hyperpriors import Hyperprior
from .search import Point


@dataclass(frozen=True)
class LogPosterior:
    """Log evidence plus log hyperprior. `y` is in the model's row order."""

    factorise: Factoriser
    y: Array
    prior: Hyperprior
    report: Callable[[float], None]

    def __call__(self, theta: Array, tolerance: float) -> Point:
        """Return the value, the gradient, and average information as the curvature.

        With ``a = K^-1 y``, the gradient is ``(a' dK a - trace(K^-1 dK)) / 2`` (Rasmussen and
        Williams 2006, equation 5.9), and average information is ``(dK_i a)' K^-1 (dK_j a) / 2``
        (Gilmour, Thompson and Cullis 1995), which costs just one more solve.
        """
        expression = self.factorise.model.expression
        solver = self.factorise(expression.params_at(theta), tolerance, tangents=True)
        alpha, _, log_evidence = solver.condition(self.y)
        products = solver.products(alpha)[:, expression.free]
        gradient = 0.5 * (alpha @ products - solver.traces()[expression.free])
        self.report(log_evidence)
        return Point(
            theta,
            log_evidence + self.prior.log_density(theta),
            gradient + self.prior.gradient(theta),
            0.5 * products.T @ solver.solve(products) + np.diag(self.prior.precision),
            exact=isinstance(solver, DenseSolver),
        )
