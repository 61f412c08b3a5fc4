"""Clusters other than the unit, against pyfixest and against known truths."""

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from numpy.testing import assert_allclose

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_panel


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cluster", [None, "region", "time", ("unit", "time"), ("region", "time")])
def test_plain_clustered_errors_are_pyfixests(cluster, weighted):
    pyfixest = pytest.importorskip("pyfixest")
    X, y = make_panel("heteroskedastic", random_state=0)
    data = X.assign(y=y, region=X["unit"] // 4, w=1 + X.index % 7).sample(260, random_state=0)
    data = data[(data["unit"] != 3) | (data["time"] == data.query("unit == 3")["time"].max())]
    ways = [cluster or "unit"] if np.ndim(cluster) == 0 else cluster
    expected = pyfixest.feols(
        "y ~ x0 + x1 + x2 | unit + time",
        data,
        vcov={"CRV1": "+".join(ways)},
        weights="w" if weighted else None,
    ).tidy()
    model = PanelGPRegressor.linear("fixed", "unit", "time", cluster=cluster, variance="cluster")
    model.fit(data[list({*X, *ways})], data["y"], data["w"] if weighted else None)
    table = model.marginal_effects(variables=["x0", "x1", "x2"])
    columns = ["Estimate", "Std. Error", "Pr(>|t|)"]
    assert_allclose(table[["estimate", "std_error", "p_value"]], expected[columns], rtol=1e-4)


@pytest.mark.parametrize("shared_by", ["region", "time"])
def test_shared_shocks_are_covered(shared_by):
    unit, time = np.divmod(np.arange(960), 16)
    X, tables = pd.DataFrame({"unit": unit, "time": time, "region": unit // 4}), []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        if shared_by == "region":
            shocks = rng.normal(size=(2, 15, 16))[:, unit // 4, time]
            model, ids = PanelGPRegressor.linear("fixed", "unit", "time", cluster="region"), X
        else:
            shocks = rng.normal(size=60)[unit] * rng.normal(size=(2, 16))[:, time]
            model, ids = PanelGPRegressor.linear("fixed", "unit", "time"), X[["unit", "time"]]
        x, errors = shocks + rng.normal(0, 0.5, (2, 960))
        tables.append(model.fit(ids.assign(x=x), x + errors).marginal_effects())
    assert_calibrated(pd.concat(tables), 1.0, least_coverage=0.86)


def test_a_cluster_is_no_covariate_and_new_data_need_not_have_it():
    X, y = make_panel("serial", random_state=0)
    model = PanelGPRegressor("unit", "time", cluster="region").fit(
        X.assign(region=X["unit"] % 8), y
    )
    assert_allclose(model.predict(X), PanelGPRegressor("unit", "time").fit(X, y).predict(X))
    assert "clustered by region" in str(model.summary())
    with pytest.raises(ValueError, match="'region' has one value"):
        model.fit(X.assign(region="north"), y)


def test_fixed_effects_name_what_they_absorb():
    X, y = make_panel("serial", random_state=0)
    X = X.assign(size=np.sin(X["unit"]), age=X["time"] + X["unit"] % 3)
    table = PanelGPRegressor.linear("fixed", "unit", "time").fit(X, y).marginal_effects()
    assert list(table["estimate"].isna()) == [False, False, False, True, True]
    assert table["note"][3:].str.contains("absorb it").all()
