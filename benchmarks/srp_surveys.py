"""Every CES outcome beside lme4, questions with several answers, and awkward samples.

Usage: python benchmarks/srp_surveys.py [draws] [outcomes answers samples]
The first two need the CES, and the first Rscript with lme4.
"""

import sys
import time
from itertools import product

import ces
import numpy as np
import pandas as pd
from harness import show, simulate
from peers import run_r
from scipy import special

from skgp_social import StackedRegressionPoststratifier

SAMPLES = {
    "small": {"n": 400},
    "rare": {"level": -5.2},
    "unevenly weighted": {"weight_sd": 1.5},
    "clustered": {"cluster_sd": 0.8},
    "4 areas of 40 sampled": {"n_sampled": 4},
}


def stack(**options):
    return StackedRegressionPoststratifier("area", random_state=0, **options)


def covers(table, truth):
    return np.mean((table["conf_low"] <= truth) & (truth <= table["conf_high"]))


def draw_outcome(seed, n, outcome):
    X, y, frame, truth = ces.survey(seed, n, outcome)
    table = stack().fit(X, y).poststratify(frame).set_index("area").loc[truth.index]
    return {"error": np.abs(table["estimate"] - truth).mean(), "coverage": covers(table, truth)}


def outcomes(n_draws):
    """Mean absolute error over that of lme4's MRP, and coverage."""
    for outcome, n in product(ces.OUTCOMES, (1500, 3000)):
        ours = simulate(draw_outcome, n_draws, n, outcome).mean()
        surveys = [ces.survey(seed, n, outcome) for seed in range(n_draws)]
        rows = pd.concat(X.assign(y=y, seed=seed) for seed, (X, y, *_) in enumerate(surveys))
        frame, truth = surveys[0][2:]
        theirs = run_r("mrp.R", [rows, frame]).pivot(index="seed", columns="area", values="mrp")
        error = (theirs[truth.index] - truth).abs().mean(axis=None)
        yield {
            "outcome": outcome,
            "n": n,
            "error": ours["error"] / error,
            "coverage": ours["coverage"],
        }


def draw_answers(seed, question):
    X, everything, frame = ces.population()
    y = everything[question].astype(ces.QUESTIONS[question])
    rows, truth = X.sample(1500, random_state=seed).index, ces.state_means(pd.get_dummies(y))
    start = time.process_time()
    table = stack().fit(X.loc[rows], y[rows]).poststratify(frame).set_index(["area", "outcome"])
    middle = time.process_time()
    apart = {
        k: stack().fit(X.loc[rows], y[rows] == k).poststratify(frame).set_index("area")["estimate"]
        for k in truth
    }
    table, seconds = table.loc[truth.stack().index], time.process_time() - middle
    return {
        "error": np.abs(table["estimate"] - truth.stack()).mean(),
        "apart": (pd.DataFrame(apart) - truth).abs().mean(axis=None),
        "coverage": covers(table, truth.stack()),
        "time": (middle - start) / seconds,
    }


def answers(n_draws):
    """Error and time over those of one binary fit per answer."""
    for question in ces.QUESTIONS:
        found = simulate(draw_answers, n_draws, question).mean()
        yield {
            "question": question,
            "error": found["error"] / found["apart"],
            **found[["coverage", "time"]],
        }


def sample(seed, n=1500, level=-0.5, weight_sd=0.0, cluster_sd=0.0, n_sampled=40):
    rng = np.random.default_rng([seed, 9])
    area, group = np.divmod(np.arange(200), 5)
    cells = pd.DataFrame({"area": area, "group": np.take(list("abcde"), group)})
    cells["wealth"] = rng.normal(size=40)[area]
    odds = level + 0.3 * cells["wealth"] + rng.normal(0, 0.35, 40)[area] + (group - 2) / 3
    rows = 5 * np.repeat(rng.integers(n_sampled, size=n // 20), 20) + rng.integers(5, size=n)
    if not cluster_sd:
        rows = rng.integers(5 * n_sampled, size=n)
    shocks = np.repeat(rng.normal(0, cluster_sd, n // 20), 20)
    X = cells.iloc[rows].assign(**({"village": np.arange(n) // 20} if cluster_sd else {}))
    model = stack(cluster="village" if cluster_sd else None)
    model.fit(
        X,
        rng.random(n) < special.expit(odds.to_numpy()[rows] + shocks),
        rng.lognormal(0, weight_sd, n),
    )
    chances = special.expit(odds.to_numpy()[:, None] + rng.normal(0, cluster_sd, 2000))
    frame = cells.assign(count=1)
    return {
        "areas": covers(model.poststratify(frame), chances.reshape(40, -1).mean(axis=1)),
        "area covariate": covers(
            model.marginal_effects(frame, variables="wealth"),
            np.mean(0.3 * chances * (1 - chances)),
        ),
    }


def samples(n_draws):
    """Coverage in awkward samples."""
    for name, design in SAMPLES.items():
        yield {
            "sample": name,
            **simulate(lambda seed, d=design: sample(seed, **d), 3 * n_draws).mean(),
        }


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    for study in (outcomes, answers, samples):
        if study.__name__ in sys.argv[2:] or len(sys.argv) <= 2:
            show(study.__doc__, list(study(n_draws)))
