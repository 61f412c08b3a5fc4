"""The panel model against scikit-learn, closed forms and finite differences."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from skgp_social import PanelGPRegressor, panel_kernel
from skgp_social.datasets import make_panel
from skgp_social.kernels import Columns, UnitIndicator

PLAIN = {"mean": "zero", "hyperpriors": False, "normalize_y": False}
PAPER = (
    1.0 * Columns([0, 1], RBF([1.0, 1.0]))
    + 1.0 * Columns(3, RBF(1.0)) * UnitIndicator(2)
    + WhiteKernel(0.3)
)
VARYING_SLOPES = PAPER + 0.2 * UnitIndicator(2) * Columns(0, Matern(2.0, nu=2.5))
solvers = pytest.mark.parametrize("solver", ["dense", "structured"])


class HomeMade(RBF):
    """Stands for a kernel that a user wrote."""


@pytest.fixture
def data():
    X, y = make_panel(n_units=12, n_periods=9, random_state=1)
    new = make_panel(n_units=14, n_periods=11, random_state=2)[0].iloc[::4]
    return X.iloc[3:], y.iloc[3:], new


@solvers
@pytest.mark.parametrize("kernel", [PAPER, VARYING_SLOPES, RBF(3.0) + WhiteKernel()], ids=range(3))
def test_equals_sklearn(data, kernel, solver):
    X, y, new = data
    ours = PanelGPRegressor("unit", "time", kernel=kernel, optimizer=None, solver=solver, **PLAIN)
    theirs = GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
    mean, covariance = theirs.predict(new, return_cov=True)
    got = ours.fit(X, y).predict(new, return_cov=True, include_noise=True)
    assert_allclose(got[0], mean, atol=1e-6)
    assert_allclose(got[1], covariance, atol=1e-6)
    std = ours.predict(new, return_std=True, include_noise=True)[1]
    assert_allclose(std**2, np.diag(covariance), atol=1e-6)
    assert_allclose(ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_)


@solvers
@pytest.mark.parametrize("optimizer", ["auto", "fmin_l_bfgs_b"])
def test_reaches_sklearns_evidence(solver, optimizer):
    X, y = make_panel(n_units=20, n_periods=12, random_state=0)
    ours = PanelGPRegressor(kernel=PAPER, solver=solver, optimizer=optimizer, **PLAIN).fit(X, y)
    best = GaussianProcessRegressor(PAPER).fit(X, y).log_marginal_likelihood_value_
    assert ours.log_marginal_likelihood_value_ > best - 0.01
    assert ours.bic_ == pytest.approx(-2 * best + 6 * np.log(240), abs=0.02)


@solvers
@pytest.mark.parametrize("kernel", [PAPER, VARYING_SLOPES], ids=["shared", "by unit"])
@pytest.mark.parametrize("ends", [None, (-1.0, 4.0)], ids=["slope", "difference"])
def test_effects_are_contrasts_of_the_joint_posterior(data, kernel, solver, ends):
    X, y, new = data
    model = PanelGPRegressor(
        "unit", "time", kernel=kernel, optimizer=None, mean="linear", solver=solver
    )
    model.set_params(variance="posterior").fit(X, y)
    low, high = ends or (new["x0"] - 5e-4, new["x0"] + 5e-4)
    both = pd.concat([new.assign(x0=high), new.assign(x0=low)])
    mean, covariance = model.predict(both, return_cov=True)
    rowwise = np.kron([1, -1], np.eye(len(new))) / (1 if ends else 1e-3)
    by_time = pd.get_dummies(new["time"]).T.to_numpy(float)

    for options, average in [
        ({"average": False}, np.eye(len(new))),
        ({}, np.ones((1, len(new)))),
        ({"by": "time"}, by_time),
    ]:
        if ends:
            table = model.first_difference("x0", *ends, new, horizon=0, **options)
        else:
            table = model.marginal_effects(new, variables="x0", horizon=0, **options)
        contrast = average / average.sum(axis=1, keepdims=True) @ rowwise
        assert_allclose(table["estimate"], contrast @ mean, atol=1e-5)
        assert_allclose(table["std_error"] ** 2, np.diag(contrast @ covariance @ contrast.T), 1e-3)


@pytest.mark.parametrize("weighted", [False, True])
def test_structured_agrees_with_dense(weighted):
    X, y = make_panel("nonlinear", n_units=60, random_state=3)
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    fast, dense = (
        PanelGPRegressor("unit", "time", solver=solver).fit(X, y, weights)
        for solver in ("structured", "dense")
    )
    far = X.assign(x1=3 * X["x1"], time=X["time"] + 3)
    for ask in (
        lambda model: model.marginal_effects(),
        lambda model: model.marginal_effects(far, average=False),
        lambda model: model.first_difference("x1", 0, 25),
        lambda model: pd.DataFrame(
            dict(zip(["estimate", "std_error"], model.predict(far, return_std=True), strict=True))
        ),
    ):
        got, exact = ask(fast), ask(dense)
        for column in ("estimate", "std_error"):
            assert ((got[column] - exact[column]).abs() <= 0.02 * exact["std_error"]).all()


def test_a_users_own_kernel_gives_the_same_effects(data):
    X, y, _ = data
    own = 1.0 * Columns([0, 1], HomeMade([1.0, 1.0]))
    own += 1.0 * Columns("time", HomeMade(1.0)) * UnitIndicator("unit") + WhiteKernel(0.3)
    ours, built_in = (PanelGPRegressor(kernel=k, **PLAIN).fit(X, y) for k in (own, PAPER))
    tables = [model.marginal_effects(variables=["x0", "x1"]) for model in (ours, built_in)]
    pd.testing.assert_frame_equal(*tables, rtol=2e-3)
    with pytest.raises(ValueError, match="structured solver cannot read HomeMade"):
        PanelGPRegressor(kernel=own, solver="structured").fit(X, y)


def test_correlated_mean_gives_fixed_effects_slopes_when_unbalanced():
    X, y = make_panel("confounded", random_state=0)
    X = X.sample(200, random_state=0)
    model = PanelGPRegressor("unit", "time", kernel="intercepts").fit(X, y[X.index])
    fixed = smf.ols("y ~ x0 + x1 + x2 + C(unit) + C(time)", X.assign(y=y)).fit()
    assert_allclose(model.marginal_effects()["estimate"], fixed.params[["x0", "x1", "x2"]], 1e-4)


def test_linear_model_has_weighted_least_squares_slopes_and_hc2_errors():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300)})
    y, weights = X["x"] ** 3 + rng.normal(size=300), rng.uniform(0.2, 3, 300)
    model = PanelGPRegressor(kernel=WhiteKernel()).fit(X, y, weights)
    expected = smf.wls("y ~ x", X.assign(y=y), weights=weights).fit(cov_type="HC2")
    effect = model.marginal_effects().iloc[0]
    assert_allclose(effect["estimate"], expected.params["x"], 1e-5)
    assert_allclose(effect["std_error"], expected.bse["x"], 1e-4)


def test_default_kernel_is_public_and_fitted_kernel_can_be_reused(panel):
    X, y = panel
    default = PanelGPRegressor("unit", "time").fit(X, y)
    built = PanelGPRegressor("unit", "time", kernel=panel_kernel(X, y, "unit", "time")).fit(X, y)
    kept = PanelGPRegressor("unit", "time", kernel=default.kernel_, optimizer=None).fit(X, y)
    assert_allclose(built.predict(X), default.predict(X), atol=1e-8)
    assert_allclose(kept.predict(X), default.predict(X), atol=1e-8)


def test_draws_have_the_posterior_moments(data):
    X, y, new = data
    model = PanelGPRegressor("unit", "time", random_state=0).fit(X, y)
    mean, covariance = model.predict(new[-6:], return_cov=True)
    draws = model.sample_y(new[-6:], 40_000)
    assert_allclose(draws.mean(axis=1), mean, atol=0.03)
    assert_allclose(np.cov(draws), covariance, atol=0.03 * covariance.max())
    assert_allclose(np.diag(covariance), model.predict(new[-6:], return_std=True)[1] ** 2)


def test_linear_kernel_is_ridge_regression(data):
    X, y, _ = data
    X = X[["x0", "x1"]].to_numpy()
    kernel = DotProduct(0.0, "fixed") + WhiteKernel(2.0, "fixed")
    effects = PanelGPRegressor(kernel=kernel, **PLAIN).fit(X, y).marginal_effects()
    assert_allclose(effects["estimate"], np.linalg.solve(X.T @ X + 2 * np.eye(2), X.T @ y))
