"""The log posterior of a regression's hyperparameters, as the search needs it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._typing import Array, Indices
from ..model import Model
from ..posterior import Observations, Posterior
from ..solvers import Factoriser
from .hyperpriors import Hyperprior
from .optimizers import Point


def evidence_derivatives(
    alpha: Array, products: Array, information: Array, traces: Array
) -> tuple[Array, Array]:
    """Return the gradient of a Gaussian log evidence, and average information as its curvature.

    Here ``alpha = K^-1 y``. Each column of `products` is ``dK @ alpha`` for one hyperparameter,
    `information` is ``products' K^-1 products``, and `traces` holds ``trace(K^-1 dK)``. See
    Rasmussen and Williams (2006), equation 5.9, and Gilmour, Thompson and Cullis (1995).
    """
    return 0.5 * (alpha @ products - traces), 0.5 * information


@dataclass(frozen=True)
class LogPosterior:
    """Log evidence plus log hyperprior, as a function of theta. `y` is in the model's row order."""

    factorise: Factoriser
    y: Array
    prior: Hyperprior
    report: Callable[[float], None] | None = None

    @property
    def model(self) -> Model:
        """The inputs and the kernel."""
        return self.factorise.model

    @property
    def start(self) -> Array:
        """The theta that the model came with."""
        expression = self.model.expression
        return np.log(expression.params[expression.free])

    @property
    def bounds(self) -> Array:
        """The bounds on theta."""
        return self.model.expression.bounds

    def at_rows(self, factorise: Factoriser, rows: Indices) -> Self:
        """Return this objective on some `rows`, whose model `factorise` has."""
        return replace(self, factorise=factorise, y=self.y[rows])

    def kernel_params(self, theta: Array) -> Array:
        """Return the kernel's hyperparameters, which come first in `theta`."""
        expression = self.model.expression
        return expression.params_at(theta[: len(expression.bounds)])

    def posterior(self, theta: Array, tolerance: float, weights: Array | None = None) -> Posterior:
        """Condition on `y` at these hyperparameters, with any sampling `weights`."""
        solver = self.factorise(self.kernel_params(theta), tolerance, weights=weights)
        self.factorise.keep_pivots()
        return Posterior(solver, Observations(self.y, weights), solver.condition(self.y))

    def refined(self, posterior: Posterior, theta: Array, weights: Array | None) -> Posterior:
        """Improve on the `posterior` at `theta`, if that is an approximation."""
        return posterior

    def __call__(self, theta: Array, tolerance: float) -> Point:
        """Return the value at `theta` to within `tolerance`, and the derivatives."""
        evidence = self._evidence(theta, tolerance)
        if self.report:
            self.report(evidence.value)
        value = evidence.value + self.prior.log_density(theta)
        self.factorise.keep_pivots(value)
        return evidence._replace(
            value=value,
            gradient=evidence.gradient + self.prior.gradient(theta),
            curvature=evidence.curvature + np.diag(self.prior.precision),
        )

    def _evidence(self, theta: Array, tolerance: float) -> Point:
        solver = self.factorise(self.kernel_params(theta), tolerance, tangents=True)
        posterior = Posterior(solver, Observations(self.y), solver.condition(self.y))
        return self._in_kernel(theta, posterior)[0]

    def _in_kernel(self, theta: Array, posterior: Posterior) -> tuple[Point, Array]:
        """Differentiate a regression in the kernel's theta; also return ``dK @ alpha``."""
        solver, (alpha, _, log_evidence) = posterior.solver, posterior.fit
        free = solver.model.expression.free
        products, traces = (part[..., free] for part in solver.derivatives(alpha))
        information = solver.information(products)
        gradient, curvature = evidence_derivatives(alpha, products, information, traces)
        # The evidence is nearly linear in a variance that is a small share of the whole, and so
        # bends in its logarithm. Without this, steps towards zero would overshoot and swing back.
        fitted = np.maximum(np.abs(alpha @ products), np.finfo(float).tiny)
        shares = np.minimum(2 * np.diag(curvature), fitted) / fitted
        curvature += np.diag((1 - shares) * np.maximum(-gradient, 0.0))
        point = Point(
            theta, log_evidence, gradient, curvature, solver.is_exact, alpha, solver.evidence_error
        )
        return point, products
