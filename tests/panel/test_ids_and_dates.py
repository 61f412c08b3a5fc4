"""Units and periods, however they are written, give the fit that integers give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skgp_social import PanelGPRegressor


def dates(X, suffix="-01-01"):
    return (2000 + X["time"]).astype(str) + suffix


RESPELLINGS = {
    "text ids": lambda X: X.assign(unit=[f"Україна 国 {99 - i}" for i in X["unit"]]),
    "category ids": lambda X: X.assign(unit=pd.Categorical(X["unit"], range(30, -1, -1))),
    "ids past float precision": lambda X: X.assign(unit=X["unit"] + 2**60),
    "index": lambda X: X.set_index("unit"),
    "multiindex": lambda X: X.set_index(["time", "unit"]),
    "years": lambda X: X.assign(time=X["time"] + 2000),
    "category years": lambda X: X.assign(time=X["time"].astype("category")),
    "text years": lambda X: X.assign(time=dates(X, "")),
    "iso text": lambda X: X.assign(time=dates(X)),
    "timestamps": lambda X: X.assign(time=pd.to_datetime(dates(X, "-12-31"))),
    "zoned": lambda X: X.assign(time=pd.to_datetime(dates(X)).dt.tz_localize("Asia/Tokyo")),
    "date objects": lambda X: X.assign(time=pd.to_datetime(dates(X)).dt.date),
    "periods": lambda X: X.assign(time=pd.to_datetime(dates(X)).dt.to_period("Y")),
    "month ends": lambda X: X.assign(time=pd.date_range("2000", periods=8, freq="ME")[X["time"]]),
    "days": lambda X: X.assign(time=pd.date_range("2000-02-25", periods=8)[X["time"]]),
    "quarters": lambda X: X.assign(time=[f"{2000 + t // 4}Q{t % 4 + 1}" for t in X["time"]]),
}


@pytest.mark.parametrize("respell", RESPELLINGS.values(), ids=RESPELLINGS)
def test_same_fit(panel, respell):
    X, y = panel
    X, y = X[X["time"] != 5], y[X["time"] != 5].to_numpy()
    clean, other = (PanelGPRegressor("unit", "time").fit(data, y) for data in (X, respell(X)))
    assert_allclose(other.predict(respell(X), True), clean.predict(X, True), atol=1e-6)
    by_time = [model.marginal_effects(by="time")["estimate"] for model in (other, clean)]
    assert_allclose(*by_time, atol=1e-6)


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("time", ["01/02/2003", "01/03/2003"], "day and month are ambiguous"),
        ("time", ["spring", "autumn"], "must hold numbers, dates, periods"),
        ("unit", ["USA", "USA "], "both 'USA' and 'USA '"),
        ("unit", ["USA", ""], "missing .* in 'unit'"),
    ],
)
def test_unreadable_ids_are_explained(panel, column, values, message):
    X, y = panel
    with pytest.raises(ValueError, match=message):
        PanelGPRegressor("unit", "time").fit(X.assign(**{column: np.resize(values, len(X))}), y)


def test_ids_that_changed_type_are_not_taken_for_new_units(panel):
    X, y = panel
    model = PanelGPRegressor("unit", "time").fit(X, y)
    with pytest.raises(ValueError, match=r"has '0', .* where the training data had 0"):
        model.predict(X.astype({"unit": str}))
