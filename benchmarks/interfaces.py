"""Time, peak memory and growth of every public call, on shapes of many kinds.

Usage: python benchmarks/interfaces.py [part of a shape's name]
Each shape runs at 300, 3,000 and 30,000 rows from pandas, and at 3,000 from polars and an array.
The baseline is rdrobust for a discontinuity, and one histogram-boosting fit for the others.
"""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from harness import peak_megabytes, show, timed
from rd_accuracy import peer
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skgp_social as sg
from skgp_social import plots

plt.switch_backend("agg")
SIZES = 300, 3000, 30_000


def table(n, unit, n_numbers=3, n_categories=0, rough=False):
    """Return ids, covariates and an outcome, given each row's unit."""
    rng, unit = np.random.default_rng(n), np.sort(unit)
    X = pd.DataFrame({"id": unit, "time": pd.Series(unit).groupby(unit).cumcount()})
    X[[f"x{i}" for i in range(n_numbers)]] = rng.normal(size=(n, n_numbers))
    y = np.sin(X["x0"] * (6 if rough else 1)) + np.abs(X["x1"]) + rng.normal(size=n)[unit]
    for i in range(n_categories):
        X[f"c{i}"] = rng.choice(list("abcde"), n)
        y += 0.3 * (X[f"c{i}"] == "a")
    return X, y + (X["x0"] > 0) + 0.5 * rng.normal(size=n)


def panel(units, binary=False, **options):
    def make(n):
        X, y = table(n, units(n), **options)
        kind = sg.PanelGPClassifier if binary else sg.PanelGPRegressor
        return kind("id", "time"), X, y > 1 if binary else y

    return make


def discontinuity(step):
    def make(n):
        X, y = table(n, np.arange(n) // 5)
        X["x0"] = X["x0"] // step * step
        return sg.GPRegressionDiscontinuity("x0", cluster="id"), X, y

    return make


def survey(n_areas, **options):
    def make(n):
        X, y = table(n, np.arange(n) % n_areas(n), **options)
        return (
            sg.StackedRegressionPoststratifier("id", random_state=0),
            X.assign(time=X["time"] % 4),
            y > 1,
        )

    return make


SHAPES = {
    "panel, short units": panel(lambda n: np.arange(n) // 3),
    "panel, long units": panel(lambda n: np.arange(n) % 6),
    "panel, unbalanced": panel(lambda n: np.random.default_rng(0).geometric(20 / n, n) % n),
    "panel, 30 covariates": panel(lambda n: np.arange(n) // 10, n_numbers=30),
    "panel, categories": panel(lambda n: np.arange(n) // 10, n_numbers=2, n_categories=5),
    "panel, rough": panel(lambda n: np.arange(n) // 10, rough=True),
    "panel, binary": panel(lambda n: np.arange(n) // 10, binary=True),
    "discontinuity, smooth score": discontinuity(1e-9),
    "discontinuity, heaped score": discontinuity(0.25),
    "survey, 50 areas": survey(lambda n: 50, n_numbers=2, n_categories=4),
    "survey, 10 per area": survey(lambda n: n // 10),
}


def calls(model, X, y):
    """Return each public call on a fitted model, by name."""
    pipeline = make_pipeline(FunctionTransformer().fit(X), model)
    found = {
        "fit": lambda: clone(model).fit(X, y),
        "predict": lambda: model.predict(X),
        "slope": lambda: model.marginal_effects(variables="x1"),
        "slope per row": lambda: model.marginal_effects(variables="x1", average=False),
        "slope by group": lambda: model.marginal_effects(variables="x1", by=np.arange(len(y)) % 10),
        "difference": lambda: model.first_difference("x1", 0, 1),
        "difference per row": lambda: model.first_difference("x1", 0, 1, average=False),
        "difference by group": lambda: model.first_difference(
            "x1", 0, 1, by=np.arange(len(y)) % 10
        ),
        "through a pipeline": lambda: sg.marginal_effects(pipeline, X, variables="x1"),
        "summary": lambda: str(model.summary()),
    }
    if isinstance(model, sg.StackedRegressionPoststratifier):
        frame = X.assign(count=1)
        found["poststratify"] = lambda: model.poststratify(frame)
        found["diagnostics"] = lambda: model.compare_learners(frame)
        found["plot"] = lambda: plots.AreaEstimatesDisplay.from_estimator(model, frame)
    elif isinstance(model, sg.GPRegressionDiscontinuity):
        found["predict with std"] = lambda: model.predict(X, return_std=True)
        found["diagnostics"] = model.robustness
        found["plot"] = lambda: plots.DiscontinuityDisplay.from_estimator(model)
    else:
        found["diagnostics"] = model.components
        found["plot"] = lambda: plots.ResponseCurveDisplay.from_estimator(model, "x1")
        if isinstance(model, sg.PanelGPRegressor):
            found["predict with std"] = lambda: model.predict(X, return_std=True)
    return found


def other_inputs(model, X, y):
    roles = {k: list(X).index(v) for k, v in model.get_params().items() if v in list(X)}
    return {
        "fit from polars": lambda: clone(model).fit(pl.from_pandas(X), pl.from_pandas(y)),
        "fit from an array": lambda: (
            clone(model).set_params(**roles).fit(X.to_numpy(), y.to_numpy())
        ),
    }


def baseline(model, X, y):
    if isinstance(model, sg.GPRegressionDiscontinuity):
        return peer(y, X["x0"], covs=X[["time", "x1", "x2"]], cluster=X["id"])
    return HistGradientBoostingRegressor(early_stopping=False).fit(pd.get_dummies(X), y)


def measure(make):
    rows = {}
    for n in SIZES:
        model, X, y = make(n)
        fitting = timed(lambda: model.fit(X, y), budget=0)[1]  # noqa: B023
        usual = n == SIZES[1]
        for name, call in (
            calls(model, X, y) | (other_inputs(model, X, y) if usual else {})
        ).items():
            row = rows.setdefault(name, {"call": name})
            row[n] = fitting if name == "fit" and n != SIZES[0] else timed(call, budget=0)[1]
            if usual:
                row["peak MB"] = peak_megabytes(call)
            plt.close("all")
        if usual:
            reference = timed(lambda: baseline(model, X, y), budget=0)[1]  # noqa: B023
    result = pd.DataFrame(rows.values())[["call", *SIZES, "peak MB"]]
    return result.assign(
        growth=result[SIZES[2]] / result[SIZES[1]], over_baseline=result[SIZES[1]] / reference
    )


def import_seconds(module):
    code = f"import time; t = time.process_time(); import {module}; print(time.process_time() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


if __name__ == "__main__":
    seconds = {module: import_seconds(module) for module in ("skgp_social", "sklearn.ensemble")}
    show("Import", [seconds])
    for name, make in SHAPES.items():
        if "".join(sys.argv[1:]) in name:
            show(f"{name}: CPU seconds by rows", measure(make))
