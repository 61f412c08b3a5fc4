"""Fit a panel: choose the features and the kernel, search, and condition on the data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from .._data import Design
from .._gp.fitting.hyperpriors import Hyperprior, scaled_hyperprior
from .._gp.fitting.integration import posterior_draws
from .._gp.fitting.laplace import LaplaceLogPosterior
from .._gp.fitting.objective import LogPosterior
from .._gp.fitting.optimizers import Point
from .._gp.fitting.search import Search
from .._gp.posterior import Mixture
from .._gp.solvers import Factoriser
from .._likelihoods import Likelihood
from .._threads import one_thread
from ._model import PanelModel, Settings
from ._prior import default_kernel, default_noise
from ._space import InputSpace, Layout

# The low-rank error of the final posterior. Its square root bounds the error of an estimate, as
# a share of its standard error.
_POSTERIOR_TOLERANCE = 1e-4
# A user's own kernel is held to scikit-learn's digits, on as many rows as that could check.
_EXACT_TOLERANCE, _MOST_EXACT_ROWS = 1e-9, 5000


class LatentScale(NamedTuple):
    """Where f lies: its `offset`, its typical `variance`, and the prior width of its mean."""

    offset: float
    variance: float
    mean_width: float


@dataclass(frozen=True)
class FitOptions:
    """The estimator's parameters that shape the fit."""

    kernel: Kernel | str | None
    mean: str
    hyperpriors: bool = True
    optimizer: str | None = "auto"
    solver: str = "auto"
    integrate: bool = False
    verbose: bool = False


def fit_panel(
    design: Design,
    likelihood: Likelihood,
    scale: LatentScale,
    options: FitOptions,
    settings: Settings,
) -> tuple[PanelModel, int]:
    """Return the fitted model, and how often the search evaluated the evidence.

    Gaussian noise is a term of the kernel, so that regression needs no approximation.
    """
    search = Search(str(options.optimizer), isinstance(options.kernel, Kernel), options.verbose)
    with one_thread():
        layout = Layout.of(design, options.mean, scale.mean_width, options.solver != "dense")
        space = InputSpace.of(design, layout)
        kernel = _starting_kernel(design, space, options.kernel, scale, likelihood.is_linear)
        model = space.arrange(design.rows.values, kernel)
        scaled = scaled_hyperprior(model.expression, model.X, scale.variance)
        prior = scaled if options.hyperpriors else Hyperprior.flat(len(scaled.centre))
        parts = Factoriser(model, options.solver), design.y[model.order] - scale.offset, prior
        objective = (
            LogPosterior(*parts)
            if likelihood.is_linear
            else LaplaceLogPosterior(*parts, likelihood=likelihood)
        )
        try:
            learns = options.optimizer and len(scaled.centre)
            mode = search.run(objective, scaled.centre) if learns else None
            posterior, log_evidence = _condition(objective, mode, design, options)
        except np.linalg.LinAlgError as error:
            raise ValueError(
                f"The covariance {kernel} is not positive definite on this data. Give it a "
                "larger WhiteKernel, or hyperparameters nearer to the scale of the data."
            ) from error
    if mode is not None:
        kernel.theta = mode.theta
    fitted = PanelModel(
        design, settings, likelihood, kernel, scale.offset, log_evidence, space, posterior
    )
    return fitted, search.n_evaluations


def _starting_kernel(
    design: Design, space: InputSpace, given: Kernel | str | None, scale: LatentScale, noisy: bool
) -> Kernel:
    if not isinstance(given, Kernel):
        return default_kernel(design, scale.variance, given, noisy)
    kernel = clone(given)
    lacks_noise = (
        noisy and not space.compile(space.inputs(design.rows.values[:1]), kernel).noise.terms
    )
    return kernel + default_noise(scale.variance) if lacks_noise else kernel


def _condition(
    objective: LogPosterior, mode: Point | None, design: Design, options: FitOptions
) -> tuple[Mixture, float]:
    """Return the posterior, and the unweighted log evidence at the `mode`.

    Without a mode, the hyperparameters stay as the kernel has them.
    """
    exact = isinstance(options.kernel, Kernel) and len(design.y) <= _MOST_EXACT_ROWS
    tolerance = _EXACT_TOLERANCE if exact else _POSTERIOR_TOLERANCE
    theta, weights = objective.start if mode is None else mode.theta, design.effective_weights
    at_mode = objective.posterior(theta, tolerance)
    log_evidence = at_mode.fit.log_evidence
    if weights is not None:
        del at_mode  # Two factorisations at once would double the peak memory.
        weights = weights[objective.model.order]
        at_mode = objective.posterior(theta, tolerance, weights)
    if mode is None or not options.integrate:
        return Mixture(at_mode.for_keeping()), log_evidence
    draws = posterior_draws(objective, mode, at_mode, tolerance, weights)
    return Mixture(at_mode.for_keeping(), draws), log_evidence
