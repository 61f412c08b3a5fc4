"""What the panel model says about awkward panels, and how it fails."""

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, Matern
from statsmodels.datasets import elnino, sunspots

from skgp_social import PanelGPRegressor
from skgp_social.datasets import fetch_infant_mortality, fetch_shaming, make_panel
from skgp_social.kernels import Columns

NUMBERS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


def fit(X, y, weights=None, **params):
    return PanelGPRegressor("unit", "time", **params).fit(X, y, weights)


def test_table_has_slopes_and_contrasts(panel):
    table = fit(*panel).marginal_effects(horizon=0)
    assert list(table) == ["term", "contrast", *NUMBERS]
    assert list(table["term"]) == ["x0", "x1", "x2", "kind", "kind"]
    assert list(table["contrast"]) == ["dY/dX", "dY/dX", "1 - 0", "b - a", "c - a"]
    assert table["conf_low"][3] < 1 < table["conf_high"][3]


def test_groups_average_the_rows(panel):
    X, y = panel
    model = fit(X, y)
    rows = model.marginal_effects(variables="x1", by="kind", average=False)
    expected = rows.groupby("kind")["estimate"].mean()
    for by, data in [("kind", None), (X["kind"], None), ("extra", X.assign(extra=X["kind"]))]:
        table = model.marginal_effects(data, variables="x1", by=by, horizon=0)
        assert list(table.iloc[:, 2]) == ["a", "b", "c"]
        assert_allclose(table["estimate"], expected)


@pytest.mark.parametrize("design", ["confounded", "heteroskedastic", "nonlinear"])
def test_intervals_cover(design):
    fits = (fit(*make_panel(design, random_state=seed)) for seed in range(40))
    table = pd.concat(model.marginal_effects(variables="x0", horizon=0) for model in fits)
    assert_calibrated(table, 0.5)


def test_weights_recover_the_population_slope():
    X, y = make_panel("serial", n_units=200, random_state=0)
    rare = X["unit"] < 40
    y = y + 2.0 * rare * X["x0"]
    effect = fit(X, y, np.where(rare, 4.0, 1.0)).marginal_effects().iloc[0]
    assert effect["conf_low"] < 1.5 < effect["conf_high"]
    assert effect["conf_low"] > fit(X, y).marginal_effects()["estimate"][0]


def test_new_units_and_periods_are_less_certain_and_independent_of_other_rows():
    X, y = make_panel("confounded", random_state=0)
    model, row = fit(X, y), X.iloc[[5]]
    new = pd.concat([row, row.assign(unit=99), row.assign(time=12), row.assign(unit=98, time=12)])
    mean, std = model.predict(new, return_std=True)
    assert std[0] < min(std[1:3]) <= max(std[1:3]) < std[3]
    for i in range(4):
        assert_allclose(model.predict(new.iloc[[i]], return_std=True), [[mean[i]], [std[i]]])


def test_predictions_for_new_units_cover():
    X, y = make_panel("confounded", n_units=160, random_state=1)
    seen = X["unit"] < 80
    mean, std = fit(X[seen], y[seen]).predict(X[~seen], return_std=True, include_noise=True)
    assert 0.92 < np.mean(np.abs(y[~seen] - mean) < 1.96 * std) < 0.98
    assert np.mean((y[~seen] - mean) ** 2) < 0.45 * y.var()


def test_single_series_has_a_slope_in_time():
    time = np.arange(120.0)
    y = np.sin(time / 10) + 0.05 * np.random.default_rng(0).normal(size=120)
    model = PanelGPRegressor(time="t").fit(pd.DataFrame({"t": time}), y)
    slopes = model.marginal_effects(variables="t", average=False)["estimate"]
    assert np.abs(slopes - np.cos(time / 10) / 10).mean() < 0.015


@pytest.mark.parametrize(
    "y",
    [
        sunspots.load_pandas().data["SUNACTIVITY"].to_numpy(),
        elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel(),
    ],
    ids=["sunspots", "sea temperatures"],
)
def test_a_short_cycle_is_not_taken_for_noise(y):
    X = pd.DataFrame({"t": np.arange(len(y))})
    held = X["t"].to_numpy() % 7 == 3
    model = PanelGPRegressor(time="t").fit(X[~held], y[~held])
    assert model.score(X[held], y[held]) > 0.8


