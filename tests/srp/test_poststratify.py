import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from skgp_social import StackedRegressionPoststratifier, frame_from_microdata, synthetic_frame
from skgp_social.datasets import fetch_ces, make_survey


def means(values, frame, by):
    keys = [frame[name] for name in by] or np.zeros(len(frame))
    return (
        (values * frame["count"]).groupby(keys).sum() / frame["count"].groupby(keys).sum()
    ).values


@pytest.mark.parametrize("by", [["state"], ["region", "sex"], []])
def test_estimates_are_weighted_predictions_and_cover(poll, fitted, by):
    X, _, frame, truth = poll
    table = fitted.poststratify(frame, by=by)
    assert list(table) == [*by, "estimate", "std_error", "conf_low", "conf_high", "n_respondents"]
    assert_allclose(table["estimate"], means(fitted.predict(frame), frame, by))
    assert table["n_respondents"].sum() == len(X)
    true = means(truth, frame, by)
    assert_calibrated(table, true, least_coverage=0.85, least_z=0.6)


def test_areas_without_respondents_are_kept_wider_and_independent(poll, fitted):
    frame = poll[2]
    frame = pd.concat([frame, frame[frame["state"] == "S19"].assign(state="S20")])
    table = fitted.poststratify(frame).set_index("state")
    assert list(table["n_respondents"][-2:]) == [0, 0]
    assert table["std_error"]["S19"] > table["std_error"].median()
    assert fitted.sample_estimates(frame).corr()["S19"]["S20"] < 0.8


def test_draws_and_differences_agree_with_the_intervals(poll, fitted):
    frame = poll[2]
    table, draws = fitted.poststratify(frame), fitted.sample_estimates(frame, 20_000)
    assert_allclose(draws.quantile(0.975), table["conf_high"], atol=0.005)
    gap = fitted.group_difference(frame, "state", "S01", "S02").iloc[0]
    assert_allclose(gap.estimate, table["estimate"][2] - table["estimate"][1])
    assert_allclose(gap.std_error, (draws["S02"] - draws["S01"]).std(), rtol=0.03)


def test_calibration_meets_its_targets(poll, fitted):
    frame = poll[2]
    whole = fitted.poststratify(frame, by=[], calibrate_to=0.5).iloc[0]
    assert_allclose([whole.estimate, whole.std_error], [0.5, 0], atol=1e-9)
    table = fitted.poststratify(frame, calibrate_to={"S03": 0.7})
    expected = fitted.poststratify(frame)["estimate"].mask(table["state"] == "S03", 0.7)
    assert_allclose(table["estimate"], expected)
    with pytest.raises(ValueError, match="between 0 and 1, but it has 52"):
        fitted.poststratify(frame, calibrate_to=52)


def test_comparison_table(poll, fitted):
    X, y, frame, _ = poll
    table = fitted.compare_learners(frame)
    assert_allclose(table["raw_mean"][:19], y.groupby(X["state"]).mean())
    assert_allclose(table[list(fitted.learner_names_)] @ fitted.stack_weights_, table["stack"])


def test_effects_are_differences_of_predictions(poll, fitted):
    X = poll[0]
    change = fitted.predict(X.assign(sex="Male")) - fitted.predict(X.assign(sex="Female"))
    assert_allclose(fitted.marginal_effects(variables="sex", average=False)["estimate"], change)
    table = fitted.marginal_effects().set_index("term")
    assert_allclose(table["estimate"]["sex"], change.mean())
    assert table["conf_high"]["age"] < 0 < table["conf_low"]["vote"]


def test_any_two_labels_give_the_same_estimates(poll, fitted):
    X, y, frame, _ = poll
    model = StackedRegressionPoststratifier("state", random_state=0)
    for outcome, counted in [(y == 1, True), (y.map({0: "No", 1: "Yes"}), "Yes"), (y + 1, 2)]:
        assert_allclose(model.fit(X, outcome).predict(frame), fitted.predict(frame))
        assert f"the share of {counted!r}" in str(model.summary())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda f: f.assign(sex=f["sex"].str.lower()),
            "'female', 'male' where .* 'Female', 'Male'",
        ),
        (lambda f: f.assign(age=f["age"].map("0{}".format)), "'age' should hold numbers.*'01'"),
        (lambda f: f.replace({"Male": "Other"}), "'Other', which the training data lacks"),
        (lambda f: f.replace({"age": {3: 4}}), "'age' has 4, but the survey's has only 1, 2, 3"),
        (lambda f: f.replace({"S04": "Ohio"}), "only the survey has 'S04' .* frame has 'Ohio'"),
        (lambda f: f.assign(count=f["count"].mask(f.index == 7, -1)), "negative in the rows 7"),
        (lambda f: f.assign(count=f["count"].mask(f.index == 8)), "missing or negative .* 8"),
        (lambda f: f.assign(count=f["count"] * (f["state"] != "S02")), "zero in 'S02'"),
        (lambda f: f.drop(columns="vote"), "The frame lacks 'vote'"),
        (lambda f: f.assign(sex=f["sex"].mask(f.index == 3)), "missing values in 'sex'"),
        (lambda f: f.assign(vote=100 * f["vote"]), "'vote' describes areas, but for 'S00'"),
        (lambda f: f.rename(columns={"count": "counts"}), "nearest are 'counts'"),
    ],
)
def test_a_frame_that_disagrees_is_refused(poll, fitted, spoil, message):
    with pytest.raises(ValueError, match=message):
        fitted.poststratify(spoil(poll[2]))


def margin(frame, *columns):
    return frame.groupby(list(columns), as_index=False)["count"].sum()


def test_margins_suffice_for_an_additive_model():
    """The theorem in appendix A of the supplement."""
    X, y, frame = make_survey(n=500, n_areas=10, area_size=400, random_state=0)
    model = StackedRegressionPoststratifier("area", estimators=[LinearRegression()]).fit(X, y)
    places = frame[["area", "area_x3", "lat", "lon"]].drop_duplicates()
    tables = places, margin(frame, "area", "x1"), margin(frame, "area", "x2")
    synthetic = synthetic_frame(*tables, area="area")
    assert_allclose(*(model.poststratify(f)["estimate"] for f in (synthetic, frame)))


def test_synthetic_frame_conditions_on_shared_variables_and_takes_shares(poll):
    frame = poll[2].assign(owner=np.resize([0, 1, 1, 0, 1], 120))
    first, second = margin(frame, "state", "sex", "age"), margin(frame, "state", "sex", "owner")
    shares = first.assign(count=first["count"] / first.groupby("state")["count"].transform("sum"))
    joint = synthetic_frame(shares, second, area="state")
    assert_allclose(margin(joint, "state", "sex", "age")["count"], first["count"])
    assert_allclose(margin(joint, "state", "sex", "owner")["count"], second["count"])
    with pytest.raises(ValueError, match=r"table 2 has nobody in \('S05', 'Female'\)"):
        synthetic_frame(first, second[second["state"] != "S05"], area="state")


def test_beats_raw_means_on_the_ces(real_data):
    X, y = fetch_ces(return_X_y=True)
    survey = X.sample(1500, random_state=0)
    model = StackedRegressionPoststratifier("abb", random_state=0).fit(survey, y[survey.index])
    table = model.compare_learners(frame_from_microdata(X)).set_index("abb")
    errors = table.sub(y.groupby(X["abb"]).mean(), axis=0).abs().mean()
    assert errors["stack"] < 0.5 * errors["raw_mean"]
