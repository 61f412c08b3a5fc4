"""Effects that take time, against direct sums over the past and against known truths."""

import pickle

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import co2

import skgp_social as sg
from skgp_social.panel._history import History
from skgp_social.plots import ResponsePathDisplay

UNIT, TIME = np.divmod(np.arange(360), 12)
NUMBERS = ["estimate", "std_error"]


def law(seed=0, noise=0.1):
    """A law whose effect grows by 0.4 in each period; also return the periods in force."""
    rng = np.random.default_rng(seed)
    in_force = np.maximum(TIME - rng.choice([2, 5, 7, 20], 30)[UNIT], 0)
    errors = rng.normal(0, noise, (30, 12)).cumsum(axis=1).ravel() + rng.normal(size=30)[UNIT]
    X = pd.DataFrame({"unit": UNIT, "time": TIME, "law": np.sign(in_force)})
    return X, 0.4 * in_force + errors, in_force


def delayed(seed=0):
    """x acts by 0.3 at once, and by a further 0.5 in the next period."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(30, 13)).cumsum(axis=1)
    y = 0.3 * x[:, 1:] + 0.5 * x[:, :-1] + rng.normal(0, 0.2, (30, 12))
    return pd.DataFrame({"unit": UNIT, "time": TIME, "x": x[:, 1:].ravel()}), y.ravel()


def fit(X, y, **params):
    return sg.PanelGPRegressor("unit", "time", **params).fit(X, y)


@given(st.integers(0, 100))
def test_the_filters_are_sums_over_earlier_steps(seed):
    rng = np.random.default_rng(seed)
    units, times = rng.integers(0, 4, 40), rng.integers(0, 15, 40) + rng.choice([0, 0.3], 40)
    history = History.of(units, times, None)
    path, asked = rng.normal(size=len(history.cell_units)), rng.uniform(-3, 25, 12)
    found = history.filtered_changes(path, history.locate(np.arange(12) % 4, asked))
    for row, time in enumerate(asked):
        own = history.cell_units == row % 4
        lags = (time - history.origin) / history.step - history.cell_periods[own][1:]
        assert_allclose(found[row], np.diff(path[own]) @ history.responses(lags), atol=1e-12)


def test_both_horizons_cover_a_law_that_builds():
    tables, truths = [], []
    for seed in range(20):
        X, y, in_force = law(seed)
        tables.append(fit(X, y).marginal_effects())
        truths += [0.4, 0.4 * in_force[in_force > 0].mean()]
    table = pd.concat(tables, ignore_index=True)
    assert list(table["horizon"][:2]) == ["same period", "sustained"]
    assert_calibrated(table, np.array(truths))


def test_the_path_and_the_sustained_effect_of_a_number():
    model = fit(*delayed())
    path = model.marginal_effects(horizon=[0, 1, 4, 11])
    assert_allclose(path["estimate"][:3], [0.3, 0.8, 0.8], atol=0.08)
    assert path["note"][3] == "no change is followed for more than 10 periods"
    lasting = model.first_difference("x", 0, 2, horizon="sustained")["estimate"].item()
    assert lasting == pytest.approx(2 * (0.3 + 0.5 * 11 / 12), abs=0.15)
    assert "horizon" not in model.marginal_effects(horizon=0)
    drawn = ResponsePathDisplay.from_estimator(model, "x").ax_.lines[-1].get_ydata()
    assert_allclose(drawn[[0, 1, 4]], path["estimate"][:3])


def test_groups_get_the_effect_of_their_own_history():
    X, y, in_force = law()
    table = fit(X, y).marginal_effects(by=in_force, horizon="sustained")
    assert table["note"][0] == "no row here has that value"
    assert_allclose(table["estimate"][1:7], 0.4 * np.arange(1, 7), atol=0.2)


@pytest.mark.parametrize("shape", ["gaps", "uneven", "months", "repeated", "labels", "series"])
def test_other_shapes_of_panel(shape):
    X, y, in_force = law(noise=0.03)
    kept = {
        "gaps": (np.arange(360) % 7 > 0) | (in_force == 1),
        "uneven": ~np.isin(TIME, [1, 10]),
        "repeated": np.repeat(np.arange(360), 3),
    }.get(shape, slice(None))
    X, y, in_force = X.iloc[kept], y[kept], in_force[kept]
    y = y + np.random.default_rng(1).normal(0, 0.03, len(y))
    if shape == "months":
        X = X.assign(time=pd.date_range("2001", periods=12, freq="MS")[TIME])
    if shape == "labels":
        X = X.assign(law=np.where(in_force, "new", np.where(TIME % 5 == UNIT % 5, "b", "a")))
    model = sg.PanelGPRegressor("unit", "time")
    if shape == "series":
        x = np.random.default_rng(0).normal(size=201)
        X, y = pd.DataFrame({"time": range(200), "law": x[1:]}), x[:-1] + y[:200] / 50
        found = model.set_params(unit=None).fit(X, y).marginal_effects(horizon=[0, 1])
        assert_allclose(found["estimate"], [0, 1], atol=0.05)
        return
    found = model.fit(X, y).marginal_effects().iloc[-1]
    assert found.estimate == pytest.approx(0.4 * in_force[in_force > 0].mean(), abs=0.12)


def test_the_classifier_has_horizons():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 9)).cumsum(axis=1) / 2
    unit, time = np.divmod(np.arange(640), 8)
    X = pd.DataFrame({"unit": unit, "time": time, "x": x[:, 1:].ravel()})
    y = 2 * x[:, :-1].ravel() + rng.logistic(size=640) > 0
    now, later = sg.PanelGPClassifier("unit", "time").fit(X, y).marginal_effects().itertuples()
    assert now.conf_high < later.estimate
    assert later.conf_low > 0


def test_pipelines_files_and_other_rows_change_nothing():
    X, y = delayed()
    model = fit(X, y)
    scaler = make_column_transformer(
        (StandardScaler(), ["x"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    pipeline = make_pipeline(scaler, sg.PanelGPRegressor("unit", "time")).fit(X, y)
    expected = model.marginal_effects()[NUMBERS]
    assert_allclose(sg.marginal_effects(pipeline, X)[NUMBERS], expected, rtol=1e-3)
    assert_allclose(pickle.loads(pickle.dumps(model)).marginal_effects()[NUMBERS], expected)
    assert_allclose(model.predict(X[17:18]), model.predict(X)[17])
    assert "x, sustained" in str(sg.effects_table(model))


def test_effects_through_a_logged_outcome():
    X, y = delayed()
    inner = sg.PanelGPRegressor("unit", "time")
    model = TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp).fit(
        X, np.exp(y / 4)
    )
    expected = model.regressor_.marginal_effects(weights=model.predict(X))[NUMBERS]
    table = sg.marginal_effects(model, X)
    assert_allclose(table[NUMBERS], expected * model.predict(X).mean(), rtol=0.02)


def test_models_and_covariates_without_a_past():
    X, y = delayed()
    table = fit(X.assign(size=np.sin(UNIT)), y).marginal_effects()
    assert list(table["term"]) == ["x", "x", "size"]
    fixed = sg.PanelGPRegressor.linear("fixed", "unit", "time").fit(X, y)
    assert len(fixed.marginal_effects()) == 1
    with pytest.raises(ValueError, match="only effects in the same period"):
        fixed.marginal_effects(horizon="sustained")
    for bad in ("long", -1, [0.5], []):
        with pytest.raises(ValueError, match="horizon must be"):
            fixed.marginal_effects(horizon=bad)


def test_forecasts_follow_a_common_trend():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"unit": UNIT, "time": TIME, "x": TIME / 3 + rng.normal(size=360)})
    y = TIME + X["x"] + rng.normal(size=30)[UNIT] + rng.normal(0, 0.2, 360)
    past = TIME < 10
    mean, std = fit(X[past], y[past]).predict(X[~past], return_std=True, include_noise=True)
    assert np.sqrt(np.mean((mean - y[~past]) ** 2)) < 0.75
    assert np.mean(np.abs(mean - y[~past]) < 2 * std) > 0.9


def test_a_seasonal_series_drift_is_not_taken_for_a_sustained_effect():
    """Placebo laws in the weekly carbon dioxide at Mauna Loa."""
    y = co2.load_pandas().data["co2"].reset_index(drop=True).dropna()[:1200]
    laws = [
        pd.DataFrame({"week": y.index, "law": y.index > week}) for week in range(300, 1000, 100)
    ]
    fits = [sg.PanelGPRegressor(time="week").fit(X, y.to_numpy()) for X in laws]
    table = pd.concat(fit.marginal_effects(horizon="sustained") for fit in fits)
    assert (table["p_value"] > 0.05).all()
    assert table["std_error"].max() < 1.25 * y.std()


def test_a_random_walk_is_not_taken_for_a_sustained_effect():
    tables = []
    for seed in range(30):
        x, y = np.random.default_rng(seed).normal(size=(2, 150)).cumsum(axis=1)
        model = sg.PanelGPRegressor(time="time").fit(pd.DataFrame({"time": range(150), "x": x}), y)
        tables.append(model.marginal_effects(horizon="sustained"))
    assert 0.85 < np.sqrt(np.mean(pd.concat(tables)["statistic"] ** 2)) < 1.15
