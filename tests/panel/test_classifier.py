import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF

from skgp_social import PanelGPClassifier
from skgp_social.datasets import make_panel
from skgp_social.kernels import Columns, UnitIndicator

KERNEL = 1.0 * Columns([0, 1], RBF([1.0, 1.0])) + 1.0 * UnitIndicator(2) * Columns(3, RBF(2.0))
PLAIN = {"kernel": KERNEL, "mean": "zero", "hyperpriors": False}


@pytest.fixture(scope="module")
def data():
    X, y = make_panel(n_units=25, n_periods=10, random_state=0)
    return X, np.where(y > 0.8, "war", "peace")


@pytest.mark.parametrize("solver", ["dense", "structured"])
def test_equals_sklearn(data, solver):
    theirs = GaussianProcessClassifier(KERNEL, optimizer=None).fit(*data)
    ours = PanelGPClassifier(optimizer=None, solver=solver, **PLAIN).fit(*data)
    evidences = ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_
    assert_allclose(*evidences, atol=1e-6)
    assert_allclose(ours.predict_proba(data[0]), theirs.predict_proba(data[0]), atol=1e-3)
    assert list(ours.predict(data[0])) == list(theirs.predict(data[0]))


def test_search_reaches_sklearns_evidence(data):
    best = GaussianProcessClassifier(KERNEL).fit(*data).log_marginal_likelihood_value_
    assert PanelGPClassifier(**PLAIN).fit(*data).log_marginal_likelihood_value_ > best - 0.01


def test_effects_are_changes_in_probability(data):
    X = data[0]
    model = PanelGPClassifier("unit", "time", mean="linear").fit(*data)

    def chance(**moved):
        return model.predict_proba(X.assign(**moved))[:, 1]

    slopes = (chance(x0=X["x0"] + 1e-3) - chance(x0=X["x0"] - 1e-3)) / 2e-3
    table = model.marginal_effects(variables="x0", average=False)
    assert_allclose(table["estimate"], slopes, atol=1e-3)
    difference = model.first_difference("x1", 0, 1, horizon=0)["estimate"]
    assert_allclose(difference, np.mean(chance(x1=1) - chance(x1=0)))
    assert "chance of 'war'" in str(model.summary())


def test_interval_matches_a_logits():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = rng.random(2000) < expit(X @ [1.0, -0.5])
    logit = sm.Logit(y, sm.add_constant(X)).fit(disp=False).get_margeff()
    table = PanelGPClassifier(kernel="noise", variance="posterior").fit(X, y).marginal_effects()
    assert_allclose(table["estimate"], logit.margeff, rtol=0.01)
    assert_allclose(table["std_error"], logit.margeff_se, rtol=0.01)


def test_an_arm_without_events_has_almost_no_chance():
    X, y = pd.DataFrame({"arm": np.arange(160) % 2}), np.arange(160) % 16 == 1
    model = PanelGPClassifier().fit(X, y)
    assert model.predict_proba(X[:2])[:, 1] == pytest.approx([0, 0.125], abs=0.01)
    assert model.marginal_effects()["p_value"].item() < 0.01
