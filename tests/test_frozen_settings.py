"""A finished fit keeps the settings that it was made with."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pinned.cases import CASES, answers

import skgp_social as sg


@pytest.mark.parametrize("case", ["panel", "fixed_effects", "classifier", "fuzzy", "stack"])
def test_no_parameter_changes_a_finished_model(case):
    model, X = CASES[case].fit(), CASES[case].X

    def everything():
        found = answers(model, X) | {"summary": str(model.summary())}
        if hasattr(model, "sample_estimates"):
            found["draws"] = model.sample_estimates(sg.frame_from_microdata(X), 2)
        return found | {"score": model.score(X, CASES[case].y)}

    before = everything()
    model.set_params(**dict.fromkeys(model.get_params(deep=False), "nonsense"))
    if hasattr(model, "kernel_"):
        model.kernel_.theta = np.zeros_like(model.kernel_.theta)
    for question, found in everything().items():
        assert_array_equal(found, before[question], err_msg=question)


@pytest.mark.parametrize("case", ["panel", "classifier", "sharp", "stack", "lasso_learner"])
def test_every_public_fitted_attribute_is_documented(case):
    model = CASES[case].fit()
    documented = "".join(kind.__doc__ or "" for kind in type(model).__mro__)
    fitted = {name for name in vars(model) if name.endswith("_")}
    assert {name for name in fitted if name not in documented} == {
        "n_features_in_",
        "feature_names_in_",
    }
