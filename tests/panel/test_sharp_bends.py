"""Intervals for differences and curves, where the truth has a kink."""

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skgp_social as sg
from skgp_social._arrays.groups import Groups
from skgp_social._effects import Change, fitted_model


def draw(seed, curve=lambda x: np.maximum(x, 0), n=400):
    rng, units = np.random.default_rng(seed), np.arange(n) // 10
    X = pd.DataFrame({"unit": units, "x": rng.normal(size=n), "z": rng.normal(size=n)})
    return X, curve(X["x"]) + X["z"] + rng.normal(size=n)[units] + 0.5 * rng.normal(size=n)


def error_of(model, X, y, low=0, high=1):
    return model.fit(X, y).first_difference("x", low, high)["std_error"].item()


def test_the_allowance_equals_a_calculation_with_whole_matrices():
    X, y = draw(0, n=100)
    X, y = X[["x"]].to_numpy(), y.to_numpy()
    params = {"mean": "zero", "normalize_y": False, "optimizer": None}
    model = sg.PanelGPRegressor(kernel=RBF() + WhiteKernel(2.0), **params).fit(X, y)
    fitted, everyone = fitted_model(model), Groups.averaging(np.zeros(100, int))
    rough, ends = fitted.roughness([0], everyone), np.array([[1.0], [0.0]])
    centres = np.repeat([1.0, 0.0], 3)
    widths = np.ravel([np.sort(np.abs(X[:, 0] - end))[[10, 19, 39]] for end in (1, 0)])
    K, errors = model.kernel_(X), []
    weights = np.linalg.solve(K, model.kernel_(X, ends) @ [1, -1])
    for height in 2.0 ** np.arange(-1, 4.5, 0.5) * rough.bends[0]:
        sizes = height * np.sqrt(widths / X.std())
        tents, at_ends = (sizes * np.maximum(1 - abs(x - centres) / widths, 0) for x in (X, ends))
        rougher, missed = K + tents @ tents.T, [1, -1] @ at_ends - weights @ tents
        gain = np.linalg.solve(rougher, tents @ missed)
        odds = multivariate_normal.pdf(y, cov=rougher) / multivariate_normal.pdf(y, cov=K)
        squares = (gain @ y) ** 2 + missed @ missed - gain @ tents @ missed
        errors.append(min(odds * np.exp(rough.log_odds), 1) * squares)
    smooth = fitted.signed_sum(Change(0, 0, 1).difference(X), everyone).marginal()
    found = model.first_difference(0, 0, 1)["std_error"].item()
    assert_allclose(found**2 - smooth.variance, max(errors), rtol=1e-6)


@pytest.mark.parametrize(
    "curve", [lambda x: np.clip(x, 0, 1), lambda x: np.maximum(x, 0) ** 0.5], ids=["two", "root"]
)
def test_differences_from_a_kink_cover(curve):
    """The smooth posterior alone covers about half the time."""
    fits = (sg.PanelGPRegressor("unit").fit(*draw(seed, curve)) for seed in range(40))
    table = pd.concat(model.first_difference("x", 0, 1) for model in fits)
    assert_calibrated(table, 1, least_coverage=0.85)


def test_a_linear_model_has_no_kinks():
    X, y = draw(0)
    model = sg.PanelGPRegressor.linear("fixed", "unit").fit(X, y)
    assert_allclose(error_of(model, X, y), model.marginal_effects(variables="x")["std_error"])


@pytest.mark.parametrize("binary", [False, True])
def test_solvers_units_and_pipelines_agree(binary):
    X, y = draw(1)
    kind, y = (sg.PanelGPClassifier, y > 0) if binary else (sg.PanelGPRegressor, y)
    expected = error_of(kind("unit", solver="dense"), X, y)
    rescaled = X.assign(x=2000 + 1e3 * X["x"])
    pipeline = make_pipeline(StandardScaler(), kind(0)).fit(X, y)
    found = [
        error_of(kind("unit", solver="structured"), X, y),
        error_of(kind("unit"), rescaled, y, 2000, 3000),
        sg.first_difference(pipeline, "x", 0, 1, X)["std_error"].item(),
    ]
    assert_allclose(found, expected, rtol=0.02)


@pytest.mark.parametrize("digits", [0, 9])
def test_the_order_of_rows_and_the_names_of_units_change_nothing(digits):
    X, y = draw(3)
    X, model = X.round(digits), sg.PanelGPRegressor("unit")
    shuffled = X.assign(unit=-X["unit"]).sample(frac=1, random_state=0)
    assert_allclose(error_of(model, shuffled, y[shuffled.index]), error_of(model, X, y), rtol=1e-3)


def test_rounding_error_in_a_scale_changes_nothing():
    X, y = draw(2)
    X["x"] = X["x"].round()
    blurred = X.assign(x=X["x"] + 1e-15 * X["z"])
    model = sg.PanelGPRegressor("unit")
    assert_allclose(error_of(model, blurred, y), error_of(model, X, y), rtol=1e-3)
