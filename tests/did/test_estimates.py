"""Effects on the treated, against dense computations, published figures and known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from calibration import assert_calibrated
from numpy.testing import assert_allclose

import skgp_social as sg
from skgp_social._effects import fitted_model
from skgp_social.datasets import make_did


def fit(X, y, weights=None, **params):
    return sg.GPDifferenceInDifferences("unit", "time", "treated", **params).fit(X, y, weights)


def test_counterfactuals_are_kriging_on_whole_matrices():
    X, y = make_did(n_units=12, n_periods=12, random_state=0)
    X, y = X[X.index % 7 != 3], y[X.index % 7 != 3].to_numpy()
    model = fit(X, y)
    learned = fitted_model(model).engine.learned
    unit, time, known = X["unit"].to_numpy(), X["time"].to_numpy(), X["treated"].to_numpy() == 0
    K = (learned.matrix + learned.level_variance)[np.ix_(time, time)] * (unit[:, None] == unit)
    K, periods = K / learned.weights[unit], np.eye(12)[time]
    P = np.linalg.inv(K[np.ix_(known, known)])
    means = np.linalg.solve(periods[known].T @ P @ periods[known], periods[known].T @ P @ y[known])
    expected = periods @ means + K[:, known] @ P @ (y - periods @ means)[known]
    assert_allclose(model.predict(X)[~known], expected[~known], rtol=1e-7)
    rows = model.first_difference(average=False)["estimate"]
    assert_allclose(rows[~known], (y - expected)[~known], atol=1e-7)
    assert_allclose(model.first_difference()["estimate"], rows.mean())


def test_the_imputation_check_is_least_squares_on_untreated_rows():
    X, y = make_did(random_state=0)
    X["z"] = np.random.default_rng(0).normal(size=len(X)) + X["treated"]
    data = X.assign(y=y + 2 * X["z"])[X.index % 11 != 5]
    fixed = smf.ols("y ~ z + C(unit) + C(time)", data.query("treated == 0")).fit()
    model = fit(data[list(X)], data["y"])
    checks = model.robustness().set_index("check")
    gaps = (data["y"] - fixed.predict(data))[data["treated"] == 1]
    assert checks.loc["imputation", "estimate"] == pytest.approx(gaps.mean())
    assert checks.loc["placebo units", "p_value"] == 0.025
    slope = model.marginal_effects().iloc[0]
    assert slope.conf_low < 2 < slope.conf_high < 2.1


@pytest.mark.parametrize(
    ("design", "shape"),
    [
        ("staggered", (40, 16)),
        ("factors", (40, 16)),
        ("reversals", (40, 16)),
        ("block", (5, 20)),
        ("block", (2000, 4)),
    ],
)
def test_intervals_cover(design, shape):
    tables, truths = [], []
    for seed in range(40):
        X, y, effects = make_did(
            design, n_units=shape[0], n_periods=shape[1], return_truth=True, random_state=seed
        )
        tables.append(fit(X, y, carry_over=1).first_difference())
        truths.append(effects[X["treated"] == 1].mean())
    assert_calibrated(pd.concat(tables), np.array(truths), least_z=0.55)


def test_clusters_above_the_unit_cover():
    tables = []
    for seed in range(40):
        X, y = make_did(n_units=200, effect=0, random_state=seed)
        X["state"] = X["unit"] % 20
        shocks = np.random.default_rng(seed).normal(0, 0.3, (20, 16)).cumsum(axis=1)
        tables.append(fit(X, y + shocks[X["state"], X["time"]], cluster="state").first_difference())
    assert_calibrated(pd.concat(tables), 0.0, least_z=0.55)


def test_groups_add_up_and_follow_the_truth():
    X, y, effects = make_did(n_units=200, return_truth=True, random_state=0)
    model, treated = fit(X, y), X["treated"] == 1
    path = model.first_difference(by="event_time")
    assert_allclose(path["estimate"], 1 + path["event_time"] / 2, atol=0.35)
    cohorts = model.first_difference(by="cohort")
    whole = model.first_difference()["estimate"].item()
    assert np.average(cohorts["estimate"], weights=16 - cohorts["cohort"]) == pytest.approx(whole)
    running = model.first_difference(by="event_time", scale="cumulative")
    assert_allclose(running["estimate"], path["estimate"].cumsum())
    total = model.first_difference(scale="cumulative")
    assert_allclose(total[["estimate", "std_error"]], running[["estimate", "std_error"]][-1:])
    relative = fit(X, y + 20).first_difference(scale="relative")["estimate"].item()
    assert relative == pytest.approx(whole / (20 + y[treated].mean() - whole))
    weights = 1.0 + 9 * (X["unit"] % 5 == 0)
    weighted = fit(X, y, weights).first_difference().iloc[0]
    assert (
        weighted.conf_low
        < np.average(effects[treated], weights=weights[treated])
        < weighted.conf_high
    )


def test_the_event_study_finds_anticipation_and_the_parameter_removes_it():
    X, y = make_did("block", n_units=100, random_state=0)
    y += 1.5 * ((X["unit"] % 5 == 0) & (X["time"] == 11))
    events = fit(X, y).event_study().set_index("event_time")
    assert events["joint_p_value"][0] < 1e-4
    assert events["band_low"][-1] < 1.5 < events["band_high"][-1]
    assert (events["band_low"] < events["conf_low"]).all()
    model = fit(X, y, anticipation=1)
    events = model.event_study().set_index("event_time")
    assert list(events.index[events["held_out"]]) == [-6, -5, -4, -3, -2]
    assert events["joint_p_value"][0] > 0.01
    assert model.first_difference()["estimate"].item() == pytest.approx(1, abs=0.3)


def test_paths_and_weights():
    X, y = make_did("factors", random_state=0)
    model = fit(X, y)
    found = model.counterfactual(units=[0, 5])
    after = found.paths[found.paths["treated"]]
    units = model.first_difference(by="unit").set_index("unit")["estimate"]
    assert np.mean(after["observed"] - after["estimate"]) == pytest.approx(units[[0, 5]].mean())
    assert found.unit_weights.sum() == pytest.approx(1)
    assert found.period_weights.sum() == pytest.approx(1, abs=0.3)
    assert not any(found.unit_weights.index % 5 == 0)


def test_an_interrupted_series_with_a_season_and_a_control():
    rng, time = np.random.default_rng(0), np.arange(120)
    control = rng.normal(size=120).cumsum()
    X = pd.DataFrame({"month": pd.date_range("2000", periods=120, freq="MS"), "control": control})
    y = 2 * control + 4 * (time % 12 == 11) + np.sin(time * np.pi / 6) + 3 * (time >= 100)
    model = sg.GPDifferenceInDifferences(time="month", treatment="law")
    model.fit(X.assign(law=time >= 100), y + rng.normal(0, 0.3, 120))
    effect = model.first_difference().iloc[0]
    assert 2 < effect.conf_low < 3 < effect.conf_high < 4
    assert model.summary().facts["Season"] == "12 periods"
    assert model.marginal_effects()["estimate"].item() == pytest.approx(2, abs=0.05)
    assert len(model.counterfactual().paths) == 120
    assert list(model.robustness()["check"]) == ["main", "placebo date", "placebo date"]


@pytest.mark.parametrize(
    ("name", "imputation"), [("california", -27.35), ("mpdta", -0.0477), ("turnout", 1.67)]
)
def test_published_imputation_estimates(real_data, name, imputation):
    """The figures are those of the package diff-diff 3.13."""
    X, y = getattr(sg.datasets, f"fetch_{name}")(return_X_y=True)
    X = X.drop(columns="state", errors="ignore")
    checks = sg.GPDifferenceInDifferences(*X).fit(X, y).robustness()
    assert checks["estimate"].iloc[-1] == pytest.approx(imputation, rel=3e-3)
