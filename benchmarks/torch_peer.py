"""Exact GPs in GPyTorch: Cholesky in float64, fitted by L-BFGS."""

import contextlib
import functools
import time

import gpytorch
import numpy as np
import torch
from gpytorch.kernels import LinearKernel, MaternKernel, ProductKernel, RBFKernel, ScaleKernel
from gpytorch.likelihoods import GaussianLikelihood
from linear_operator.utils.errors import NanError, NotPSDError

from skgp_social._effects import fitted_model
from skgp_social._gp.fitting.hyperpriors import scaled_hyperprior
from skgp_social.kernels._profiles import SQUARED_EXPONENTIAL
from skgp_social.kernels._radial import Radial

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)


LOG = gpytorch.constraints.Positive(torch.exp, torch.log)


class LogNormal(gpytorch.priors.NormalPrior):
    """A normal density on the logarithm, with no Jacobian, as ours is."""

    def log_prob(self, value):
        return super().log_prob(value.log())


class Indicator(gpytorch.kernels.Kernel):
    def forward(self, x1, x2, **_):
        return (x1 == x2.T).double()


class Exact(gpytorch.models.ExactGP):
    def __init__(self, X, y, kernel, likelihood):
        super().__init__(X, y, likelihood)
        self.kernel = kernel

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(X)), self.kernel(X))


def paper_kernel():
    trend = RBFKernel(active_dims=[3]) * Indicator(active_dims=[2])
    return ScaleKernel(RBFKernel(ard_num_dims=2, active_dims=[0, 1])) + ScaleKernel(trend)


def same_model(model):
    """Return a fitted default model's data, kernel and likelihood, at its starting values."""
    fitted = fitted_model(model)
    arranged, y = fitted.posterior.mode.solver.model, fitted.design.y - fitted.offset
    expression, width = arranged.expression, arranged.X.shape[1]
    prior = scaled_hyperprior(expression, arranged.X, y.var())

    def hyperprior(slots):
        centre, precision = (
            torch.tensor(a[slots]).squeeze() for a in (prior.centre, prior.precision)
        )
        return LogNormal(centre, precision**-0.5)

    def factor(node):
        if not isinstance(node, Radial):
            return Indicator(active_dims=node.columns)
        kind = (
            RBFKernel
            if node.profile == SQUARED_EXPONENTIAL
            else functools.partial(MaternKernel, 1.5)
        )
        slots = sorted(set(node.slots))
        part = kind(
            ard_num_dims=len(slots) if len(slots) > 1 else None,
            active_dims=node.columns,
            lengthscale_prior=hyperprior(slots),
            lengthscale_constraint=LOG,
        )
        return part.initialize(lengthscale=torch.tensor(expression.params[slots]))

    kernel = LinearKernel(active_dims=range(width, width + arranged.basis.shape[1]))
    kernel.initialize(variance=1.0).requires_grad_(False)
    for amplitude, *factors in (t.factors for t in expression.signal.terms):
        term = ScaleKernel(
            ProductKernel(*map(factor, factors)),
            outputscale_prior=hyperprior(amplitude.slot),
            outputscale_constraint=LOG,
        )
        kernel += term.initialize(outputscale=float(expression.params[amplitude.slot]))
    likelihood = GaussianLikelihood(hyperprior(len(prior.centre) - 1), LOG)
    likelihood.noise = float(expression.params[-1])
    return np.hstack([arranged.X, arranged.basis]), y[arranged.order], kernel, likelihood


def fit(X, y, kernel, likelihood=None, most_seconds=np.inf):
    """Return the highest log evidence that the search meets, before it ends or runs out of time."""
    X, y = torch.tensor(X), torch.tensor(y)
    deadline, reached = time.process_time() + most_seconds, []
    model = Exact(X, y, kernel, likelihood or GaussianLikelihood())
    free = [parameter for parameter in model.parameters() if parameter.requires_grad]
    search = torch.optim.LBFGS(free, max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        if time.process_time() > deadline:
            raise TimeoutError
        search.zero_grad()
        try:
            evidence = model.likelihood(model(X)).log_prob(y)
        except (NanError, NotPSDError):  # The line search overshot, and will step back.
            return torch.tensor(1e3)
        log_prior = sum(p.log_prob(value(m)).sum() for _, m, p, value, _ in model.named_priors())
        reached.append(evidence.item())
        (total := -(evidence + log_prior) / len(y)).backward()
        return total

    with gpytorch.settings.max_cholesky_size(len(y)), contextlib.suppress(TimeoutError):
        search.step(loss)
    return max(reached)
