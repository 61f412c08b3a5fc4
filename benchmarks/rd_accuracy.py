"""Coverage, error and interval length beside rdrobust, on the same draws.

Usage: python benchmarks/rd_accuracy.py [rows] [draws]
From 5,000 rows rdrobust uses its quicker variance, hc1.
"""

import contextlib
import sys

import numpy as np
import pandas as pd
from harness import rmse, show, simulate
from peers import rdrobust

from skgp_social import GPRegressionDiscontinuity
from skgp_social.datasets import make_rd
from skgp_social.datasets._rd import RD_DESIGNS

SHARP_BENDS = ["saturating", "steep_step", "power", "root", "cusp"]
STANDARD = [design for design in RD_DESIGNS if design not in SHARP_BENDS]


def ours(X, y, sample_weight=None, **params):
    row = GPRegressionDiscontinuity(**params).fit(X, y, sample_weight).first_difference().iloc[0]
    return row.estimate, row.conf_low, row.conf_high


def draw(seed, design, n):
    X, y, truth = make_rd(design, n=n, return_truth=True, random_state=seed)
    results = {"ours": ours(X, y)}
    with contextlib.suppress(ValueError):  # rdrobust refuses a few draws of a discrete score.
        results["peer"] = rdrobust(y, X["x"], vce="nn" if n < 5000 else "hc1")
    return [
        {"who": who, "error": estimate - truth, "covers": low < truth < high, "length": high - low}
        for who, (estimate, low, high) in results.items()
    ]


def compare(design, n, n_draws):
    draws = simulate(draw, n_draws, design, n).groupby("who")
    table = draws.agg({"error": rmse, "covers": "mean", "length": "mean"})
    mine, theirs = table.reindex(["ours", "peer"]).itertuples()
    return {
        "design": design,
        "coverage": mine.covers,
        "rdrobust's": theirs.covers,
        "RMSE ratio": mine.error / theirs.error,
        "length ratio": mine.length / theirs.length,
    }


if __name__ == "__main__":
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    n_draws = int(sys.argv[2]) if len(sys.argv) > 2 else 2000
    standard = pd.DataFrame(compare(design, n, n_draws) for design in STANDARD)
    show(f"{n} rows, {n_draws} draws", standard)
    show("Geometric means", [np.exp(np.log(standard[["RMSE ratio", "length ratio"]]).mean())])
    show("Sharp bends", [compare(design, n, n_draws) for design in SHARP_BENDS])
