"""The slides' two estimators against a dense Gaussian process written out here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel

from skgp_social import GPRegressionDiscontinuity
from skgp_social.datasets import make_rd

SLIDES = {"plug_in": True, "undersmooth": 1, "variance": "posterior"}


def dense(kernel, inputs, y, at):
    """Rasmussen and Williams (2006), equations 2.42 and 2.45: a linear mean with a flat prior."""
    H, new = (np.column_stack([np.ones(len(rows)), rows]) for rows in (inputs, at))
    L = np.linalg.cholesky(kernel(inputs))
    H, y, cross = (np.linalg.solve(L, part) for part in (H, y, kernel(inputs, at)))
    A, R = H.T @ H, new - cross.T @ H
    beta = np.linalg.solve(A, H.T @ y)
    residual = y - H @ beta
    covariance = kernel(at, at) - cross.T @ cross + R @ np.linalg.solve(A, R.T)
    evidence = -0.5 * (residual @ residual + np.linalg.slogdet(A)[1]) - np.log(np.diag(L)).sum()
    return new @ beta + residual @ cross, covariance, evidence


def assert_evidence_is_maximal(kernel, inputs, y):
    def loss(theta):
        return -dense(kernel.clone_with_theta(theta), inputs, y, inputs[:1])[2]

    best = minimize(loss, kernel.theta, bounds=kernel.bounds, options={"maxiter": 15})
    assert loss(kernel.theta) - best.fun < 0.02


@pytest.fixture(params=["quadratic", "wiggle"])
def data(request):
    X, y = make_rd(request.param, n=200, random_state=0)
    return X.to_numpy() + 3.0, y.to_numpy()


@pytest.mark.parametrize("kernel", [None, 1.0 * Matern(nu=2.5) + WhiteKernel()], ids=repr)
def test_piecewise(data, kernel):
    X, y = data
    model = GPRegressionDiscontinuity(cutoff=3.0, kernel=kernel, **SLIDES).fit(X, y)
    limits = []
    for rows, fitted in zip((X[:, 0] < 3, X[:, 0] >= 3), model.kernels_, strict=True):
        assert_evidence_is_maximal(fitted, X[rows], y[rows])
        limits.append(dense(fitted, X[rows], y[rows], np.array([[3.0]])))
    error, row = np.sqrt(limits[0][1] + limits[1][1]).item(), model.first_difference().iloc[0]
    assert_allclose(row.estimate, limits[1][0] - limits[0][0], atol=0.01 * error)
    assert_allclose(row.std_error, error, rtol=0.01)


@pytest.mark.parametrize("kernel", [None, 1.0 * RBF([1.0, 1.0])], ids=repr)
def test_global(data, kernel):
    X, y = data
    model = GPRegressionDiscontinuity(cutoff=3.0, method="global", kernel=kernel, **SLIDES)
    (fitted,), inputs = model.fit(X, y).kernels_, np.column_stack([X, X >= 3])
    assert_evidence_is_maximal(fitted, inputs, y)
    mean, covariance, _ = dense(fitted, inputs, y, np.array([[3.0, 0.0], [3.0, 1.0]]))
    error, row = np.sqrt([-1, 1] @ covariance @ [-1, 1]), model.first_difference().iloc[0]
    assert_allclose(row.estimate, mean[1] - mean[0], atol=0.01 * error)
    assert_allclose(row.std_error, error, rtol=0.01)