@pytest.mark.parametrize("n", [60, 600])
def test_noise_free_cross_section(n):
    X = np.random.default_rng(0).uniform(-2, 2, (n, 2))
    effects = PanelGPRegressor().fit(X, np.sin(X[:, 0]) + 2 * X[:, 1]).marginal_effects()
    assert_allclose(effects["estimate"], [np.cos(X[:, 0]).mean(), 2], atol=2e-3)


def test_few_units_get_few_degrees_of_freedom():
    effect = fit(*make_panel("serial", n_units=4, n_periods=30, random_state=0)).marginal_effects()
    assert ((effect["conf_high"] - effect["estimate"]) / effect["std_error"] > 3.18).all()


def test_weakly_identified_and_unidentified_effects_are_explained(panel):
    X, y = panel
    X = X.assign(size=np.sin(X["unit"]), one=1.0, twice=2 * X["x1"] + 1)
    model = fit(X, y)
    table = model.marginal_effects(horizon=0).set_index("term")
    assert "only differences between units" in table.loc["size", "note"]
    assert table.loc["one", "note"] == "it is constant"
    assert table.loc["x1", "note"] == "it is collinear with 'twice'"
    assert list(table.index[table["estimate"].isna()]) == ["x1", "one", "twice"]
    with pytest.raises(ValueError, match="'twice' cannot be estimated: it is collinear with 'x1'"):
        model.marginal_effects(variables="twice")


def test_summary_counts_and_escapes(panel):
    X, y = (pd.concat([part, part[:2]], ignore_index=True) for part in panel)
    summary = fit(X.rename(columns={"x0": "<b>"}), y.mask(y.index == 9), missing="drop").summary()
    for fact in ("1 incomplete", "1 with a single row", "2 with several rows", "clustered by unit"):
        assert fact in str(summary)
    assert "<b>" not in summary._repr_html_()
    assert "&lt;b&gt;" in summary._repr_html_()


def test_progress_only_when_asked(panel, capsys):
    fit(*panel)
    assert capsys.readouterr().err == ""
    fit(*panel, verbose=True)
    assert "log evidence" in capsys.readouterr().err


def test_a_binding_bound_warns_once(panel):
    X, y = panel
    with pytest.warns(ConvergenceWarning, match="Widen those bounds") as caught:
        fit(X, 1e6 * y, kernel=1.0 * Columns(["x0", "x1"], RBF()))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"mean": "mundlak"}, "mean must be one of"),
        ({"kernel": Columns("gdp", RBF())}, "reads the column 'gdp'"),
        ({"kernel": Columns(["x0", "kind"], RBF([1.0, 1.0]))}, "2 length scales, but it reads 4"),
        ({"kernel": Columns("x0", Matern(nu=0.5))}, "no derivative"),
    ],
)
def test_bad_parameters_are_named(panel, params, message):
    with pytest.raises(ValueError, match=message):
        fit(*panel, **params).marginal_effects()


def test_too_large_a_dense_job_is_refused():
    X, y = make_panel(n_units=5000, random_state=0)
    with pytest.raises(ValueError, match=r"100,000 rows needs about [\d,.]+ GB.*solver="):
        fit(X, y, solver="dense")


def test_shaming(real_data):
    X, y = fetch_shaming(return_X_y=True)
    model = PanelGPRegressor("country", "year").fit(X, y)
    effect = model.marginal_effects(horizon=0).set_index("term").loc["AIShame"]
    assert (len(X), model.solver_) == (2137, "structured")
    assert effect["conf_low"] < 0.038 < effect["conf_high"] < 0.219  # the paper's GP; fixed effects


def test_infant_mortality_has_the_papers_rows(real_data):
    X = fetch_infant_mortality(coords=True).data
    assert (*X.shape, X["country_name"].nunique()) == (4354, 16, 147)


def test_a_wave_in_an_interaction_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    f = np.sin(3 * X[:, 0]) * np.sin(3 * X[:, 1])
    assert PanelGPRegressor().fit(X, f + rng.normal(0, 0.5, 600)).score(X, f) > 0.7


@pytest.mark.parametrize("frequency", [4, 10])
def test_a_fast_wave_is_not_taken_for_noise(frequency):
    rng = np.random.default_rng(frequency)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"]).assign(unit=np.arange(400) // 8)
    y = np.sin(frequency * X["a"]) + X["b"].abs() + rng.normal(0, 0.5, 400)
    crest = np.pi / 2 / frequency
    effect = PanelGPRegressor("unit").fit(X, y).first_difference("a", -crest, crest).iloc[0]
    assert effect.std_error < 0.4
    assert effect.estimate == pytest.approx(2, abs=3 * effect.std_error)
