"""Time one series with a covariate beside statsmodels' Kalman filter.

Usage: python benchmarks/series_speed.py [periods ...]
Each side fits its hyperparameters and reports the covariate's effect with a standard error. The
peer's time is that of the faster of its local level and its smooth trend.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from harness import peak_megabytes, show, timed
from statsmodels.tsa.statespace.structural import UnobservedComponents

from skgp_social import PanelGPRegressor


def series(n, kind):
    rng = np.random.default_rng(n)
    X = pd.DataFrame({"time": np.arange(n), "x": rng.normal(size=n)})
    walk = 0.1 * rng.normal(size=n).cumsum()
    trend = walk if kind == "random walk" else np.sin(X["time"] / 40) + np.sin(X["time"] / 700)
    return X, trend + 0.5 * X["x"] + 0.5 * rng.normal(size=n)


def ours(X, y):
    effect = PanelGPRegressor(time="time").fit(X, y).marginal_effects(variables="x").iloc[0]
    return effect["estimate"], effect["std_error"]


def theirs(X, y, level):
    with warnings.catch_warnings(action="ignore"):
        fit = UnobservedComponents(y, level, exog=X[["x"]]).fit(disp=False)
    return fit.params["beta.x"], fit.bse["beta.x"]


def compare(n, kind):
    X, y = series(n, kind)
    (estimate, error), seconds = timed(lambda: ours(X, y))
    peers = [timed(lambda k=k: theirs(X, y, k)) for k in ("local level", "smooth trend")]
    (its_estimate, its_error), its_seconds = min(peers, key=lambda peer: peer[1])
    return {
        "trend": kind,
        "periods": n,
        "seconds": seconds,
        "x statsmodels": its_seconds / seconds,
        "x its slower model": max(peer[1] for peer in peers) / seconds,
        "gap in standard errors": (estimate - its_estimate) / its_error,
        "standard error / its": error / its_error,
        "peak MB": peak_megabytes(lambda: ours(X, y)),
    }


if __name__ == "__main__":
    sizes = [int(n) for n in sys.argv[1:]] or [2000, 5000, 20_000, 100_000]
    show("One series", [compare(n, kind) for kind in ("random walk", "waves") for n in sizes])
