"""Coverage of fuzzy, clustered, weighted, covariate-adjusted and kink intervals.

Usage: python benchmarks/rd_extensions.py [draws]
"""

import sys

import numpy as np
import pandas as pd
from harness import show, simulate

from skgp_social import GPRegressionDiscontinuity

N = 1000


def curve(x):
    return np.sin(2 * x) + 0.5 * x**2


def fuzzy(rng, x, jump):
    motive = rng.normal(size=N)
    d = (0.5 * x + jump * (x >= 0) + motive > 0.6).astype(float)
    return {"d": d}, d + 0.5 * motive + 0.4 * rng.normal(size=N), {"treatment": "d"}


def clustered(rng, x, n_clusters, share_score):
    g = rng.integers(n_clusters, size=N)
    if share_score:
        x[:] = x[g]
    shocks = rng.normal(size=(2, n_clusters))[:, g]
    y = (x >= 0) * (1 + 0.3 * shocks[0]) + 0.5 * shocks[1] + 0.5 * rng.normal(size=N)
    return {"g": g}, y, {"cluster": "g"}


def weighted(rng, x):
    rare = rng.random(N) < 0.2  # Half of the population.
    y = (x >= 0) * np.where(rare, 1.6, 0.4) + 0.5 * rng.normal(size=N)
    return {}, y, {"weights": np.where(rare, 4.0, 1.0) * rng.lognormal(0, 0.5, N)}


def adjusted(rng, x):
    z = rng.normal(size=(5, N)) + x**2
    y = (x >= 0) * (1 + 0.3 * z[0]) + z[0] - z[1] + z[2] ** 2 / 2 + 0.5 * rng.normal(size=N)
    return {f"z{i}": column for i, column in enumerate(z)}, y, {}


DESIGNS = {
    "fuzzy": lambda rng, x: fuzzy(rng, x, 1.5),
    "fuzzy, take-up hardly jumps": lambda rng, x: fuzzy(rng, x, 0.1),
    "50 clusters": lambda rng, x: clustered(rng, x, 50, False),
    "8 clusters": lambda rng, x: clustered(rng, x, 8, False),
    "100 clusters that share a score": lambda rng, x: clustered(rng, x, 100, True),
    "30 clusters that share a score": lambda rng, x: clustered(rng, x, 30, True),
    "weighted": weighted,
    "covariates": adjusted,
    "kink": lambda rng, x: ({}, np.maximum(x, 0) + 0.1 * rng.normal(size=N), {}),
}


def draw(seed, design):
    """Every design's true effect is one."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, N)
    columns, y, params = DESIGNS[design](rng, x)
    weights = params.pop("weights", None)
    model = GPRegressionDiscontinuity("x", **params)
    model.fit(pd.DataFrame({"x": x} | columns), y + curve(x), weights)
    row = (model.marginal_effects() if design == "kink" else model.first_difference()).iloc[-1]
    return {"covers": row.conf_low < 1 < row.conf_high, "length": row.conf_high - row.conf_low}


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    rows = []
    for design in DESIGNS:
        draws = simulate(draw, n_draws, design)
        summary = {"coverage": draws["covers"].mean(), "median length": draws["length"].median()}
        rows.append({"design": design} | summary)
    show(f"{N} rows, {n_draws} draws", rows)
