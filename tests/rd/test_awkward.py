"""Scores, outcomes and arguments that real discontinuities bring."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from skgp_social import GPRegressionDiscontinuity
from skgp_social.plots import DiscontinuityDisplay


def fit(x, y, weights=None, columns=(), **params):
    X = pd.DataFrame({"x": x} | dict(columns))
    return GPRegressionDiscontinuity("x", **params).fit(X, y, weights)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([1, 50]))
def test_distant_rows_never_widen_an_interval_by_much(seed, fineness):
    rng = np.random.default_rng(seed)
    x = (rng.integers(-40 * fineness, 40 * fineness, 40_000) + 0.5) / fineness
    steps = sum(np.tanh(2 * (x - place)) for place in rng.uniform(14, 35, 3) * [-1, 1, 1])
    y, near = steps + rng.normal(0, 0.3, len(x)), np.abs(x) < 10
    whole, part = (fit(x[s], y[s]).first_difference()["std_error"][0] for s in (slice(None), near))
    assert whole < 2 * part


@pytest.mark.parametrize("design", ["rare", "autocorrelated", "shared days", "weighted", "root"])
def test_awkward_designs_cover(design):
    tables = []
    for seed in range(60):
        rng, x = np.random.default_rng(seed), np.linspace(-1, 1, 800)
        noise, weights = rng.normal(size=800), None
        if design == "shared days":
            x, noise = np.repeat(x[4::8], 8), noise + np.repeat(noise[:100], 8)
        if design == "weighted":
            weights = rng.lognormal(0, 1.5, 800)
        y = {
            "rare": rng.random(800) < 0.015,
            "autocorrelated": lfilter([1], [1, -0.7], noise),
            "root": np.sign(x) * np.sqrt(np.abs(x) + 0.03) - np.sign(x) * 0.03**0.5 + 0.3 * noise,
        }.get(design, noise)
        tables.append(fit(x, y, weights).first_difference())
    assert_calibrated(pd.concat(tables), 0.0, least_z=0.5)


@pytest.mark.parametrize("strength", [0.0, 0.6])
def test_a_fuzzy_effect_is_the_ratio_of_the_printed_jumps(strength):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 2000)
    took = 1 * (rng.random(2000) < 0.2 + strength * (x >= 0))
    model = fit(x, took + rng.normal(size=2000), columns={"took": took}, treatment="took")
    effect, first, reduced = (table.iloc[0] for table in list(model.summary().tables.values())[:3])
    assert effect.estimate == pytest.approx(reduced.estimate / first.estimate)
    assert (
        np.isinf(effect.conf_high) == (first.p_value > 0.05) == ("note" in effect) == (not strength)
    )
    assert (
        DiscontinuityDisplay.from_estimator(model, first_stage=True).jump["estimate"]
        == first.estimate
    )


def test_power_is_symmetric_and_the_density_test_sees_the_donut():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 2000)
    x[(x > -0.05) & (x < 0) & (rng.random(2000) < 0.8)] *= -1
    model = fit(x, np.exp(-12 * x.clip(0)) + rng.normal(size=2000), donut=0.05)
    assert np.ptp(model.power([-1.5, 1.5], n_draws=150, random_state=0)["power"]) < 0.15
    before = list(warnings.filters)
    checks = model.robustness(placebo_cutoffs=[]).set_index("check")
    assert checks.loc["density", "p_value"] < 0.01
    assert "placebo cutoff" not in checks.index
    assert warnings.filters == before


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", None])
def test_a_cutoff_is_one_instant(zone):
    hours = pd.date_range("2021-10-28", periods=200, freq="h", tz="Europe/Paris")
    y = (np.arange(200) >= 100) + np.random.default_rng(0).normal(0, 0.01, 200)
    cutoff = hours[100].tz_convert(zone) if zone else hours[100].tz_localize(None)
    assert fit(hours, y, cutoff=cutoff).first_difference()["estimate"][0] == pytest.approx(
        1, abs=0.03
    )


def test_covariates_that_are_none_are_named():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 3000))
    with pytest.raises(ValueError, match="pass treatment='enrolled'"):
        fit(x, y, columns={"enrolled": rng.random(3000) < 0.1 + 0.7 * (x > 0)})
    with pytest.raises(ValueError, match="'town' has 1,000 labels"):
        fit(x, y, columns={"town": [f"town {i % 1000}" for i in range(3000)]})


@pytest.mark.parametrize("size", [10, 30, 300])
@pytest.mark.parametrize("n", [301, 4001])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_one_outlier_at_the_cutoff_is_no_root(size, n, place):
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, n)
    y = rng.normal(size=n) + size * (np.arange(n) == n // 2 + place)
    effect = fit(x, y).first_difference().iloc[0]
    assert -size < effect.conf_low < 0 < effect.conf_high < size
    # A line through the nearest quarter of a side gives its first row a weight of 32 / n.
    assert abs(effect.estimate) < 0.5 + size * 100 / n


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), rule=st.sampled_from([">=", "<"]))
def test_the_order_of_tied_rows_changes_nothing(seed, rule):
    rng, n = np.random.default_rng(seed), 600
    X = pd.DataFrame({"x": rng.integers(-30, 30, n) / 30, "z": rng.normal(size=n)})
    y = np.sin(3 * X["x"]) + X["z"] + (X["x"] >= 0) + rng.normal(size=n)
    weights, half = pd.Series(rng.uniform(1, 3, n)), pd.Series(np.arange(n) % 2)
    tables = []
    for rows in (np.arange(n), rng.permutation(n)):
        model = GPRegressionDiscontinuity("x", treated=rule, donut=0.05)
        model = pickle.loads(pickle.dumps(model.fit(X.loc[rows], y[rows], weights[rows])))
        tables.append(pd.concat([model.first_difference(by=by) for by in (None, half[rows])]))
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)
