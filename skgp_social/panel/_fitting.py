"""Fit a panel: choose the features and the kernel, search, and condition on the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from .._data import Design
from .._gp.fitting.accuracy import Accuracy, choose_accuracy
from .._gp.fitting.hyperpriors import Hyperprior, scaled_hyperprior
from .._gp.fitting.integration import posterior_draws
from .._gp.fitting.laplace import LaplaceLogPosterior
from .._gp.fitting.objective import LogPosterior
from .._gp.fitting.optimizers import Point
from .._gp.fitting.search import Search
from .._gp.posterior import Mixture, Posterior
from .._gp.solvers import opaque_kernels
from .._likelihoods import Likelihood
from .._threads import one_thread
from .._typing import Array
from ._carry_over import with_evident_lags, with_short_lags
from ._layout import Layout, cut_times, suits_a_chain
from ._model import PanelModel, Settings
from ._prior import (
    default_kernel,
    default_noise,
    has_common_trends,
    has_default_form,
    intercept_roles,
    log_exposure,
)
from ._space import InputSpace
from ._warps import choose_warps

# A unit's rows are factorised together, which takes a second at each step by this size.
_LONGEST_UNIT = 3000
# Lags that add less to the log evidence hardly move the hyperparameters.
_GAIN_FOR_SEARCH = 5.0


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
    with one_thread():
        is_default = has_default_form(options.kernel, design, likelihood.is_linear)
        space = InputSpace.of(design, _layout(design, likelihood, is_default, scale, options))
        space = with_short_lags(space, scale.variance)
        kernel = _starting_kernel(space, options.kernel, scale, likelihood.is_linear)
        if options.solver != "dense":
            space = replace(space, layout=_for_long_units(space, kernel))
        names = _names(kernel) if isinstance(options.kernel, Kernel) else []
        accuracy = choose_accuracy(is_default, isinstance(options.kernel, Kernel))
        search = Search(str(options.optimizer), names, options.verbose, accuracy)
        prepare = partial(
            _objective,
            kernel=kernel,
            likelihood=likelihood,
            scale=scale,
            options=options,
            accuracy=accuracy,
        )
        try:
            fit = _learn(space, prepare, search, options)
            posterior = _condition(fit, options, is_default)
        except np.linalg.LinAlgError as error:
            raise ValueError(
                f"The covariance {kernel} is not positive definite on this data. Give it a "
                "larger WhiteKernel, or hyperparameters nearer to the scale of the data."
            ) from error
    if fit.mode is not None:
        kernel.theta, own = np.split(fit.mode.theta, [kernel.n_dims])
        likelihood = likelihood if likelihood.is_linear else likelihood.with_theta(own)
    fitted = PanelModel(
        design, settings, likelihood, kernel, scale.offset, fit.log_evidence, fit.space, posterior
    )
    return fitted, search.n_evaluations


@dataclass
class _Fit:
    """What was learned from the unweighted data. Without a `mode`, the kernel stays as it is."""

    space: InputSpace
    objective: LogPosterior
    mode: Point | None
    tolerance: float
    posterior: Posterior | None = None
    log_evidence: float = np.nan

    @property
    def theta(self) -> Array:
        return self.objective.start if self.mode is None else self.mode.theta

    def condition(self, weights: Array | None = None) -> Posterior:
        self.posterior = None  # Two factorisations at once would double the peak memory.
        self.posterior = self.objective.posterior(self.theta, self.tolerance, weights)
        if weights is None:
            self.log_evidence = self.posterior.fit.log_evidence
        return self.posterior


def _learn(
    space: InputSpace,
    prepare: Callable[[InputSpace], tuple[LogPosterior, Array]],
    search: Search,
    options: FitOptions,
) -> _Fit:
    """Learn the hyperparameters, and the lags that are evident at those.

    Strong lags call for a second search. They are then chosen afresh, so that a fit which is given
    the final hyperparameters is the same fit.
    """
    tolerance = search.accuracy.tolerance(len(space.design.y))
    objective, typical = prepare(space)
    mode = search.run(objective, typical) if options.optimizer and len(typical) else None
    fit = _Fit(space, objective, mode, tolerance)
    longer, gain = with_evident_lags(space, fit.condition())
    if mode is not None:
        if gain > _GAIN_FOR_SEARCH:
            objective = prepare(longer)[0]
            fit.mode = search.run(objective, typical, near=mode)
        fit.mode = search.polish(objective, fit.mode or mode)
    if fit.mode is not mode:
        longer = with_evident_lags(space, fit.condition())[0]
    if longer is not space:
        fit = _Fit(longer, prepare(longer)[0], fit.mode, tolerance)
        fit.condition()
    return fit


def _condition(fit: _Fit, options: FitOptions, refines: bool) -> Mixture:
    """Return the posterior to keep, with any sampling weights.

    A kernel of the user's own keeps Laplace's approximation, as in scikit-learn.
    """
    objective, weights = fit.objective, fit.space.design.effective_weights
    if weights is not None:
        weights = weights[objective.model.order]
    at_mode = fit.posterior if fit.posterior and weights is None else fit.condition(weights)
    if fit.mode is not None and options.integrate:
        draws = posterior_draws(objective, fit.mode, at_mode, fit.tolerance, weights)
        return Mixture(at_mode.for_keeping(), draws)
    if refines:
        at_mode = objective.refined(at_mode, fit.theta, weights)
    return Mixture(at_mode.for_keeping())


def _layout(
    design: Design,
    likelihood: Likelihood,
    is_default: bool,
    scale: LatentScale,
    options: FitOptions,
) -> Layout:
    """Make the choices that suit a design. Classical linear models get no warps and no lags."""
    has_slopes = options.mean in ("correlated", "linear")
    has_past = has_slopes and "time" in design.schema.roles and not isinstance(options.kernel, str)
    layout = Layout(
        options.mean,
        scale.mean_width,
        tuple(intercept_roles(design)),
        cuts=np.empty(0),
        follows_trends=is_default and has_common_trends(design),
        lags=() if has_past else None,
    )
    if not (is_default and has_slopes):
        return layout
    response = likelihood.rough_latent(design.y) - log_exposure(design.schema, design.rows.values)
    return replace(
        layout, warps=choose_warps(design, response, layout.factor_columns(design.schema))
    )


def _for_long_units(space: InputSpace, kernel: Kernel) -> Layout:
    """Keep the cost linear in the periods: exactly if the kernel allows, and otherwise by cuts."""
    if (time := space.place("time")) is not None and suits_a_chain(space.design):
        model = space.arrange(kernel)
        noise = model.noise.diagonal(model.expression.params, model.X[:1])
        has_noise = not model.noise.terms or noise[0] > 0  # Without terms, a likelihood brings it.
        if model.chained(time) and has_noise and not opaque_kernels(model.shared):
            return replace(space.layout, is_chained=True)
    return replace(space.layout, cuts=cut_times(space.design))


def _starting_kernel(
    space: InputSpace, given: Kernel | str | None, scale: LatentScale, noisy: bool
) -> Kernel:
    values = space.design.rows.values
    if not isinstance(given, Kernel):
        return default_kernel(space.design, scale.variance, given, noisy)
    kernel = clone(given)
    lacks_noise = noisy and not space.compile(space.inputs(values[:1]), kernel).noise.terms
    return kernel + default_noise(scale.variance) if lacks_noise else kernel


def _names(kernel: Kernel) -> list[str]:
    """Return the name, as in ``get_params``, of each entry of theta."""
    return [h.name for h in kernel.hyperparameters if not h.fixed for _ in range(h.n_elements)]


def _objective(
    space: InputSpace,
    kernel: Kernel,
    likelihood: Likelihood,
    scale: LatentScale,
    options: FitOptions,
    accuracy: Accuracy,
) -> tuple[LogPosterior, Array]:
    """Return the hyperparameters' log posterior, and the theta that the data's scale suggests."""
    model = space.arrange(kernel)
    longest = model.batches[-1].size
    if longest > _LONGEST_UNIT and options.solver != "dense" and model.chain_column is None:
        raise ValueError(
            f"One unit has {longest:,} rows that no time column spreads out, and the limit is "
            f"{_LONGEST_UNIT:,}. If there are few units, pass their ids as a category instead."
        )
    scaled = scaled_hyperprior(model.expression, model.X, scale.variance)
    scaled = scaled if likelihood.is_linear else scaled.extended(likelihood.theta)
    prior = scaled if options.hyperpriors else Hyperprior.flat(len(scaled.centre))
    design, factorise = space.design, accuracy.for_posterior(model, options.solver)
    y, offset = (
        design.y[model.order],
        scale.offset + log_exposure(design.schema, design.rows.values)[model.order],
    )
    if likelihood.is_linear:
        return LogPosterior(factorise, y - offset, prior), scaled.centre
    return LaplaceLogPosterior(
        factorise, y, prior, likelihood=likelihood, offset=offset
    ), scaled.centre
