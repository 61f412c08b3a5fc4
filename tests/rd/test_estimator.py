import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skgp_social import GPRegressionDiscontinuity
from skgp_social.datasets import fetch_head_start, fetch_senate, fetch_tuition_subsidy, make_rd


def fit(X, y, weights=None, **params):
    return GPRegressionDiscontinuity("x", **params).fit(X, y, weights)


def jump(X, y, weights=None, **params):
    return fit(X, y, weights, **params).first_difference().iloc[0]


def covers(row, truth):
    return row.conf_low < truth < row.conf_high


@pytest.fixture
def data():
    return make_rd("quadratic", n=800, random_state=0)


@pytest.mark.parametrize("design", ["cct_lee", "cct_ludwig_miller", "discrete", "skewed_score"])
def test_intervals_cover(design):
    draws = (make_rd(design, return_truth=True, random_state=seed) for seed in range(60))
    table = pd.DataFrame([{**jump(X, y), "truth": truth} for X, y, truth in draws])
    assert_calibrated(table, table["truth"], least_coverage=0.9, least_z=0.65)


@given(seed=st.integers(0, 1000), size=st.floats(-50, 50), slope=st.floats(-50, 50))
def test_an_added_jump_is_recovered_exactly(seed, size, slope):
    X, y = make_rd("wiggle", n=200, random_state=seed)
    before, after = jump(X, y), jump(X, y + size * (X["x"] >= 0) + slope * X["x"])
    assert_allclose(after.estimate - before.estimate, size, atol=1e-6)
    assert_allclose(after.std_error, before.std_error, rtol=1e-6)


def test_effect_is_the_gap_between_predictions(data):
    model = fit(*data)
    below, above = model.predict(pd.DataFrame({"x": [-1e-12, 0.0]}))
    assert_allclose(model.first_difference()["estimate"], above - below)
    assert_allclose(model.first_difference("x", -1e-12, 0.0)["estimate"], above - below)


