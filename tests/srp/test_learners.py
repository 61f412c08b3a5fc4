import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skgp_social import (
    BoostingLearner,
    DeepMultilevelLearner,
    ForestLearner,
    LassoLearner,
    MultilevelLearner,
    NeighborsLearner,
    PanelGPRegressor,
    StackedRegressionPoststratifier,
)
from skgp_social.srp._stack import simplex_weights
from skgp_social.srp._survey import read_survey
from skgp_social.srp.learners._forest import ForestModel

TUNED = [LassoLearner, NeighborsLearner, ForestLearner, BoostingLearner]


@pytest.mark.parametrize("kind", [MultilevelLearner, DeepMultilevelLearner, *TUNED])
def test_each_learner_works_alone_and_as_a_stack_of_one(poll, kind):
    X, y, frame, truth = poll
    alone = kind("state", random_state=0).fit(X, y).predict(frame)
    assert np.mean((alone - truth) ** 2) < 0.35 * truth.var()
    stack = StackedRegressionPoststratifier("state", estimators=[kind()], random_state=0)
    assert_allclose(stack.fit(X, y).predict(frame), alone)


@pytest.mark.parametrize("kind", TUNED)
def test_papers_tuning(poll, kind):
    X, y, frame, truth = poll
    model = kind("state", tuning="paper", cv=2, random_state=0).fit(X[:600], y[:600])
    assert np.mean((model.predict(frame[:114]) - truth[:114]) ** 2) < 0.5 * truth.var()


def test_multilevel_matches_statsmodels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.integers(30, size=900), "x": rng.normal(size=900)})
    y = X["x"] + rng.normal(0, 0.7, 30)[X["area"]] + rng.normal(size=900)
    theirs = smf.mixedlm("y ~ x", X.assign(y=y), groups="area").fit()
    ours = MultilevelLearner("area").fit(X, y)
    assert_allclose(ours.predict(X), theirs.fittedvalues, atol=0.005)
    assert_allclose(ours.best_params_["area_sd"] ** 2, theirs.cov_re.iloc[0, 0], rtol=0.01)


@pytest.mark.parametrize("binary", [False, True])
def test_lasso_meets_the_optimality_condition(binary):
    rng = np.random.default_rng(0)
    x = rng.permutation(np.repeat([-1.0, 1.0], 400))
    y = x / 3 + rng.normal(size=800)
    y = (y > 0).astype(float) if binary else y / y.std()
    model = LassoLearner(random_state=0).fit(x[:, None], y)
    penalty = model.best_params_["penalty"]
    assert_allclose(np.mean(x * (y - model.predict(x[:, None]))), penalty, atol=2e-4)
    if not binary:
        expected = Lasso(penalty).fit(x[:, None], y).predict(x[:, None])
        assert_allclose(model.predict(x[:, None]), expected, atol=1e-6)


def test_neighbors_use_samworths_weights():
    rng = np.random.default_rng(0)
    X, y = StandardScaler().fit_transform(rng.normal(size=(300, 3))), rng.normal(size=300)
    model = NeighborsLearner(random_state=0).fit(X, y + X[:, 0])
    k, d = model.best_params_["k"], 3
    i = np.arange(1, k + 1)
    weights = (1 + d / 2 - d / (2 * k ** (2 / d)) * (i ** (1 + 2 / d) - (i - 1) ** (1 + 2 / d))) / k
    nearest = np.argsort(np.linalg.norm(X - 0.3, axis=1))[:k]
    assert_allclose(model.predict([[0.3] * 3]), weights @ (y + X[:, 0])[nearest], atol=1e-4)


@pytest.mark.parametrize("binary", [False, True])
@given(seed=st.integers(0, 1000))
def test_weights_minimise_their_objective(binary, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=200) if binary else rng.normal(size=200)
    survey = read_survey(rng.normal(size=(200, 1)), y, None, None, "raise", 5, 0)[1]
    predictions = (rng.uniform(0, 0.5, (4, 1)) * survey.y + rng.uniform(0, 0.5, (4, 200))).clip(
        1e-4
    )
    scale = 200 if binary else 100 / survey.loss(predictions).min()

    def objective(w):
        return scale * survey.loss(w @ predictions) - np.log(w).sum() / 2

    weights = simplex_weights(predictions, survey, np.full(4, 0.5))
    assert weights.sum() == pytest.approx(1)
    assert objective(weights) <= minimize(lambda v: objective(softmax(v)), np.zeros(4)).fun + 1e-8


def test_other_estimators_join_the_stack(poll):
    X, y, frame, truth = poll
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["sex", "region"]),
        ("passthrough", ["age", "vote"]),
    )
    estimators = [
        ("logit", make_pipeline(encoder, LogisticRegression())),
        make_pipeline(StandardScaler(), Lasso(0.01)),
        RandomForestClassifier(10, min_samples_leaf=20),
        PanelGPRegressor(unit="state"),
    ]
    model = StackedRegressionPoststratifier("state", estimators=estimators, cv=3, random_state=0)
    model.set_params(logit__logisticregression__max_iter=200)
    model.fit(X.drop(columns="region").assign(region=X["state"] < "S10"), y, 1 + X["age"])
    assert model.learner_names_ == (
        "logit",
        "pipeline",
        "randomforestclassifier",
        "panelgpregressor",
    )
    predictions = model.predict(frame.assign(region=frame["state"] < "S10"))
    assert np.mean((predictions - truth) ** 2) < 0.15 * truth.var()


def test_results_do_not_depend_on_n_jobs(poll, fitted):
    X, y, frame, _ = poll
    parallel = StackedRegressionPoststratifier("state", n_jobs=2, random_state=0).fit(X, y)
    assert_array_equal(parallel.predict(frame), fitted.predict(frame))


def test_weights_move_the_estimate_to_the_population(poll):
    X, y = poll[:2]
    model = StackedRegressionPoststratifier("state", cv=GroupKFold(3)).fit(X, y, 1 + 2 * y)
    table = model.compare_learners(X.assign(count=1), by=[]).iloc[0]
    assert table["weighted_mean"] == pytest.approx(np.average(y, weights=1 + 2 * y))
    assert table["stack"] == pytest.approx(table["weighted_mean"], abs=0.03)


def test_the_forests_arrays_predict_as_scikit_learns_trees_do(poll):
    survey = read_survey(*poll[:2], None, "state", "raise", 5, 0)[1]
    points = survey.encoding.compact(survey.values)
    forest = RandomForestRegressor(5, random_state=0).fit(points, survey.y)
    found = ForestModel.of(survey.encoding, [tree.tree_ for tree in forest], size=2).predict(
        survey.values
    )
    assert_allclose(found, forest.predict(points))
