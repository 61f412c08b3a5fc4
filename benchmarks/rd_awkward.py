"""Awkward outcomes and scores, and invented cutoffs within one side of each real study.

Usage: python benchmarks/rd_awkward.py [draws]. SKGP_SOCIAL_DATA must hold the studies' files.
"""

import sys

import numpy as np
import pandas as pd
from harness import rmse, show, simulate
from peers import rdrobust
from rd_accuracy import ours
from rd_real_data import STUDIES, read
from scipy.signal import lfilter

DESIGNS = ["rare", "zero-inflated", "coarse", "autocorrelated", "unevenly weighted"]
N_CUTOFFS = 12


def draw(seed, design, n):
    rng, weights = np.random.default_rng([seed, n]), None
    x, noise, effect = rng.uniform(-1, 1, n), rng.normal(size=n), 0.5
    if design == "coarse":
        x = (np.floor(8 * x) + 0.5) / 8
    if design == "autocorrelated":
        x, noise = np.linspace(-1, 1, n), lfilter([0.6], [1, -0.8], noise)
    if design == "unevenly weighted":
        weights = rng.lognormal(0, 1.5, n)
    y = np.sin(2 * x) + effect * (x >= 0) + noise
    if design == "rare":
        y, effect = rng.random(n) < 0.01 + 0.02 * (x >= 0), 0.02
    if design == "zero-inflated":
        y, effect = (rng.random(n) < 0.05 + 0.05 * (x >= 0)) * np.exp(noise - 0.5), 0.05
    _, low, high = ours(pd.DataFrame({"x": x}), y, weights)
    return {"covers": low < effect < high}


def invented(number, x, y):
    side = x < 0 if number % 2 else x >= 0
    share = 0.25 + 0.5 * (number // 2) / (N_CUTOFFS // 2 - 1)
    x, y = x[side] - np.quantile(x[side], share), y[side]
    estimate, low, high = ours(x.to_frame(), y)
    try:
        theirs = rdrobust(y, x, vce="hc1")
    except ValueError:  # It refuses a cutoff with few distinct scores nearby.
        return []
    return {"covers": low < 0 < high, "ours": estimate, "theirs": theirs[0]}


def invented_cutoffs():
    for name, file, running, outcome, cutoff in STUDIES:
        data = read(file, running, outcome, cutoff)
        draws = simulate(invented, N_CUTOFFS, data[running] - cutoff, data[outcome])
        ratio = rmse(draws["ours"]) / rmse(draws["theirs"])
        yield {"study": name, "coverage": draws["covers"].mean(), "RMSE ratio": ratio}


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    rows = [
        {"design": design}
        | {n: simulate(draw, n_draws, design, n)["covers"].mean() for n in (300, 1000, 5000)}
        for design in DESIGNS
    ]
    show("Coverage, by the number of rows", rows)
    table = pd.DataFrame(invented_cutoffs())
    table.loc[len(table)] = (
        "all",
        table["coverage"].mean(),
        np.exp(np.log(table["RMSE ratio"]).mean()),
    )
    show("Invented cutoffs", table)