@pytest.mark.parametrize(("rule", "mirror"), [(">=", "<="), (">", "<")])
def test_either_side_can_be_treated(rule, mirror):
    X, y = make_rd("discrete", random_state=0)
    assert_allclose(
        *(row.estimate for row in (jump(X, y, treated=rule), jump(-X, y, treated=mirror)))
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_rows_at_the_cutoff_stay_on_their_side(dtype):
    x = np.repeat(np.arange(-10, 11), 20)
    X, y = pd.DataFrame({"x": (x + 7) / 10}, dtype=dtype), (x >= 0) + np.sin(np.arange(len(x)))
    for rule, treated in [(">=", 220), (">", 200)]:
        sides = fit(X, y, cutoff=0.7, treated=rule).summary().tables["Sides"]
        assert list(sides["rows"]) == [420 - treated, treated]
        assert sides["distinct values"][1] == treated / 20


def test_a_cutoff_far_from_zero_moves_no_row(data):
    X, y = data
    assert_allclose(jump(X + 1e8, y, cutoff=1e8).estimate, jump(X, y).estimate, rtol=1e-5)


def test_clustering_by_the_score_itself():
    X, y = make_rd("discrete", random_state=0)
    pd.testing.assert_series_equal(
        jump(X, y, cluster="x"), jump(X.assign(g=X["x"]), y, cluster="g")
    )


def test_donut_is_the_fit_without_those_rows(data):
    X, y = data
    far = X["x"].abs() >= 0.1
    pd.testing.assert_series_equal(jump(X, y, donut=0.1), jump(X[far], y[far]))


def test_dates_as_the_running_variable(data):
    X, y = data
    day = pd.Timestamp("2020-03-15")
    dated = pd.DataFrame({"x": day + pd.to_timedelta(100 * X["x"], "D")})
    assert_allclose(jump(dated, y, cutoff=day).estimate, jump(X, y).estimate, rtol=1e-6)


def test_covariates_shorten_the_interval_and_have_effects(data):
    X, y = data
    rng = np.random.default_rng(1)
    X = X.assign(z=rng.normal(size=800), kind=rng.choice(list("abc"), 800), T=X["x"] >= 0)
    y = y + 2 * X["z"] + (X["kind"] == "c")
    model = fit(X, y)
    assert model.first_difference()["std_error"][0] < 0.5 * jump(X[["x"]], y).std_error
    table = model.marginal_effects()
    assert list(table["contrast"]) == ["dY/dX", "dY/dX", "b - a", "c - a", "1 - 0", "kink"]
    assert all(map(covers, table[1:4].itertuples(), [2, 0, 1]))
    assert table["note"][4] == "it is a function of the running variable"


def test_slopes_match_finite_differences_and_show_a_kink():
    X, y = make_rd("linear", n=4000, effect=0, noise=0.05, random_state=0)
    model, grid = fit(X, y + 2 * X["x"].clip(lower=0)), pd.DataFrame({"x": [-2, -0.5, 0.1, 0.4]})
    expected = (model.predict(grid + 1e-5) - model.predict(grid - 1e-5)) / 2e-5
    assert_allclose(model.marginal_effects(grid, average=False)["estimate"], expected, rtol=1e-5)
    kink = model.marginal_effects().iloc[-1]
    assert 1 < kink.conf_low < 2 < kink.conf_high


def test_bands_cover_and_widen_past_the_data(data):
    model, grid = fit(*data), pd.DataFrame({"x": np.linspace(-2, 6, 41)})
    mean, std = model.predict(grid, return_std=True)
    truth = np.where(grid["x"] >= 0, 1, -1) * (grid["x"] ** 2 + 1)
    assert np.mean(np.abs(mean - truth) < 2 * std) > 0.85
    assert std[-1] > 10 * std[15]
    assert model.predict(grid, True, include_noise=True)[1][15] == pytest.approx(0.5, abs=0.06)


def test_fuzzy_with_full_compliance_is_sharp(data):
    X, y = data
    fuzzy = jump(X.assign(d=3.0 * (X["x"] >= 0)), 3 * y, treatment="d")
    numbers = ["estimate", "std_error", "p_value", "conf_low", "conf_high"]
    assert_allclose(list(fuzzy[numbers]), list(jump(X, y)[numbers]))


def test_fuzzy_interval_is_unbounded_when_take_up_does_not_jump(data):
    X, y = data
    d = np.random.default_rng(0).random(800) < 0.5
    model = fit(X.assign(d=d), y, treatment="d")
    assert list(model.first_difference().iloc[0][["conf_low", "conf_high"]]) == [-np.inf, np.inf]
    assert model.predict(X).shape == (800,)


def test_copies_within_a_cluster_add_no_precision(data):
    X, y = data
    copies = np.repeat(np.arange(800), 5)
    clustered = jump(X.assign(id=np.arange(800)).iloc[copies], y.iloc[copies], cluster="id")
    assert clustered.std_error == pytest.approx(jump(X, y).std_error, rel=0.15)


def test_several_cutoffs_pooled_and_each():
    parts = [make_rd(n=3000, effect=size, noise=0.2, random_state=size) for size in (1, 3)]
    X = pd.concat([(X + c).assign(c=c) for (X, _), c in zip(parts, (5, 20), strict=True)])
    model = fit(X, pd.concat([y for _, y in parts]), cutoff="c")
    each = model.first_difference(by="c")
    assert list(each["c"]) == [5, 20]
    assert_allclose(each["estimate"], [jump(*part).estimate for part in parts], rtol=1e-6)
    assert covers(model.first_difference(level=0.999).iloc[0], 2)
    assert "Effect at each cutoff" in str(model.summary())


def test_robustness_finds_imbalance_and_sorting():
    X, y = make_rd(n=4000, random_state=0)
    rng = np.random.default_rng(0)
    X = X.assign(fair=rng.normal(size=4000), unfair=rng.normal(size=4000) + 2 * (X["x"] >= 0))
    kept = (X["x"] >= 0) | (rng.random(4000) < 0.3)
    table = fit(X[kept], y[kept]).robustness().set_index(["check", "detail"])["p_value"]
    assert table["balance", "unfair"] < 0.001 < 0.05 < table["balance", "fair"]
    assert table["density", "rddensity"] < 0.01
    assert (table["placebo cutoff"] > 0.05).all()
    assert (len(table["placebo cutoff"]), len(table["donut"]), len(table["undersmooth"])) == (
        4,
        3,
        4,
    )


def test_power_and_exaggeration():
    model = fit(*make_rd(random_state=0))
    small, large = model.power([0.2, 2.0], n_draws=150, random_state=0).itertuples()
    assert small.power < 0.4
    assert small.exaggeration > 1.5
    assert large.power > 0.98
    assert large.exaggeration == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("cutoff", "message"),
    [(10, r"treated side 0\. 'x' runs from 0 to 5, and the cutoff is 10"), (4, "treated side 2")],
)
def test_one_sided_data_predicts_but_has_no_effect(cutoff, message):
    X = pd.DataFrame({"x": np.repeat(np.arange(6), 10)})
    with pytest.warns(UserWarning, match="no effect to estimate"):
        model = fit(X, X["x"] + 0.1 * np.sin(X.index), cutoff=cutoff)
    assert_allclose(model.predict(X), X["x"], atol=0.1)
    with pytest.raises(ValueError, match=message):
        model.first_difference()


def test_a_constant_outcome_has_no_effect(data):
    with pytest.raises(ValueError, match="outcome is constant: 1 in all 800 rows"):
        jump(data[0], np.ones(800))


@pytest.mark.parametrize(
    ("fetch", "params", "rdrobust"),
    [
        (fetch_senate, {}, (4.09, 10.92)),
        (fetch_head_start, {"cutoff": 59.1984}, (-5.46, -0.10)),
        (fetch_tuition_subsidy, {"treatment": "D"}, (0.366, 0.524)),
    ],
)
def test_real_estimates_lie_in_rdrobusts_interval(real_data, fetch, params, rdrobust):
    row = GPRegressionDiscontinuity(**params).fit(*fetch(return_X_y=True)).first_difference()
    assert rdrobust[0] < row["estimate"][0] < rdrobust[1]
