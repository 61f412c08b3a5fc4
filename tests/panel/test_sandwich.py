"""The clustered variance, against Bell and McCaffrey's CR2 on whole matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power

from skgp_social import PanelGPRegressor


def cr2(x, y, units):
    """Return the slope of least squares and its CR2 standard error."""
    design = np.column_stack([np.ones(len(x)), x])
    weights, residual_maker = np.linalg.pinv(design)[1], np.eye(len(x))
    residual_maker = residual_maker - design @ np.linalg.pinv(design)
    contrasts = []
    for rows in (units == unit for unit in np.unique(units)):
        adjustment = fractional_matrix_power(residual_maker[rows][:, rows], -0.5).real
        contrasts.append(weights[rows] @ adjustment @ residual_maker[rows])
    contrasts = np.array(contrasts)
    return weights @ y, np.linalg.norm(contrasts @ y)


@pytest.mark.parametrize("solver", ["dense", "structured"])
@pytest.mark.parametrize(("within", "rtol"), [(0.0, 1e-5), (1.0, 0.03)], ids=["between", "within"])
def test_the_clustered_error_is_cr2(solver, within, rtol):
    """We rescale each cluster's score, which is CR2 itself if x is constant within clusters."""
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(15), rng.integers(3, 12, 15))
    x = rng.normal(size=15)[units] + within * rng.normal(size=len(units))
    y = x + 2 * rng.normal(size=15)[units] + rng.normal(size=len(units))
    model = PanelGPRegressor.linear("pooled", "unit", solver=solver)
    found = model.fit(pd.DataFrame({"unit": units, "x": x}), y).marginal_effects().iloc[0]
    assert_allclose([found.estimate, found.std_error], cr2(x, y, units), rtol)
