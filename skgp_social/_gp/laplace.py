"""Laplace's approximation for a logistic likelihood (Rasmussen and Williams 2006, 3.4 and 5.5.1).

Each Newton step is a regression of a working response with noise 1 / W, so every solver serves.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, log_expit

from .._typing import Array
from .blocks import factor_blocks
from .evidence import LogPosterior
from .posterior import Posterior
from .search import Point

_MOST_STEPS, _LONGEST_STEP = 100, 3.0
_LEAST_CURVATURE = 1e-8


@dataclass(frozen=True)
class LaplaceLogPosterior(LogPosterior):
    """For a `y` of zeros and ones. Each search for the latent mode starts from the last one."""

    last_mode: list[Array] = field(default_factory=list, init=False)

    def posterior(self, params: Array, tolerance: float, weights: Array | None = None) -> Posterior:
        """Return the Gaussian approximation; sampling `weights` multiply the log likelihood."""
        return self._mode(params, tolerance, False, 1.0 if weights is None else weights)[0]

    def _mode(
        self, params: Array, tolerance: float, tangents: bool, weights: Array | float = 1.0
    ) -> tuple[Posterior, Array]:
        """Return the approximation, and the probabilities at which it was taken."""
        latent = self.last_mode[0] if self.last_mode else np.zeros(len(self.y))
        noise = 1 / (weights * _slope(expit(latent)))
        solver = self.factorise(params, tolerance, tangents, extra=noise)
        for n_steps in range(_MOST_STEPS):
            chance = expit(latent)
            slope = _slope(chance)
            noise, working = 1 / (weights * slope), latent + (self.y - chance) / slope
            if n_steps:
                local = factor_blocks(solver.model, params, tangents, extra=noise)
                solver = solver.with_blocks(local)
            fit = solver.condition(working)
            step = working - noise * fit.alpha - latent
            latent = latent + step.clip(-_LONGEST_STEP, _LONGEST_STEP)
            # The determinant lags one step behind, so its error is of the order of that step.
            if np.sqrt(step**2 @ (1 / noise)) < np.clip(tolerance, 1e-6, 0.3):
                break
        self.last_mode[:] = [latent]
        volume = solver.log_determinant - np.log(noise).sum()
        evidence = log_expit((2 * self.y - 1) * latent).sum() - 0.5 * (fit.alpha @ latent + volume)
        return Posterior(solver, fit._replace(log_evidence=float(evidence))), chance

    def __call__(self, theta: Array, tolerance: float) -> Point:
        """Return the regression's gradient, plus the effect of the mode's shift on the volume."""
        params = self.factorise.model.expression.params_at(theta)
        posterior, chance = self._mode(params, tolerance, tangents=True)
        slope = _slope(chance)
        leverage = 1 - posterior.solver.inverse_diagonal() / slope
        point = self._point(theta, posterior, leverage * (chance - 0.5) / slope)
        return point._replace(exact=False)


def _slope(chance: Array) -> Array:
    """Return the slope of the logistic function, which is the likelihood's curvature W."""
    return np.maximum(chance * (1 - chance), _LEAST_CURVATURE)
