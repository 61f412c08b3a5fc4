import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

from skgp_social.kernels import Columns, Derivative, UnitIndicator
from skgp_social.kernels._expression import compile_kernel

SMOOTH = [
    RBF(0.8),
    RBF([0.7, 1.3, 2.0]),
    Matern(1.1, nu=1.5),
    Matern([0.9, 1.4, 3.0], nu=2.5),
    Matern(1.2, nu=np.inf),
    RationalQuadratic(0.9, 1.7),
    Columns(0, ExpSineSquared(1.3, 2.9)),
    DotProduct(0.6),
    ConstantKernel(2.0),
    2.0 * Columns([0, 1], RBF([1.0, 2.0])) + Columns(0, Matern(nu=2.5)) * UnitIndicator(2),
    Columns([1, 0], DotProduct(0.5) * Columns(1, RBF(1.5))),
    (0.5 * RBF(1.2) + DotProduct(1.0) + ConstantKernel(0.3)) ** 2,
    RBF(1.5) ** 0.5 * ConstantKernel(2.0, "fixed"),
]
OURS = [
    Columns([0, 1], 2.0 * RBF([1.0, 2.0])),
    UnitIndicator(2),
    Derivative(3.0 * Matern([1.0, 2.0, 3.0], nu=2.5), 1),
    Columns(0, RBF()) * UnitIndicator(2) + WhiteKernel(0.1),
]


def points(seed, n=7):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.normal(size=(n, 2)), rng.integers(3, size=n)])


@pytest.mark.parametrize("kernel", [*SMOOTH, *OURS, Matern(nu=0.5)], ids=repr)
@given(seed=st.integers(0, 1000))
def test_compiled_kernel_equals_sklearn(kernel, seed):
    X, Y = points(seed), points(seed + 1, 4)
    expression = compile_kernel(kernel, X)
    value, gradient = kernel(X, eval_gradient=True)
    gram = expression.root.gram(expression.params, X, None, tangents=True)
    weights, vector = np.random.default_rng(seed).normal(size=(7, 7)), X[:, 0]
    traces, products = np.zeros(len(expression.params)), np.zeros((7, len(expression.params)))
    for tangent in gram.tangents:
        tangent.add_traces(weights, traces)
        tangent.add_products(vector, products)

    assert_allclose(np.log(expression.params[expression.free]), kernel.theta, atol=1e-12)
    assert_allclose(gram.value, value, atol=1e-12)
    assert_allclose(expression.root.gram(expression.params, X, Y).value, kernel(X, Y), atol=1e-12)
    assert_allclose(traces[expression.free], np.einsum("ij,ijk->k", weights, gradient), atol=1e-7)
    assert_allclose(products[:, expression.free], vector @ gradient, atol=1e-7)


@pytest.mark.parametrize("kernel", OURS, ids=repr)
def test_kernel_protocol(kernel):
    X = points(0)
    value, gradient = kernel(X, eval_gradient=True)
    assert_allclose(kernel.diag(X), np.diag(value))
    assert np.linalg.eigvalsh(value).min() > -1e-10
    assert repr(clone(kernel)) == repr(kernel)
    assert len(kernel.bounds) == len(kernel.theta) == gradient.shape[-1]
    for i, step in enumerate(1e-4 * np.eye(len(kernel.theta))):
        up, down = (kernel.clone_with_theta(kernel.theta + s) for s in (step, -step))
        assert_allclose(up.theta, kernel.theta + step, atol=1e-12)
        assert_allclose(gradient[..., i], (up(X) - down(X)) / 2e-4, atol=1e-6)


@pytest.mark.parametrize("kernel", [*SMOOTH, Matern(1.3, nu=3.5)], ids=repr)
def test_derivative_matches_finite_differences(kernel):
    X, Y, h = points(1), points(2, 5), np.array([1e-4, 0, 0])
    slope = Derivative(kernel, 0)

    def mixed(A, B):
        same, opposite = kernel(A + h, B + h) + kernel(A - h, B - h), kernel(A + h, B - h)
        return (same - opposite - kernel(A - h, B + h)) / 4e-8

    assert_allclose(slope.cross(X, Y), (kernel(X + h, Y) - kernel(X - h, Y)) / 2e-4, atol=1e-5)
    assert_allclose(slope(X, Y), mixed(X, Y), atol=1e-4)
    assert_allclose(slope.diag(X), np.diag(mixed(X, X)), rtol=1e-3, atol=1e-6)


def test_rough_kernel_is_refused_by_name():
    with pytest.raises(ValueError, match=r"Matern\(nu=0.5\) has no derivative"):
        Derivative(Matern(nu=0.5), 0)(points(0))


def test_sklearn_optimises_through_the_wrapper():
    X = points(3, 40)
    y = np.sin(2 * X[:, 0]) + 0.1 * np.random.default_rng(0).normal(size=40)
    wrapped = GaussianProcessRegressor(Columns([0], RBF()) + WhiteKernel()).fit(X, y)
    plain = GaussianProcessRegressor(RBF() + WhiteKernel()).fit(X[:, :1], y)
    assert_allclose(wrapped.kernel_.theta, plain.kernel_.theta)


def test_nested_parameters_can_be_set():
    kernel = Columns([0], RBF(1.0)) + WhiteKernel()
    assert kernel.set_params(k1__kernel__length_scale=3.0).k1.kernel.length_scale == 3.0


def test_names_need_our_estimators():
    with pytest.raises(TypeError, match="give column positions"):
        Columns(["gdp"], RBF())(points(0))
