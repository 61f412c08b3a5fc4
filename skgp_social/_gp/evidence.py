"""The log posterior of a regression's hyperparameters, as the search needs it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .choice import Factoriser
from .dense import DenseSolver
from .hyperpriors import Hyperprior
from .posterior import Posterior
from .search import Point


@dataclass(frozen=True)
class LogPosterior:
    """Log evidence plus log hyperprior. `y` is in the model's row order."""

    factorise: Factoriser
    y: Array
    prior: Hyperprior
    report: Callable[[float], None] | None = None

    def posterior(self, params: Array, tolerance: float, weights: Array | None = None) -> Posterior:
        """Condition on `y` at these hyperparameters, with any sampling `weights`."""
        solver = self.factorise(params, tolerance, weights=weights)
        return Posterior(solver, solver.condition(self.y))

    def __call__(self, theta: Array, tolerance: float) -> Point:
        """Return the value, the gradient, and average information as the curvature.

        With ``a = K^-1 y``, the gradient is ``(a' dK a - trace(K^-1 dK)) / 2`` (Rasmussen and
        Williams 2006, equation 5.9), and average information is ``(dK_i a)' K^-1 (dK_j a) / 2``
        (Gilmour, Thompson and Cullis 1995), which costs just one more solve.
        """
        solver = self.factorise(self.factorise.model.expression.params_at(theta), tolerance, True)
        return self._point(theta, Posterior(solver, solver.condition(self.y)))

    def _point(self, theta: Array, posterior: Posterior, implicit: Array | None = None) -> Point:
        """Differentiate; an `implicit` vector s adds ``s' K^-1 dK a`` to the gradient."""
        solver, (alpha, _, log_evidence) = posterior.solver, posterior.fit
        free = solver.model.expression.free
        products = solver.products(alpha)[:, free]
        solved = solver.solve(products)
        gradient = 0.5 * (alpha @ products - solver.traces()[free])
        if self.report:
            self.report(log_evidence)
        return Point(
            theta,
            log_evidence + self.prior.log_density(theta),
            gradient
            + self.prior.gradient(theta)
            + (0.0 if implicit is None else implicit @ solved),
            0.5 * products.T @ solved + np.diag(self.prior.precision),
            exact=isinstance(solver, DenseSolver),
            residuals=alpha,
        )
