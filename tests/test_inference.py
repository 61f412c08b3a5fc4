"""Joint estimates, against whole matrices, statsmodels and each engine's own marginal answers."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pinned.cases import CASES
from scipy import sparse, stats

from skgp_social._arrays.groups import Groups
from skgp_social._effects import fitted_model
from skgp_social._inference import Deferred, JointEstimates, Root, SparseRoot, VarianceRule


@pytest.mark.parametrize("hold", [Root, SparseRoot.of, lambda root: Deferred.of(root @ root.T)])
@given(seed=st.integers(0, 1000))
def test_combinations_equal_those_of_the_whole_covariance(hold, seed):
    rng = np.random.default_rng(seed)
    mean, root, weights, shares = (rng.normal(size=s) for s in (5, (5, 7), (2, 3), (3, 2)))
    joint = JointEstimates(mean, {"posterior": hold(root), "bias": Root(mean[:, None])})
    found = joint.net_of(sparse.csr_array(shares)).combine(weights)
    whole = weights @ np.hstack([np.eye(3), -shares])
    expected = whole @ (root @ root.T + np.outer(mean, mean)) @ whole.T
    assert_allclose(found.mean, whole @ mean)
    assert_allclose(found.covariance(), expected)
    assert_allclose(found.marginal().variance, np.diag(expected))
    draws = found.draw_errors(20_000, np.random.RandomState(seed))
    assert_allclose(np.cov(draws), expected, atol=0.05 * expected.max())


def test_the_rule_joins_the_named_parts():
    parts = {"posterior": np.array([5.0, 5.0]), "noise": np.array([3.0, 3.0]), "bias": np.ones(2)}
    rule = VarianceRule(floor=0.75, shape_factor=2)
    assert_allclose(rule.variances(parts), 3 + 2 * 2 + 1)
    robust = rule.variances(parts | {"sandwich": np.array([10.0, 0.1])})
    assert_allclose(robust, [10 + 2 * 2 + 1, 0.75 * 7 + 1])


def test_the_joint_test_is_statsmodels_and_ignores_repeats():
    rng = np.random.default_rng(0)
    fit = sm.OLS(rng.normal(size=50), rng.normal(size=(50, 3))).fit()
    joint = JointEstimates(fit.params, {"posterior": Deferred.of(fit.cov_params())})
    expected = fit.wald_test(np.eye(3), use_f=False, scalar=True).pvalue
    assert joint.wald_test().p_value == pytest.approx(expected)
    assert joint.take(np.array([0, 1, 2, 1])).wald_test().p_value == pytest.approx(expected)


def test_the_joint_test_of_means_is_hotellings():
    sample = np.random.default_rng(0).normal(size=(12, 3))
    scores = Root((sample - sample.mean(axis=0)).T / np.sqrt(12 * 11))
    parts = dict.fromkeys(["posterior", "noise", "sandwich"], scores)
    found = JointEstimates(sample.mean(axis=0), parts, sandwich_df=11, n_clusters=12).wald_test()
    squares = 12 * sample.mean(axis=0) @ np.linalg.solve(np.cov(sample.T), sample.mean(axis=0))
    assert found.p_value == pytest.approx(stats.f.sf(squares * 9 / 33, 3, 9))


@pytest.mark.parametrize(
    "case", ["panel", "panel_low_rank", "panel_integrated", "classifier", "fuzzy", "stack"]
)
def test_each_engines_groups_combine_into_their_overall_average(case):
    model = fitted_model(CASES[case].fit())
    values = model.design.rows.values[:18]
    change = model.default_changes(model.reported[-1])[0][0]
    thirds = model.estimate(change, values, Groups.averaging(np.arange(18) % 3))
    overall = model.estimate(change, values, Groups.averaging(np.zeros(18, int)))
    combined = thirds.combine(np.full((1, 3), 1 / 3))
    assert_allclose(combined.mean, overall.mean)
    assert_allclose(thirds.marginal().variance, np.diag(thirds.covariance()))
    for name, variance in overall.variance_parts().items():
        # The sandwich's correction for leverage is made for each estimate.
        rtol = 0.1 if name == "sandwich" else 1e-3
        assert_allclose(combined.variance_parts()[name], variance, rtol, 1e-12, err_msg=name)


def test_a_new_unit_has_one_standard_error_in_predictions_and_curves():
    case = CASES["panel"]
    model = case._replace(estimator=case.fit().set_params(variance="posterior")).fit()
    rows = case.X[:2].assign(unit="new", x=0.3)
    covariance = model.predict(rows, return_cov=True)[1]
    curve = model.response_curve("x", [0.3], rows)
    assert_allclose(curve["std_error"] ** 2, covariance.mean())
