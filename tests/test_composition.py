"""The estimators inside scikit-learn's own tools, and effects through them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import estimator_html_repr

from skgp_social import (
    GPRegressionDiscontinuity,
    LassoLearner,
    PanelGPRegressor,
    StackedRegressionPoststratifier,
    first_difference,
    marginal_effects,
)
from skgp_social.datasets import make_panel
from skgp_social.kernels import Columns

FOLDS = KFold(2, shuffle=True, random_state=0)
NUMBERS = ["estimate", "std_error", "conf_low", "conf_high"]


@pytest.fixture(scope="module")
def data():
    X, y = make_panel("serial", n_units=24, random_state=0)
    X = X.assign(unit="u" + X["unit"].astype(str), x1=100 * X["x1"] + 500)
    return X, y + 0.02 * X["x1"]


@pytest.fixture(
    params=[
        PanelGPRegressor("unit", "time"),
        GPRegressionDiscontinuity("x2", cluster="unit"),
        StackedRegressionPoststratifier(
            "unit", estimators=[LassoLearner(), LinearRegression()], random_state=0
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def estimator(request):
    return clone(request.param)


def applying(transformer, columns):
    steps = make_column_transformer(
        (transformer, columns), remainder="passthrough", verbose_feature_names_out=False
    )
    return steps.set_output(transform="pandas")


def test_grouped_folds_with_text_ids(estimator, data):
    scores = cross_val_score(estimator, *data, groups=data[0]["unit"], cv=GroupKFold(2))
    assert scores.min() > 0.5


def test_routed_weights_reach_fit(estimator, data):
    weights = np.resize([1.0, 3.0, 2.0], len(data[1]))
    with config_context(enable_metadata_routing=True):
        estimator.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        params = {"params": {"sample_weight": weights}, "return_estimator": True}
        fitted = cross_validate(estimator, *data, cv=FOLDS, **params)["estimator"][0]
    assert "Sampling weights" in str(fitted.summary())
    assert type(estimator).__name__ in estimator_html_repr(fitted)


def test_inspection_and_stacking(estimator, data):
    X, y = data
    dependence = partial_dependence(
        estimator.fit(X, y), X, ["x1"], custom_values={"x1": [450, 550]}
    )
    assert np.diff(dependence["average"][0]) == pytest.approx(2, rel=0.2)
    importances = permutation_importance(estimator, X, y, n_repeats=1, random_state=0)
    assert importances.importances_mean.argmax() == 1
    assert StackingRegressor([("ours", estimator)], cv=FOLDS).fit(X, y).score(X, y) > 0.7


def test_parallel_search_over_kernels(data):
    X, y = data
    y = y + 3 * np.sin(2 * X["x2"])
    linear = Columns("x2", DotProduct())
    grid = [
        {"kernel": [linear]},
        {
            "kernel": [linear + 1.0 * Columns("x2", RBF())],
            "kernel__k2__k2__kernel__length_scale": [0.5],
        },
    ]
    search = GridSearchCV(
        PanelGPRegressor("unit", "time", kernel=linear, optimizer=None), grid, cv=FOLDS, n_jobs=2
    )
    assert search.fit(X, y).best_index_ == 1
    pd.testing.assert_frame_equal(
        marginal_effects(search), search.best_estimator_.marginal_effects()
    )


def test_effects_through_scalers_are_in_raw_units(estimator, data):
    X, y = data
    pipeline = make_pipeline(applying(StandardScaler(), ["x0", "x1"]), estimator)
    wrapped = TransformedTargetRegressor(pipeline, transformer=StandardScaler()).fit(X, y)
    bare = clone(estimator).fit(X, y)
    expected = bare.marginal_effects(X).sort_values("term")
    got = marginal_effects(wrapped, X).sort_values("term")
    assert list(got["term"]) == list(expected["term"])
    assert_allclose(got[NUMBERS], expected[NUMBERS], rtol=0.01, atol=2e-3)
    assert_allclose(
        first_difference(wrapped, "x1", 400, 600, X, by="time")[NUMBERS],
        bare.first_difference("x1", 400, 600, by="time")[NUMBERS],
        rtol=0.01,
    )


def test_effects_through_logs_and_indicators(data):
    X, y = data
    X = X.assign(kind=np.resize(list("abc"), len(X)))
    encode = applying(OneHotEncoder(sparse_output=False), ["kind"])
    logs = applying(FunctionTransformer(np.log), ["x1"])
    model = make_pipeline(encode, logs, PanelGPRegressor("unit", "time", mean="linear")).fit(X, y)
    table = marginal_effects(model, X, variables=["x1", "kind"], horizon=0)
    slope = model.predict(X.assign(x1=X["x1"] + 0.01)) - model.predict(X.assign(x1=X["x1"] - 0.01))
    contrast = model.predict(X.assign(kind="b")) - model.predict(X.assign(kind="a"))
    assert_allclose(table["estimate"][:2], [slope.mean() / 0.02, contrast.mean()], rtol=1e-4)
    assert table["conf_low"][0] < 0.02 < table["conf_high"][0]


def test_a_slope_through_the_logarithm_of_a_skewed_column():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 3, (150, 1))
    model = make_pipeline(FunctionTransformer(np.log), PanelGPRegressor.linear("pooled"))
    inner = model.fit(X, np.log(X[:, 0]) + rng.normal(size=150))[-1].marginal_effects()
    assert_allclose(marginal_effects(model, X)[NUMBERS], inner[NUMBERS] * np.mean(1 / X), rtol=1e-3)


def test_a_moved_cutoff_is_refused(data):
    X, y = data
    rd = GPRegressionDiscontinuity("x2", cluster="unit")
    kept = make_pipeline(applying(StandardScaler(), ["x1"]), clone(rd)).fit(X, y)
    assert_allclose(first_difference(kept, X=X)[NUMBERS], rd.fit(X, y).first_difference()[NUMBERS])
    moved = make_pipeline(applying(StandardScaler(), ["x2"]), rd).fit(X, y)
    for ask in (lambda: first_difference(moved, X=X), lambda: marginal_effects(moved, X)):
        with pytest.raises(ValueError, match="altered the running variable 'x2'"):
            ask()


def test_other_models_give_point_estimates(data):
    X, y = data[0].drop(columns="unit"), data[1]
    linear = LinearRegression().fit(X.to_numpy(), y)
    table = marginal_effects(linear, X.to_numpy())
    assert_allclose(table["estimate"], linear.coef_)
    assert table["std_error"].isna().all()
    forest = RandomForestRegressor(20, random_state=0).fit(X, y)
    assert marginal_effects(forest, X, variables="x1")["estimate"][0] == pytest.approx(
        0.02, rel=0.3
    )
