"""Counts and ordered answers, against statsmodels and against known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from calibration import assert_calibrated
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

from skgp_social import PanelGPClassifier, PanelGPCountRegressor, PanelGPOrdinalClassifier
from skgp_social._likelihoods import NegativeBinomial, Ordinal
from skgp_social.datasets import make_count_panel, make_ordinal_panel

LINEAR = {"kernel": "noise", "mean": "linear", "hyperpriors": False, "variance": "posterior"}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["a", "b"])


@pytest.mark.parametrize(
    "likelihood", [NegativeBinomial(2.5), Ordinal(np.array([-1, 0.3, 1, 2.5]))]
)
def test_derivatives_are_finite_differences(likelihood):
    y, latent, step = np.arange(10.0) % 5, np.linspace(-2, 3, 10), 1e-5

    def terms(of, at):
        return np.array([of.log_density(y, at), *of.derivatives(y, at)[:2]])

    slopes = (terms(likelihood, latent + step) - terms(likelihood, latent - step)) / (2 * step)
    assert_allclose(likelihood.derivatives(y, latent), slopes * [[1], [-1], [1]], atol=1e-7)
    for i, move in enumerate(step * np.eye(len(likelihood.theta))):
        above, below = (
            terms(likelihood.with_theta(likelihood.theta + m), latent) for m in (move, -move)
        )
        found = np.array(likelihood.parameter_derivatives(y, latent))[:, i]
        assert_allclose(found, (above - below) / (2 * step), atol=1e-7)


@pytest.mark.parametrize("size", [0.3, 1e6])
def test_a_linear_count_model_is_the_negative_binomial(size):
    rng = np.random.default_rng(1)
    people = size * rng.lognormal(size=1500)
    y = rng.poisson(people * np.exp(X @ [0.5, -0.2]) * rng.gamma(2, 0.5, 1500))
    model = PanelGPCountRegressor(exposure="people", **LINEAR).fit(X.assign(people=people), y)
    expected = sm.NegativeBinomial(y, sm.add_constant(X), exposure=people).fit(disp=False)
    table = model.marginal_effects(scale="log")
    assert_allclose(table["estimate"], expected.params[["a", "b"]], atol=2e-3)
    assert_allclose(table["std_error"], expected.bse[["a", "b"]], rtol=0.02)
    assert_allclose(table["rate_ratio"], np.exp(table["estimate"]))
    assert model.dispersion_ == pytest.approx(expected.params["alpha"], rel=0.03)
    assert_allclose(model.predict(X.assign(people=people)), expected.predict(), rtol=0.02)
    slopes = expected.params[["a", "b"]] * expected.predict().mean()
    assert_allclose(model.marginal_effects()["estimate"], slopes, rtol=0.02)


def test_a_linear_ordinal_model_is_the_ordered_logit():
    codes = np.digitize(X @ [1, -0.5] + np.random.default_rng(1).logistic(size=1500), [-1, 0, 2])
    answers = ["poor", "fair", "good", "best"]
    model = PanelGPOrdinalClassifier(**LINEAR).fit(X, pd.Categorical.from_codes(codes, answers))
    expected = OrderedModel(codes, X, distr="logit").fit(method="newton", disp=False)
    assert list(model.classes_) == sorted(answers)
    assert_allclose(model.predict_proba(X), expected.predict()[:, np.argsort(answers)], atol=4e-3)
    assert_allclose(np.diff(model.cutpoints_), np.exp(expected.params[3:]), rtol=0.01)
    table = model.first_difference("a", 0, 1)
    changes = (expected.predict(X.assign(a=1)) - expected.predict(X.assign(a=0))).mean()
    assert list(table["outcome"]) == answers
    assert_allclose(table["estimate"], changes, atol=2e-3)


def test_effects_cover_and_those_on_answers_sum_to_zero():
    counts, answers, truths = [], [], []
    for seed in range(16):
        model = PanelGPCountRegressor("unit", "time").fit(*make_count_panel(random_state=seed))
        counts.append(model.marginal_effects(variables="x0", scale="log"))
        *data, effects = make_ordinal_panel("serial", return_truth=True, random_state=seed)
        model = PanelGPOrdinalClassifier("unit", "time").fit(*data)
        answers.append(model.marginal_effects(variables="x0"))
        truths += 2 * list(effects["x0"])
    assert_allclose(answers[0].groupby("horizon")["estimate"].sum(), 0, atol=1e-9)
    assert_calibrated(pd.concat(counts), 0.25, least_coverage=0.84)
    assert_calibrated(pd.concat(answers), np.array(truths), least_coverage=0.84, least_z=0.6)
    assert_allclose(model.response_curve("x0", [0])["estimate"].sum(), 1)


def test_units_that_are_always_zero():
    X, y = make_count_panel("serial", mean=0.7, random_state=0)
    y[X["unit"] < 12] = 0
    model = PanelGPCountRegressor("unit", "time").fit(X, y, 1 + X["unit"] % 2)
    mean, std = model.predict(X.assign(time=8), return_std=True, include_noise=True)
    assert mean[X["unit"] < 12].mean() < 0.2 < mean[X["unit"] >= 12].mean() < 2
    assert (std > np.sqrt(mean)).all()
    assert "Rate ratios" in str(model.summary())


def test_bad_outcomes_are_named():
    with pytest.raises(ValueError, match="cannot be negative, but 'deaths' has -9 in 500 rows"):
        PanelGPCountRegressor().fit(X, pd.Series(np.resize([1, -9, 4], 1500), name="deaths"))
    with pytest.raises(ValueError, match="'b' must be positive"):
        PanelGPCountRegressor(exposure="b").fit(X, X.index % 4)
    with pytest.raises(ValueError, match="order of the answers"):
        PanelGPOrdinalClassifier().fit(X, pd.Series(np.resize(["low", "mid", "high"], 1500)))


def test_the_later_declared_answer_is_the_event():
    event = (X["a"] + X["b"] > 0).to_numpy()[:300]
    labels = pd.Categorical.from_codes(1 * event, ["Oppose", "Favor"])
    by_code, by_label = (PanelGPClassifier().fit(X[["a"]][:300], y) for y in (event, labels))
    table = by_label.marginal_effects()
    assert table["outcome"].item() == "Favor"
    assert_allclose(table["estimate"], by_code.marginal_effects()["estimate"])
    assert_allclose(by_label.predict_proba(X[["a"]]), by_code.predict_proba(X[["a"]])[:, ::-1])
    assert by_label.score(X[["a"]][:300], labels) == by_code.score(X[["a"]][:300], event)
