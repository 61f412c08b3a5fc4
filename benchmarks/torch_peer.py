"""Exact GPs in GPyTorch: Cholesky in float64, fitted by L-BFGS."""

import gpytorch
import torch
from gpytorch.kernels import RBFKernel, ScaleKernel

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)


class Indicator(gpytorch.kernels.Kernel):
    def forward(self, x1, x2, **_):
        return (x1 == x2.T).double()


class Exact(gpytorch.models.ExactGP):
    def __init__(self, X, y, kernel):
        super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
        self.kernel = kernel

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(X)), self.kernel(X))


def paper_kernel():
    trend = RBFKernel(active_dims=[3]) * Indicator(active_dims=[2])
    return ScaleKernel(RBFKernel(ard_num_dims=2, active_dims=[0, 1])) + ScaleKernel(trend)


def fit(X, y, kernel, max_iter=200):
    """Return the log evidence that the search reaches."""
    X, y = torch.tensor(X), torch.tensor(y)
    model = Exact(X, y, kernel)
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    search = torch.optim.LBFGS(model.parameters(), max_iter=max_iter, line_search_fn="strong_wolfe")

    def loss():
        search.zero_grad()
        value = -evidence(model(X), y)
        value.backward()
        return value

    with gpytorch.settings.max_cholesky_size(len(y)):
        search.step(loss)
        return -loss().item() * len(y)
