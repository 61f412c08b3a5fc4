"""Likelihoods against SciPy and finite differences, and Laplace's approximation on them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from skgp_social._gp.fitting.hyperpriors import Hyperprior
from skgp_social._gp.fitting.laplace import LaplaceLogPosterior
from skgp_social._gp.model import arrange
from skgp_social._gp.solvers import Factoriser
from skgp_social._likelihoods import Bernoulli, Gaussian
from skgp_social.kernels._expression import compile_kernel

DENSITIES = {
    Gaussian(2.0): lambda y, f: stats.norm.logpdf(y, f, 2**0.5),
    Bernoulli(): lambda y, f: stats.bernoulli.logpmf(y, special.expit(f)),
}


def slope(function, at):
    return (function(at + 1e-5) - function(at - 1e-5)) / 2e-5


@pytest.mark.parametrize("likelihood", DENSITIES, ids=repr)
@given(seed=st.integers(0, 1000))
def test_every_derivative_is_that_of_the_density(likelihood, seed):
    rng = np.random.default_rng(seed)
    y, f = rng.integers(2, size=9) * 1.0, rng.uniform(-3, 3, 9)
    mean, found = likelihood.mean(f), likelihood.derivatives(y, f)
    first, second = likelihood.mean_derivatives(y, mean)
    for ours, expected in [
        (likelihood.log_density(y, f), DENSITIES[likelihood](y, f)),
        (likelihood.link(mean), f),
        (likelihood.mean_slope(mean), slope(likelihood.mean, f)),
        (found.score, slope(lambda f: likelihood.log_density(y, f), f)),
        (-found.curvature, slope(lambda f: likelihood.derivatives(y, f).score, f)),
        (found.curvature_slope, slope(lambda f: likelihood.derivatives(y, f).curvature, f)),
        (-first, slope(lambda m: likelihood.log_density(y, likelihood.link(m)), mean)),
        (second, slope(lambda m: likelihood.mean_derivatives(y, m)[0], mean)),
    ]:
        assert_allclose(ours, expected, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("likelihood", DENSITIES, ids=repr)
def test_the_average_mean_is_the_integral(likelihood):
    found = likelihood.average_mean(np.array([0.7]), np.array([4.0]))[0]
    assert_allclose(found, stats.norm(0.7, 2).expect(likelihood.mean), atol=1e-4)


@pytest.mark.parametrize("solver", ["dense", "structured"])
def test_laplace_learns_a_likelihoods_own_parameter(solver):
    """With Gaussian noise the approximation is exact, and so equals a regression."""
    rng = np.random.default_rng(0)
    X, y, kernel = rng.normal(size=(40, 2)), rng.normal(size=40), 2.0 * RBF([1.0, 3.0])
    model = arrange(X, np.empty((40, 0)), compile_kernel(kernel, X), None, None)
    objective = LaplaceLogPosterior(
        Factoriser(model, solver),
        y[model.order],
        Hyperprior.flat(4),
        likelihood=Gaussian(0.3),
        offset=np.zeros(40),
    )
    point = objective(objective.start, 1e-9)
    oracle = GaussianProcessRegressor(kernel + WhiteKernel(0.3), optimizer=None, alpha=0).fit(X, y)
    value, gradient = oracle.log_marginal_likelihood(objective.start, eval_gradient=True)
    assert_allclose(point.value, value, atol=1e-6)
    assert_allclose(point.gradient, gradient, atol=1e-5)
