import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from skgp_social import StackedRegressionPoststratifier


@pytest.fixture(scope="package")
def poll():
    """A survey that misses the last state, a frame, and the frame's true probabilities."""
    rng = np.random.default_rng(0)
    levels = {"state": [f"S{i:02}" for i in range(20)], "sex": ["Female", "Male"], "age": [1, 2, 3]}
    frame = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    state = np.repeat(np.arange(20), 6)
    frame = frame.assign(
        vote=rng.normal(size=20)[state], region=[f"R{i // 19 * 3 or i % 3}" for i in state]
    )
    linear = 0.6 * frame["vote"] + 0.8 * (frame["sex"] == "Male") - 0.4 * frame["age"]
    truth = expit(linear + rng.normal(0, 0.2, 20)[state])
    rows = rng.integers(19 * 6, size=1500)
    y = pd.Series(rng.random(1500) < truth[rows].to_numpy()).astype(int)
    X = frame.iloc[rows].reset_index(drop=True)
    return X, y, frame.assign(count=rng.integers(50, 500, 120)), truth


@pytest.fixture(scope="package")
def fitted(poll):
    return StackedRegressionPoststratifier("state", random_state=0).fit(*poll[:2])
