"""Coordinates, integrated hyperparameters, capped ranks and long units."""

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from skgp_social import PanelGPRegressor
from skgp_social._gp.fitting import accuracy, search
from skgp_social._gp.posterior import sandwich
from skgp_social._gp.solvers import selection
from skgp_social.datasets import make_panel
from skgp_social.kernels import Columns, UnitIndicator


@pytest.fixture
def islands():
    rng = np.random.default_rng(0)
    X, y = make_panel("serial", random_state=0)
    lat, lon = rng.uniform(-20, 20, (2, 40))[:, X["unit"]]
    field = 3 * np.sin(lon / 8 + X["time"] / 4) + lat / 10
    return X.assign(lat=lat, lon=lon), y + field


def test_the_date_line_is_no_edge(islands):
    X, y = islands
    across = X.assign(lon=(X["lon"] + 360) % 360 - 180)
    fits = [PanelGPRegressor("unit", "time", coords=("lat", "lon")).fit(d, y) for d in (X, across)]
    assert_allclose(fits[0].predict(X), fits[1].predict(across), atol=1e-3)
    assert "space" in set(fits[0].components()["component"])
    with pytest.raises(ValueError, match="latitude and then longitude"):
        PanelGPRegressor("unit", "time", coords=("lon", "lat")).fit(across, y)


def test_neighbours_inform_a_new_unit(islands):
    X, y = islands
    seen = X["unit"] < 30
    model = PanelGPRegressor("unit", "time", coords=("lat", "lon")).fit(X[seen], y[seen])
    assert np.mean((model.predict(X[~seen]) - y[~seen]) ** 2) < 0.3 * y.var()


def test_integration_matches_quadrature():
    """Two hyperparameters, so that a grid gives the exact mixture."""
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-2, 2, (20, 1)), np.array([[0.3], [2.8]])
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=20)
    kernel = RBF(1.0, (0.05, 20)) + WhiteKernel(0.1, (1e-3, 10))
    plain = PanelGPRegressor(mean="zero", hyperpriors=False, normalize_y=False)

    moments, logs = [], []
    for theta in np.stack(np.meshgrid(*np.linspace(*kernel.bounds.T, 22).T), -1).reshape(-1, 2):
        fixed = plain.set_params(kernel=kernel.clone_with_theta(theta), optimizer=None).fit(X, y)
        mean, std = fixed.predict(new, return_std=True)
        moments.append([mean, mean**2 + std**2])
        logs.append(fixed.log_marginal_likelihood_value_)
    mean, square = np.average(moments, axis=0, weights=np.exp(logs))
    std = np.sqrt(square - mean**2)

    got = (
        plain.set_params(kernel=kernel, optimizer="auto", integrate=True)
        .fit(X, y)
        .predict(new, True)
    )
    assert (np.abs(got[0] - mean) < 0.2 * std).all()
    assert_allclose(got[1], std, rtol=0.15)


def test_a_capped_rank_is_reported_and_still_covers(monkeypatch):
    monkeypatch.setattr(accuracy, "MOST_DENSE_ROWS", 0)
    monkeypatch.setattr(selection, "_RANK_CAP", 40)
    fits = [
        PanelGPRegressor("unit", "time").fit(*make_panel("weak", random_state=s)) for s in range(20)
    ]
    table = pd.concat(model.marginal_effects(variables="x0") for model in fits)
    assert_calibrated(table, 0.05, least_coverage=0.85)
    assert "rank 40, with the log evidence within" in str(fits[0].summary())


@pytest.mark.parametrize("is_markov", [True, False])
def test_long_units_are_chained_or_else_cut_and_still_forecast(is_markov):
    X, y, slopes = make_panel(
        "serial", n_units=6, n_periods=1500, return_truth=True, random_state=0
    )
    past = X["time"] < 1499
    own = UnitIndicator("unit") * (1.0 + 1.0 * Columns("time", RBF(3.0)))
    kernel = None if is_markov else own + 1.0 * Columns(["x0", "x1", "x2"], RBF(3.0))
    model = PanelGPRegressor("unit", "time", kernel=kernel).fit(X[past], y[past])
    table = model.marginal_effects(horizon=0)
    assert_allclose(table["estimate"], slopes.mean(), atol=0.06)
    assert ((table["conf_high"] - table["estimate"]) / table["std_error"] > 2.57).all()  # Five df.
    assert ("Kalman" if is_markov else "15 independent stretches") in str(model.summary())
    assert model.predict(X[~past], return_std=True, include_noise=True)[1].max() < 0.85


def test_effects_in_very_many_groups_agree_with_the_exact_sandwich(monkeypatch):
    X, y = make_panel("heteroskedastic", n_units=250, random_state=0)
    model = PanelGPRegressor("unit", "time", solver="structured").fit(X, y)
    exact = model.marginal_effects(variables="x0", by="unit")
    monkeypatch.setattr(sandwich, "_FEWEST_EXACT", 30)
    monkeypatch.setattr(sandwich, "_EXACT_PAIRS", 0)
    quick = model.marginal_effects(variables="x0", by="unit")
    assert not quick.equals(exact)
    widths = [table["conf_high"] - table["conf_low"] for table in (quick, exact)]
    for ratios in (quick["std_error"] / exact["std_error"], widths[0] / widths[1]):
        assert (ratios - 1).abs().median() < 0.02
        assert_allclose(ratios, 1, atol=0.15)


def test_a_search_on_a_subsample_gives_the_effects_of_one_on_all_rows(monkeypatch):
    X, y = make_panel("serial", n_units=2000, n_periods=8, random_state=0)
    X = X.drop(columns=["x1", "x2"])
    sampled = PanelGPRegressor("unit", "time").fit(X, y)
    monkeypatch.setattr(search, "_MOST_SEARCH_ROWS", len(y))
    whole = PanelGPRegressor("unit", "time").fit(X, y)
    shortfall = whole.log_marginal_likelihood_value_ - sampled.log_marginal_likelihood_value_
    # Half the rows cost half a unit of log evidence per hyperparameter, on average.
    assert 0 < shortfall < 2 * len(whole.kernel_.theta)
    ours, exact = (model.marginal_effects().iloc[0] for model in (sampled, whole))
    assert ours.estimate == pytest.approx(exact.estimate, abs=0.1 * exact.std_error)
    assert ours.std_error == pytest.approx(exact.std_error, rel=0.02)


def test_jobs_that_would_never_end_are_refused():
    X, y = make_panel(n_units=2, n_periods=15_000, random_state=0)
    with pytest.raises(ValueError, match="One unit has 15,000 rows"):
        PanelGPRegressor("unit").fit(X.drop(columns="time"), y)
    X, y = make_panel(n_units=100, n_periods=5, random_state=0)
    with pytest.raises(ValueError, match="'name' only names the units"):
        PanelGPRegressor("unit", "time").fit(X.assign(name="firm " + X["unit"].astype(str)), y)
