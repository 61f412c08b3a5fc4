"""Skewed covariates, and wild values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skgp_social import PanelGPRegressor


def draw(curve, spread=1.5):
    rng, unit = np.random.default_rng(4), np.arange(300) // 10
    wealth = np.exp(6 + spread * (rng.normal(size=30)[unit] + rng.normal(size=300)) / 1.4)
    y = (
        3 * curve(wealth) / curve(wealth).std()
        + rng.normal(size=30)[unit]
        + rng.normal(0, 0.3, 300)
    )
    return pd.DataFrame({"unit": unit, "wealth": wealth}), y


@pytest.mark.parametrize(
    ("curve", "name"), [(np.log, "logarithm"), (np.sqrt, "square root"), (np.abs, None)]
)
def test_the_evidence_finds_the_curve_and_slopes_stay_in_raw_units(curve, name):
    X, y = draw(curve)
    model, x = PanelGPRegressor("unit").fit(X, y), X["wealth"]
    assert model.summary().facts.get("Skewed covariates") == (name and f"wealth ({name})")
    effect = model.marginal_effects().iloc[0]
    truth = 3 * np.mean((curve(1.001 * x) - curve(x)) / (0.001 * x)) / curve(x).std()
    assert effect.conf_low < truth < effect.conf_high < 1.5 * truth
    steps = model.predict(X.assign(wealth=1.001 * x)) - model.predict(X.assign(wealth=0.999 * x))
    assert_allclose(effect.estimate, np.mean(steps / (0.002 * x)), rtol=1e-3)
    assert np.isfinite(model.predict(X.assign(wealth=0.0))).all()


def test_units_of_measure_do_not_matter():
    X, y = draw(np.log)
    dollars, debts = (
        PanelGPRegressor("unit").fit(X.assign(wealth=k * X["wealth"]), y).marginal_effects()
        for k in (1, -1e-3)
    )
    assert_allclose(dollars["estimate"], -1e-3 * debts["estimate"], rtol=1e-3)


@pytest.mark.parametrize("code", [999, -999, 999_999, 123_456_789])
def test_a_wild_value_is_named(code):
    X, y = draw(np.log)
    age = np.where(X.index % 100 == 7, code, 20 + X.index % 60)
    with pytest.raises(ValueError, match=rf"'age' has the value {code} in 3 row"):
        PanelGPRegressor("unit").fit(X.assign(age=age), y)
