import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

from skgp_social.datasets import make_panel

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")
plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def real_data():
    if not os.environ.get("SKGP_SOCIAL_DATA"):
        pytest.skip("SKGP_SOCIAL_DATA does not name a folder with the public data")
    return Path(os.environ["SKGP_SOCIAL_DATA"])


@pytest.fixture
def panel():
    """An unbalanced panel with a numeric, a binary and a categorical covariate."""
    X, y = make_panel("nonlinear", n_units=16, n_periods=8, random_state=0)
    X["x2"] = (X["x2"] > 0).astype(int)
    X["kind"] = [("a", "b", "c")[i * 7 % 11 % 3] for i in range(len(X))]
    kept = (X.index % 9 != 4) & ~((X["unit"] == 3) & (X["time"] > 0))
    return X[kept].reset_index(drop=True), (y + (X["kind"] == "b"))[kept].reset_index(drop=True)
