"""Components, curves, weights, residuals, special cases and model comparison."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from skgp_social import PanelGPRegressor, compare
from skgp_social.datasets import make_panel
from skgp_social.model_selection import LastPeriodsSplit


@pytest.fixture(params=["dense", "structured"])
def model(request, panel):
    return PanelGPRegressor("unit", "time", solver=request.param).fit(*panel)


def test_components_add_up_and_recover_the_trends(model, panel):
    table = model.components()
    assert list(table["component"].unique()) == ["covariates", "unit", "period"]
    assert_allclose(table["estimate"].groupby(level=0).sum(), model.predict(panel[0]))

    X, y = make_panel(random_state=0)
    unit = clone(model).fit(X[:400], y[:400]).components().query("component == 'unit'")
    trend_and_noise = (y - X["x0"] ** 2 + X["x0"] * X["x1"])[:400]
    assert np.corrcoef(unit["estimate"], trend_and_noise)[0, 1] > 0.95


def test_curves_and_second_differences_agree_with_first_differences(model, panel):
    curve = model.response_curve("x1", [0, 1])["estimate"]
    assert_allclose(curve[1] - curve[0], model.first_difference("x1", 0, 1)["estimate"][0])
    assert list(model.response_curve("kind")["value"]) == ["a", "b", "c"]

    X, y = panel
    model = model.set_params(mean="linear").fit(X, y)
    low, high = (model.first_difference("x1", 0, 1, X.assign(x2=v))["estimate"][0] for v in (0, 1))
    interaction = model.second_difference(("x1", 0, 1), ("x2", 0, 1))
    assert_allclose(interaction["estimate"], high - low)
    assert interaction["conf_high"][0] < 0


def test_predictions_are_weighted_sums_of_outcomes(model, panel):
    X, y = panel
    new = X[:5].assign(x0=2.0, time=9)
    assert_allclose(model.outcome_weights(new) @ y, model.predict(new))


@pytest.mark.parametrize("leave_out", ["row", "unit"])
def test_held_out_residuals_equal_refits(model, panel, leave_out):
    X, y = panel
    model.set_params(kernel=model.kernel_, optimizer=None, mean="zero", normalize_y=False)
    out = X["unit"] == 5 if leave_out == "unit" else X.index == 40
    table = model.fit(X, y).held_out_residuals(leave_out)[out]
    mean, std = model.fit(X[~out], y[~out]).predict(X[out], return_std=True, include_noise=True)
    assert_allclose(table, np.column_stack([y[out] - mean, std]), atol=1e-6)


@pytest.mark.parametrize("effects", ["pooled", "fixed", "random"])
def test_linear_models_match_statsmodels(effects):
    X, y = make_panel("confounded", n_units=20, random_state=0)
    data, formula = X.assign(y=y, everyone=1), "y ~ x0 + x1 + x2"
    if effects == "random":
        crossed = {"unit": "0 + C(unit)", "time": "0 + C(time)"}
        theirs = smf.mixedlm(formula, data, groups="everyone", vc_formula=crossed).fit()
    else:
        theirs = smf.ols(formula + " + C(unit) + C(time)" * (effects == "fixed"), data).fit()
    ours = PanelGPRegressor.linear(effects, "unit", "time", variance="posterior").fit(X, y)
    table = ours.marginal_effects()
    assert_allclose(
        table["estimate"], theirs.params[table["term"]], atol=2e-3 if effects == "random" else 1e-5
    )
    if effects != "random":  # statsmodels' mixed model uses the joint Hessian, variances included.
        assert_allclose(table["std_error"], theirs.bse[table["term"]], rtol=0.01)


def test_summary_shows_fixed_effects(model, panel):
    fixed = smf.ols(
        "y ~ x0 + x1 + x2 + kind + C(unit) + C(time)", panel[0].assign(y=panel[1])
    ).fit()
    shown = model.summary().tables["Average effects"]["fixed_effects"]
    assert_allclose(shown[:6:2], fixed.params[["x0", "x1", "x2"]], atol=1e-4)


def test_comparison_prefers_the_true_form_and_refuses_other_rows(panel):
    X, y = panel
    models = {
        "gp": PanelGPRegressor("unit", "time").fit(X, y),
        "fixed": PanelGPRegressor.linear("fixed", "unit", "time").fit(X[::-1], y[::-1]),
    }
    table = compare(models).set_index("model")
    gap = (
        models["fixed"].log_marginal_likelihood_value_ - models["gp"].log_marginal_likelihood_value_
    )
    assert table["log_bayes_factor"]["fixed"] == gap < -5
    with pytest.raises(ValueError, match="different rows"):
        compare([models["gp"], PanelGPRegressor("unit", "time").fit(X[1:], y[1:])])


def test_splitter_holds_out_only_the_future():
    X, y = make_panel("serial", random_state=0)
    X = X.assign(unit="u" + X["unit"].astype(str)).sample(frac=1, random_state=0)
    rolling = list(LastPeriodsSplit("unit", "time", n_periods=2, n_splits=2).split(X))
    times = [[sorted(set(X["time"].iloc[rows])) for rows in split] for split in rolling]
    assert times == [[[0, 1, 2, 3, 4, 5], [6, 7]], [[0, 1, 2, 3], [4, 5]]]

    some = LastPeriodsSplit("unit", "time", n_periods=2, n_units=10, n_splits=3, random_state=0)
    assert [(len(train), len(test)) for train, test in some.split(X)] == [(300, 20)] * 3
    scores = cross_val_score(PanelGPRegressor("unit", "time"), X, y[X.index], cv=some)
    assert pd.Series(scores).mean() > 0.2


@pytest.mark.parametrize("solver", ["dense", "structured"])
def test_a_units_own_level_is_not_counted_as_its_error(solver):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"unit": np.arange(400) // 10, "x": rng.normal(size=400)})
    levels = 5 * rng.normal(size=40)
    y = levels[X["unit"]] + X["x"] + rng.normal(size=400)
    curve = PanelGPRegressor("unit", solver=solver).fit(X, y).response_curve("x", [0], by="unit")
    assert_allclose(curve["std_error"], 10**-0.5, rtol=0.15)
    assert_allclose(curve["conf_high"] - curve["conf_low"], 4 * 10**-0.5, rtol=0.2)
    assert ((curve["conf_low"] < levels) & (levels < curve["conf_high"])).mean() > 0.85


def test_a_curve_over_many_units_allows_for_the_spread_of_their_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"unit": np.arange(400) // 10, "x": rng.normal(size=400)})
    levels = 5 * rng.normal(size=40)
    y = levels[X["unit"]] + X["x"] + rng.normal(size=400)
    curve = PanelGPRegressor("unit", mean="linear").fit(X, y).response_curve("x", [0])
    assert_allclose(curve["std_error"], levels.std(ddof=1) / 40**0.5, rtol=0.1)
