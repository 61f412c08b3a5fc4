import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from skgp_social._gp.fitting.hyperpriors import Hyperprior
from skgp_social._gp.fitting.objective import LogPosterior
from skgp_social._gp.fitting.optimizers import Point, newton
from skgp_social._gp.model import arrange
from skgp_social._gp.solvers import Factoriser, selection
from skgp_social._inference import ClusterScores
from skgp_social.kernels import Columns, UnitIndicator
from skgp_social.kernels._expression import compile_kernel

KERNEL = (
    2.0 * Columns([0, 1], RBF([2.0, 3.0]))
    + 0.3 * UnitIndicator(3)
    + 0.7 * UnitIndicator(2) * (Columns(3, Matern(2.0, nu=1.5)) + Columns(0, DotProduct()))
    + WhiteKernel(0.2)
)


@pytest.mark.parametrize("solver", ["dense", "structured"])
@given(seed=st.integers(0, 1000), n=st.integers(3, 90))
def test_evidence_and_gradient_equal_sklearn(solver, seed, n):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(6, size=(n, 2))])
    y, basis = rng.normal(size=n), np.full((n, 1), 3.0)
    model = arrange(X, basis, compile_kernel(KERNEL, X), unit=2, time=3)
    flat = Hyperprior.flat(len(KERNEL.theta))
    objective = LogPosterior(Factoriser(model, solver), y[model.order], flat, lambda _: None)
    point = objective(KERNEL.theta, 1e-9)

    oracle = GaussianProcessRegressor(KERNEL + 9.0, optimizer=None, alpha=0).fit(X, y)
    value, gradient = oracle.log_marginal_likelihood(oracle.kernel_.theta, eval_gradient=True)
    assert_allclose(point.value, value, atol=1e-6)
    assert_allclose(point.gradient, gradient[:-1], atol=1e-5)


@given(seed=st.integers(0, 1000))
def test_search_finds_a_bounded_maximum_despite_poor_curvature(seed):
    rng = np.random.default_rng(seed)
    centre, sharpness = rng.normal(0, 3, 4), rng.lognormal(2, 1, 4)

    def objective(theta, tolerance):
        gap = theta - centre
        return Point(theta, -0.5 * sharpness @ gap**2, -sharpness * gap, 5 * np.eye(4))

    point, converged = newton(objective, np.zeros(4), np.tile([-2.0, 2.0], (4, 1)))
    assert converged
    assert_allclose(point.theta, centre.clip(-2, 2), atol=0.05)


def test_sandwich_of_a_mean_is_the_textbook_one():
    y = np.random.default_rng(0).normal(size=(12, 1))
    variances = np.full((12, 1), 1 / 144)
    scores, df = ClusterScores.corrected((y - y.mean()) / 12, variances, variances * 11 / 12)
    assert_allclose(scores.T @ scores, y.var(ddof=1) / 12)
    assert_allclose(df, 11)


def test_a_step_that_goes_too_far_leaves_the_evidence_elsewhere_as_it_was(monkeypatch):
    monkeypatch.setattr(selection, "_RANK_CAP", 30)
    rng = np.random.default_rng(0)
    X, kernel = rng.normal(size=(300, 2)), 1.0 * RBF([3.0, 3.0]) + WhiteKernel(0.1)
    y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=300)
    model = arrange(X, X[:, :0], compile_kernel(kernel, X), unit=None, time=None)
    factorise = Factoriser(model, "structured", most_dense=0)
    objective = LogPosterior(factorise, y[model.order], Hyperprior.flat(4))
    before = objective(kernel.theta, 0.1)
    assert objective(kernel.theta - [0, 4, 0, 0], 0.1).error > 100
    assert objective(kernel.theta, 0.1).value == before.value


def test_a_term_of_few_values_has_sklearns_gradient_alone_and_within_a_power():
    rng = np.random.default_rng(0)
    X, y = 1.0 * rng.integers(9, size=(160, 1)), rng.normal(size=160)
    kernel = 0.5 * Matern(2.0) + (0.7 * RBF(3.0) + 0.2) ** 2 + WhiteKernel()
    model = arrange(X, X[:, :0], compile_kernel(kernel, X), unit=None, time=None)
    objective = LogPosterior(Factoriser(model, "dense"), y[model.order], Hyperprior.flat(6))
    oracle = GaussianProcessRegressor(kernel, optimizer=None, alpha=0).fit(X, y)
    gradient = oracle.log_marginal_likelihood(kernel.theta, eval_gradient=True)[1]
    assert_allclose(objective(kernel.theta, 1e-9).gradient, gradient, atol=1e-7)
