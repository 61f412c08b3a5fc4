import pytest
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import skgp_social

# The checks' data often lies on one side of the cutoff, and their labels declare no order.
pytestmark = pytest.mark.filterwarnings(
    "ignore:There is no effect to estimate", "ignore:The answers are taken in the order"
)

ESTIMATORS = [kind() for kind in vars(skgp_social).values() if isinstance(kind, type)]
SAMPLING_WEIGHTS = {
    "check_sample_weight_equivalence_on_dense_data": "weights are sampling weights, not counts"
}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: SAMPLING_WEIGHTS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
