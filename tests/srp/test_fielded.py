"""Surveys as they are fielded: several answers, clusters, weights, and frames that disagree."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from xgboost import XGBRegressor

import skgp_social as sg
from skgp_social.plots import AreaEstimatesDisplay
from skgp_social.srp._survey import read_survey

ANSWERS = ["oppose", "neutral", "favour"]
FRAME = pd.DataFrame({"area": np.arange(40) // 2, "sex": np.resize(["f", "m"], 40), "count": 5})
INDEX = np.sin(FRAME["area"]) + (FRAME["sex"] == "m")
TRUE = -np.diff(expit(INDEX.to_numpy() - np.c_[[0, 1.2]]), axis=0, prepend=1, append=0)


def stack(**params):
    return sg.StackedRegressionPoststratifier("area", random_state=0, **params)


def survey(seed=0, n=1500):
    rng = np.random.default_rng(seed)
    rows = rng.integers(40, size=n)
    codes = np.digitize(INDEX[rows] + rng.logistic(size=n), [0, 1.2])
    X = FRAME.loc[rows, ["area", "sex"]].reset_index(drop=True)
    return X, pd.Series(pd.Categorical.from_codes(codes, ANSWERS, ordered=True))


@pytest.fixture(scope="module")
def model():
    return stack().fit(*survey())


def test_shares_sum_to_one_and_cover(model):
    table = model.poststratify(FRAME)
    truth = TRUE.reshape(3, 20, 2).mean(axis=2).T.ravel()
    assert list(table["outcome"][:3]) == list(model.answers_) == ANSWERS
    assert_allclose(table.groupby("area")["estimate"].sum(), 1)
    assert 0.6 < np.std((table["estimate"] - truth) / table["std_error"]) < 1.25
    assert model.learner_names_[-1] == "ordered"
    assert_allclose(model.predict(FRAME).reshape(20, 2, 3).mean(axis=1).ravel(), table["estimate"])
    assert_allclose(model.compare_learners(FRAME)["stack"], table["estimate"])
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(FRAME), model.predict(FRAME))
    drawn = AreaEstimatesDisplay.from_estimator(model, FRAME, outcome="neutral").table
    assert_allclose(drawn["estimate"], table["estimate"][1::3])


def test_draws_are_joint(model):
    draws, table = model.sample_estimates(FRAME, 4000), model.poststratify(FRAME)
    assert_allclose(draws.T.groupby(level="area").sum(), 1)
    assert_allclose(draws["favour"].std(), table["std_error"][2::3], rtol=0.12)


def test_effects_and_gaps_are_by_answer(model):
    effects, gaps = model.marginal_effects(FRAME), model.group_difference(FRAME, "sex", "f", "m")
    numbers = ["estimate", "std_error"]
    assert_allclose(effects[numbers], gaps[numbers])
    assert_allclose(effects["estimate"], np.mean(TRUE[:, 1::2] - TRUE[:, ::2], axis=1), atol=0.05)
    rows = model.marginal_effects(FRAME, average=False)
    assert_allclose(rows.groupby("outcome", sort=False)["estimate"].mean(), effects["estimate"])


def test_calibration_meets_known_shares(model):
    known = dict(zip(ANSWERS, [0.5, 0.2, 0.3], strict=True))
    everyone = model.poststratify(FRAME, by=[], calibrate_to=known)
    assert_allclose(everyone[["estimate", "std_error"]].T, [[0.5, 0.2, 0.3], [0, 0, 0]], atol=1e-6)
    some = model.poststratify(FRAME, calibrate_to=pd.DataFrame([known], [3])).set_index("area")
    assert_allclose(some.loc[3, "estimate"], [0.5, 0.2, 0.3])
    assert_allclose(some.loc[4, "std_error"], model.poststratify(FRAME)["std_error"][12:15])
    with pytest.raises(ValueError, match="share of each of"):
        model.poststratify(FRAME, calibrate_to=0.5)


def test_any_learner_takes_unordered_answers():
    X, y = survey(n=600)
    model = stack(estimators=[LogisticRegression()]).fit(X, y.astype(str))
    shares = y.value_counts(normalize=True)[sorted(ANSWERS)]
    assert_allclose(model.predict(X).mean(axis=0), shares, atol=0.01)
    assert_allclose(sg.LassoLearner("area").fit(X, y).predict(X).sum(axis=1), 1)


def test_clusters_stay_in_one_fold_and_widen_intervals():
    rng, village = np.random.default_rng(0), np.arange(1200) // 20
    X = pd.DataFrame(
        {"area": village % 20, "sex": rng.choice(["f", "m"], 1200), "village": village}
    )
    y = rng.normal(size=60)[village] + rng.normal(size=1200)
    read = read_survey(X, y, None, "area", "raise", 5, 0, "village")[1]
    assert pd.Series(read.folds).groupby(read.clusters).nunique().max() == 1
    found = stack(cluster="village").fit(X, y).poststratify(FRAME, by=[])["std_error"].item()
    assert found == pytest.approx(pd.Series(y).groupby(village).mean().sem(), rel=0.25)


@pytest.mark.parametrize(
    "learner",
    [
        VotingRegressor([("ridge", Ridge())]),
        VotingRegressor([("near", KNeighborsRegressor(80))]),
        KNeighborsClassifier(25),
        XGBRegressor(n_estimators=20, enable_categorical=True),
        sg.ForestLearner(),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_weights_reach_every_learner_and_other_rows_change_nothing(learner):
    X, y = survey()
    event = y == "favour"
    model = stack(estimators=[learner]).fit(X, event, 1 + 5 * event)
    assert np.average(model.predict(X), weights=1 + 5 * event) == pytest.approx(
        np.average(event, weights=1 + 5 * event), abs=0.06
    )
    assert_allclose(model.predict(FRAME[7:8]), model.predict(FRAME)[7], rtol=1e-6)


def test_frames_that_disagree_are_named():
    X, y = survey(n=400)
    X["age"], options = 18 + X.index % 60, {"estimators": [sg.MultilevelLearner()]}
    model = stack(**options).fit(X, y == "favour")
    with pytest.raises(ValueError, match="'age' runs from 2 to 2"):
        model.poststratify(FRAME.assign(age=2))
    with pytest.raises(ValueError, match="sizes may be in 'people'"):
        model.marginal_effects(FRAME.assign(age=40).rename(columns={"count": "people"}))
    with pytest.raises(ValueError, match="'count' is a predictor"):
        stack(**options).fit(X.rename(columns={"age": "count"}), y).poststratify(FRAME)
    with pytest.raises(ValueError, match="'income' describes areas, but 1 respondent"):
        stack(**options).fit(X.assign(income=X["area"] + 0.5 * (X.index == 3)), y)
