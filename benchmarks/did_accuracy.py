"""Placebo policies on real outcomes, beside the package diff-diff on the same draws.

Usage: python benchmarks/did_accuracy.py [draws] [block staggered series]
"""

import sys
import warnings
from itertools import product

import diff_diff
import numpy as np
import pandas as pd
import placebos
from harness import rmse, show, simulate
from placebos import as_rows
from statsmodels import datasets as classics

from skgp_social import GPDifferenceInDifferences
from skgp_social.datasets import fetch_seat_belts

# Synthetic DiD's placebo interval takes 30 times as long as its estimate.
INTERVAL_EVERY, N_PLACEBOS = 15, 50


def fit(treated, y):
    return GPDifferenceInDifferences("unit", "time", "d").fit(*as_rows(y, d=treated))


def peer(name, treated, y, n_placebos=2):
    """Return the peer's mean effect on treated rows, and its standard error."""
    warnings.simplefilter("ignore")
    onsets = np.broadcast_to(treated.argmax(axis=1)[:, None], y.shape)
    data = as_rows(y, y_=y, ever=np.sign(onsets), onset=onsets)[0]
    if name == "synthetic":
        after = np.flatnonzero(treated.any(axis=0)).tolist()
        model = diff_diff.SyntheticDiD(n_bootstrap=n_placebos, seed=0)
        result = model.fit(data, "y_", "ever", "unit", "time", after)
        return result.att, result.se
    model = diff_diff.ImputationDiD() if name == "imputation" else diff_diff.CallawaySantAnna()
    result = model.fit(data, "y_", "unit", "time", "onset")
    return result.overall_att, result.overall_se


def draw_block(seed, outcome, setting):
    rng = np.random.default_rng([seed, 6])
    treated, y = placebos.common_date(rng, placebos.real_outcome(outcome), *setting)
    ours, has_interval = fit(treated, y).first_difference().iloc[0], seed % INTERVAL_EVERY == 0
    theirs, error = peer("synthetic", treated, y, N_PLACEBOS if has_interval else 2)
    ratio = (ours.conf_high - ours.estimate) / (1.96 * error) if has_interval else np.nan
    return {"ours": ours.estimate, "covers": ours.p_value > 0.05, "theirs": theirs, "length": ratio}


def block(n_draws):
    """One date of adoption. RMSE and length are over those of synthetic DiD."""
    for outcome, setting in product(placebos.OUTCOMES, placebos.SETTINGS):
        draws = simulate(draw_block, n_draws, outcome, setting)
        yield {
            "design": (outcome, *setting),
            "coverage": draws["covers"].mean(),
            "RMSE": rmse(draws["ours"]) / rmse(draws["theirs"]),
            "length": np.exp(np.log(draws["length"]).mean()),
        }


def draw_staggered(seed, outcome):
    """No estimator here depends on the effects' shape, so one law serves."""
    treated, y, effects = placebos.staggered_law(
        np.random.default_rng([seed, 7]), outcome, "growing"
    )
    model, truth = fit(treated, y), effects[treated > 0].mean()
    ours, events = model.first_difference().iloc[0], model.event_study()
    path = np.maximum(events["event_time"] + 1, 0) / 2
    return {
        "ours": ours.estimate - truth,
        "coverage": ours.conf_low < truth < ours.conf_high,
        "band": ((events["band_low"] < path) & (path < events["band_high"])).all(),
        "test rejects": events["joint_p_value"][0] < 0.05,
    } | {name: peer(name, treated, y)[0] - truth for name in ("Callaway", "imputation")}


def staggered(n_draws):
    """Three cohorts. RMSE is over that of the better of the two peers."""
    for outcome in placebos.OUTCOMES:
        draws = simulate(draw_staggered, n_draws, outcome)
        ratio = rmse(draws["ours"]) / min(rmse(draws["Callaway"]), rmse(draws["imputation"]))
        yield {
            "design": outcome,
            "RMSE": ratio,
            **draws[["coverage", "band", "test rejects"]].mean(),
        }


def real_series():
    belts, macro = fetch_seat_belts().frame.query("law == 0"), classics.macrodata.load_pandas().data
    yield "drivers killed", belts[["DriversKilled"]]
    yield "front seats, given rear", belts[["front", "rear"]]
    yield "petrol price", belts[["PetrolPrice"]]
    yield "log GDP", np.log(macro[["realgdp"]])
    yield "inflation", macro[["infl"]]
    yield "unemployment", macro[["unemp"]]
    yield "Nile", classics.nile.load_pandas().data[["volume"]]
    yield "carbon dioxide", classics.co2.load_pandas().data.resample("MS").mean().dropna()[-250:]


def draw_series(seed, table):
    rng = np.random.default_rng([seed, 8])
    onset = rng.integers(len(table) // 3, len(table) - 6)
    rows = table[: onset + rng.integers(6, 25)].reset_index(drop=True)
    X = rows.iloc[:, 1:].assign(time=rows.index, d=rows.index >= onset)
    model = GPDifferenceInDifferences(time="time", treatment="d").fit(X, rows.iloc[:, 0])
    return {"coverage": model.first_difference()["p_value"][0] > 0.05}


def series(n_draws):
    """Placebo dates in single series, with 6 to 24 treated periods."""
    for name, table in real_series():
        yield {"design": name, **simulate(draw_series, n_draws // 3, table).mean()}


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    for study in (block, staggered, series):
        if study.__name__ in sys.argv[2:] or len(sys.argv) <= 2:
            table = pd.DataFrame(study(n_draws)).set_index("design")
            ratios = np.exp(np.log(table.filter(["RMSE", "length"])).mean())
            table.loc["all"] = ratios.combine_first(table.mean())
            show(study.__doc__, table.reset_index())
