"""Laplace's approximation for any likelihood (Rasmussen and Williams 2006, 3.4 and 5.5.1).

Each Newton step is a regression of a working response with noise 1 / W, so every solver serves.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..._likelihoods import Likelihood
from ..._typing import Array, Indices
from ..posterior import Observations, Posterior
from ..solvers import Factoriser, factor_local
from .objective import LogPosterior
from .optimizers import Point

# Newton's method takes about five steps. Longer ones than this, in f, can overshoot for ever.
_MOST_STEPS, _LONGEST_STEP = 100, 3.0
# Whatever the tolerance, the last step's length lies in this range: shorter ones are lost in
# rounding, and after a longer one the gradient misleads the search.
_STEP_TOLERANCES = (1e-6, 0.3)
# A refinement takes this share of each update, since whole ones oscillate. It ends when no latent
# value moves by more than this share of its standard deviation.
_DAMPING, _SETTLED, _MOST_REFINEMENTS = 0.7, 0.02, 30
# A likelihood's own parameters may move this far from their start, on the log scale.
_PARAMETER_RANGE = 12.0


@dataclass(frozen=True)
class LaplaceLogPosterior(LogPosterior):
    """Theta is the kernel's, followed by that of the `likelihood`.

    The likelihood sees the latent values plus a known `offset`. Each search for the latent mode
    starts from the last one.
    """

    likelihood: Likelihood = field(kw_only=True)
    offset: Array = field(kw_only=True)
    last_mode: list[Array] = field(default_factory=list, init=False)

    @property
    def start(self) -> Array:
        return np.append(super().start, self.likelihood.theta)

    @property
    def bounds(self) -> Array:
        own = self.likelihood.theta[:, None] + [-_PARAMETER_RANGE, _PARAMETER_RANGE]
        return np.vstack([super().bounds, own])

    def at_rows(self, factorise: Factoriser, rows: Indices) -> Self:
        return replace(self, factorise=factorise, y=self.y[rows], offset=self.offset[rows])

    def likelihood_at(self, theta: Array) -> Likelihood:
        """Return the likelihood with its own part of `theta`."""
        return self.likelihood.with_theta(theta[len(self.model.expression.bounds) :])

    def posterior(self, theta: Array, tolerance: float, weights: Array | None = None) -> Posterior:
        """Return the Gaussian approximation; sampling `weights` multiply the log likelihood."""
        found = self._mode(theta, tolerance, False, 1.0 if weights is None else weights)[0]
        self.factorise.keep_pivots()
        return found

    def refined(self, posterior: Posterior, theta: Array, weights: Array | None) -> Posterior:
        """Move from the mode to the variational Gaussian (Opper and Archambeau 2009).

        Where events are rare the posterior is skewed. A normal distribution around its mode then
        reaches far into values that the data rule out, and overstates every mean outcome.
        """
        likelihood, scale = self.likelihood_at(theta), 1.0 if weights is None else weights
        for _ in range(_MOST_REFINEMENTS):
            solver, (working, noise) = posterior.solver, posterior.observations.sites
            latent = working - noise * posterior.fit.alpha
            spread = np.sqrt(np.maximum(noise * (1 - noise * solver.inverse_diagonal()), 0.0))
            score, curvature = likelihood.average_derivatives(self.y, self.offset + latent, spread)
            precision = (1 - _DAMPING) / noise + _DAMPING * scale * curvature
            pull = (1 - _DAMPING) * posterior.fit.alpha + _DAMPING * scale * score
            seen = Observations(latent + pull / precision, variances=1 / precision)
            solver = solver.with_local(
                factor_local(self.model, solver.params, extra=seen.variances)
            )
            posterior = Posterior(solver, seen, solver.condition(seen.response))
            step = seen.response - posterior.fit.alpha / precision - latent
            if np.all(np.abs(step) <= _SETTLED * spread):
                break
        return posterior

    def _mode(
        self, theta: Array, tolerance: float, tangents: bool, weights: Array | float = 1.0
    ) -> tuple[Posterior, Array]:
        """Return the approximation, and the likelihood's argument at which it was taken."""
        params, likelihood = self.kernel_params(theta), self.likelihood_at(theta)
        latent = (
            self.last_mode[0] if self.last_mode else likelihood.rough_latent(self.y) - self.offset
        )
        for n_steps in range(_MOST_STEPS):
            around, derivatives = latent, likelihood.derivatives(self.y, self.offset + latent)
            noise = 1 / (weights * derivatives.curvature)
            working = derivatives.working_response(latent)
            if n_steps == 0:
                solver = self.factorise(params, tolerance, tangents, extra=noise)
            else:
                solver = solver.with_local(factor_local(self.model, params, tangents, extra=noise))
            fit = solver.condition(working)
            step = working - noise * fit.alpha - latent
            latent = latent + likelihood.limit_step(step, _LONGEST_STEP)
            # The determinant lags one step behind, so its error is of the order of that step.
            if np.sqrt(step**2 @ (1 / noise)) < np.clip(tolerance, *_STEP_TOLERANCES):
                break
        self.last_mode[:] = [latent]
        volume = solver.log_determinant - np.log(noise).sum()
        log_likelihood = likelihood.log_density(self.y, self.offset + latent).sum()
        fit = fit._replace(log_evidence=float(log_likelihood - 0.5 * (fit.alpha @ latent + volume)))
        return Posterior(solver, Observations(working, variances=noise), fit), self.offset + around

    def _evidence(self, theta: Array, tolerance: float) -> Point:
        """Add to the regression's gradient what the shift of the mode does to the volume."""
        posterior, latent = self._mode(theta, tolerance, tangents=True)
        solver, likelihood = posterior.solver, self.likelihood_at(theta)
        _, curvature, curvature_slope = likelihood.derivatives(self.y, latent)
        variances = (1 - solver.inverse_diagonal() / curvature) / curvature
        # The derivative of the evidence in the mode, over W (their equation 5.23).
        implicit = -0.5 * variances * curvature_slope / curvature
        point, products = self._in_kernel(theta, posterior)
        solved = solver.solve(implicit[:, None])[:, 0]

        own = likelihood.parameter_derivatives(self.y, latent)
        of_own = (
            own.log_density.sum(axis=1)
            - 0.5 * own.curvature @ variances
            + own.score @ (implicit - solved / curvature)
        )
        return point._replace(
            gradient=np.append(point.gradient + solved @ products, of_own),
            curvature=block_diag(point.curvature, own.log_density @ own.log_density.T),
            exact=False,
        )
