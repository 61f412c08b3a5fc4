"""Counts, ordered answers and rare events: coverage, error beside pyfixest, speed beside mgcv.

Usage: python benchmarks/panel_outcomes.py [draws] [accuracy speed]
"""

import sys
import warnings

import numpy as np
import pandas as pd
import peers
from harness import covers, rmse, show, simulate, timed
from scipy import special

from skgp_social import PanelGPClassifier, PanelGPCountRegressor, PanelGPOrdinalClassifier
from skgp_social.datasets import make_count_panel, make_ordinal_panel

DESIGNS = ["confounded", "serial", "nonlinear"]


def effect(kind, X, y):
    return kind("unit", "time").fit(X, y).marginal_effects(variables="x0", horizon=0)


def counts(seed, design):
    import pyfixest

    X, y, slopes = make_count_panel(design, return_truth=True, random_state=seed)
    model = PanelGPCountRegressor("unit", "time").fit(X, y)
    ours, logs = (
        model.marginal_effects(variables="x0", horizon=0, scale=s) for s in ("count", "log")
    )
    with warnings.catch_warnings(action="ignore"):
        theirs = pyfixest.fepois("y ~ x0 + x1 + x2 | unit + time", X.assign(y=y)).coef()["x0"]
    truth = slopes["x0"].mean()
    return {
        "count": covers(ours, truth).mean(),
        "log": covers(logs, 0.25).mean(),
        "ours": logs["estimate"][0] - 0.25,
        "theirs": theirs - 0.25,
    }


def answers(seed, design):
    X, y, effects = make_ordinal_panel(design, return_truth=True, random_state=seed)
    return {
        "covers": covers(effect(PanelGPOrdinalClassifier, X, y), effects["x0"].to_numpy()).mean()
    }


def rare(seed):
    rng, (unit, time) = np.random.default_rng(seed), np.divmod(np.arange(800), 8)
    X = pd.DataFrame({"unit": unit, "time": time, "x0": rng.normal(size=800)})
    chance = special.expit(0.5 * X["x0"] - 4.2 + rng.normal(0, 0.5, 100)[unit])
    table = effect(PanelGPClassifier, X, rng.random(800) < chance)
    arms = np.arange(200) % 2
    trial = PanelGPClassifier().fit(
        arms[:, None], np.append(rng.random(199) < 0.002 + 0.08 * arms[:-1], True)
    )
    return {
        "rare events": covers(table, np.mean(0.5 * chance * (1 - chance))).mean(),
        "an arm with almost none": covers(trial.marginal_effects(), 0.08).mean(),
    }


def accuracy(n_draws):
    """Coverage, and the log rate ratio's RMSE over that of fepois."""
    for design in DESIGNS:
        draws = simulate(counts, n_draws, design)
        yield {"design": design, **draws[["count", "log"]].mean()} | {
            "RMSE": rmse(draws["ours"]) / rmse(draws["theirs"]),
            "ordered": simulate(answers, n_draws, design)["covers"].mean(),
        }
    yield {"design": "binary", **simulate(rare, n_draws).mean()}


def speed(_):
    """Seconds for a fit, by the number of rows."""
    for kind, make, family in [
        (PanelGPCountRegressor, make_count_panel, "nb()"),
        (PanelGPOrdinalClassifier, make_ordinal_panel, "ocat(R = 4)"),
    ]:
        data = {
            n: make("nonlinear", n_units=n // 20, n_periods=20, random_state=0)
            for n in (2000, 10**4, 10**5)
        }
        row = {
            n: timed(lambda d=d, kind=kind: kind("unit", "time").fit(*d), 0)[1]
            for n, d in data.items()
        }
        formula = "y ~ s(x0, x1, x2) + s(time, unit, bs='fs', k=5)"
        yield {
            "family": family,
            **row,
            "mgcv at 2000": peers.mgcv(*data[2000], formula, family).iloc[0],
        }


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    for study in (accuracy, speed):
        if study.__name__ in sys.argv[2:] or len(sys.argv) <= 2:
            show(study.__doc__, list(study(n_draws)))
