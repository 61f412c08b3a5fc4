"""Area error, coverage and speed beside lme4's MRP and an R stack, on the same draws.

Usage: python benchmarks/srp_accuracy.py [draws] [alone]
It needs the CES data and, unless alone, Rscript with lme4, glmnet, kknn, ranger and xgboost.
"""

import functools
import sys
import time

import numpy as np
import pandas as pd
from harness import show, simulate
from peers import r_stack

from skgp_social import StackedRegressionPoststratifier, frame_from_microdata
from skgp_social._effects import fitted_model
from skgp_social.datasets import fetch_ces, make_survey

# The prefixes tell r_stack.R what each column is.
PREFIXES = {
    "g": ["gender", "educ", "race", "age_cat", "division"],
    "o": ["x1", "x2"],
    "n": ["biden_vote_share", "homicide_rate", "area_x3"],
    "e": ["lat", "lon"],
}
NAMES = {name: f"{prefix}_{name}" for prefix, group in PREFIXES.items() for name in group}


@functools.cache
def ces(biased=False):
    X, y = fetch_ces(biased=biased, return_X_y=True)
    return X.rename(columns={"abb": "area"}), y


def ces_case(seed, n):
    """All respondents are the frame, and the large states' means among them are the truth."""
    X, y = ces()
    states = y.groupby(X["area"]).agg(["mean", "size"])
    rows = X.sample(n or 1, random_state=seed).index
    survey = (X.loc[rows], y[rows]) if n else ces(biased=True)
    return *survey, frame_from_microdata(X), states["mean"][states["size"] >= 500]


def simulated_case(seed, **design):
    return make_survey(return_truth=True, random_state=seed, **design)


CASES = {
    "CES, 1,500": functools.partial(ces_case, n=1500),
    "CES, 3,000": functools.partial(ces_case, n=3000),
    "CES, biased": functools.partial(ces_case, n=None),
    "theta 3": simulated_case,
    "theta 0": functools.partial(simulated_case, theta=0),
    "theta 3, area sd 1": functools.partial(simulated_case, area_sd=1),
    "theta 0, area sd 0.5": functools.partial(simulated_case, theta=0, area_sd=0.5),
}


def mrp_errors(model, frame):
    """Return the classical multilevel model's own posterior standard deviations."""
    fitted = fitted_model(model)
    population, stack = fitted.population(frame, "count"), fitted.stack
    totals = stack.models[0].totals(population.rows.values, population.groups(None)[0].matrix)
    return stack.encoding.scale * np.sqrt(totals.marginal().variance)


def draw(seed, case, alone):
    X, y, frame, truth = CASES[case](seed)
    start = time.process_time()
    model = StackedRegressionPoststratifier("area", random_state=seed).fit(X, y)
    table = model.poststratify(frame).set_index("area")
    table = table.assign(ours_seconds=time.process_time() - start, raw=y.groupby(X["area"]).mean())
    table = table.assign(mrp_error=mrp_errors(model, frame))
    if "sd" not in case and not alone:
        table = table.join(r_stack(X, y, frame, NAMES))
    table = table.loc[truth.index].assign(truth=truth, seed=seed)
    return table.to_dict("records")


def summarise(case, areas):
    errors = areas.reindex(columns=["estimate", "mrp", "stack", "raw"]).sub(areas["truth"], axis=0)
    errors = errors.abs().groupby(areas["seed"]).mean()
    row = {"case": case, "error": errors["estimate"].mean()}
    for peer in ("mrp", "stack", "raw"):
        change = (errors["estimate"] - errors[peer]) / errors[peer].mean()
        row[f"% vs {peer}"] = f"{100 * change.mean():+.1f} ({100 * change.sem():.1f})"
    covers = (areas["conf_low"] < areas["truth"]) & (areas["truth"] < areas["conf_high"])
    sizes = pd.cut(areas["n_respondents"], [-1, 12, 25, 75, np.inf])
    return row | {
        "coverage": covers.mean(),
        **{
            f"n {size}": share
            for size, share in covers.groupby(sizes, observed=False).mean().items()
        },
        "width / MRP": areas["std_error"].mean() / areas["mrp_error"].mean(),
        "seconds": areas["ours_seconds"].median(),
        "x R": (areas.get("seconds", np.nan) / areas["ours_seconds"]).median(),
    }


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    rows = [
        summarise(c, simulate(draw, 1 if "biased" in c else n_draws, c, "alone" in sys.argv))
        for c in CASES
    ]
    show(f"Mean absolute error over {n_draws} draws, with paired standard errors", rows)
