"""Data of many shapes, for timing. Each is a function of the number of rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, clone

import skgp_social as sg

CELLS_PER_AREA = 40


class Case(NamedTuple):
    """A model to fit, its data, a covariate to move, and for a survey the census frame."""

    model: BaseEstimator
    X: object
    y: object
    variable: object = "x1"
    frame: object = None
    count: object = "count"

    def in_polars(self):
        frame = None if self.frame is None else pl.from_pandas(self.frame)
        X, y = pl.from_pandas(self.X), pl.from_pandas(self.y)
        return self._replace(model=clone(self.model), X=X, y=y, frame=frame)

    def in_arrays(self):
        names = list(self.X)
        roles = {
            role: names.index(key) for role, key in self.model.get_params().items() if key in names
        }
        return Case(
            clone(self.model).set_params(**roles),
            self.X.to_numpy(),
            self.y.to_numpy(),
            names.index(self.variable) if self.variable in names else None,
            None if self.frame is None else self.frame.to_numpy(),
            len(names),
        )


def table(ids, numbers=3, categories=0, rough=False):
    """Return the columns id, x0, x1, ..., c0, c1, ... and an outcome that jumps at x0 = 0."""
    n, rng = len(ids), np.random.default_rng(len(ids))
    X = pd.DataFrame({"id": ids} | {f"x{i}": rng.normal(size=n) for i in range(numbers)})
    y = np.sin(X["x0"] * (6 if rough else 1)) + (X["x0"] >= 0) + np.abs(X["x1"])
    for i in range(categories):
        X[f"c{i}"] = rng.choice(list("abcde"), n)
        y += 0.3 * (X[f"c{i}"] == "a")
    return X, y + rng.normal(size=ids.max() + 1)[ids] + 0.5 * rng.normal(size=n)


def panel(n, units=lambda n: np.arange(n) // 10, outcome="number", **options):
    X, y = table(np.sort(units(n)), **options)
    X.insert(1, "time", X.groupby("id").cumcount())
    counts = pd.Series(np.random.default_rng(n).poisson(np.exp(y / 2)), name="y")
    kind, y = {
        "number": (sg.PanelGPRegressor, y),
        "binary": (sg.PanelGPClassifier, y > 1),
        "count": (sg.PanelGPCountRegressor, counts),
        "ordered": (sg.PanelGPOrdinalClassifier, 1 + pd.qcut(y, 4, labels=False)),
    }[outcome]
    return Case(kind("id", "time"), X, y)


def policy(n, n_periods):
    X, y = sg.datasets.make_did(n_units=n // n_periods, n_periods=n_periods, random_state=n)
    return Case(sg.GPDifferenceInDifferences("unit", "time", "treated"), X, y)


def discontinuity(n, heap=None, **options):
    X, y = table(np.arange(n) // 5, **options)
    if heap:
        X["x0"] = X["x0"] // heap * heap
    return Case(sg.GPRegressionDiscontinuity("x0", cluster="id"), X, y)


def survey(n, areas=50, **options):
    """Draw respondents from a population, the first of whom in each area make up the frame."""
    people, y = table(np.arange(max(areas * CELLS_PER_AREA, 10 * n)) % areas, **options)
    rows = people.sample(n, random_state=n).index
    frame = people[: areas * CELLS_PER_AREA].assign(count=1)
    model = sg.StackedRegressionPoststratifier("id", random_state=0)
    return Case(model, people.loc[rows], y[rows] > 1, frame=frame)


def geometric_units(n):
    return np.random.default_rng(n).geometric(20 / n, n)


SHAPES = {
    "panel, units of 3 rows": partial(panel, units=lambda n: np.arange(n) // 3),
    "panel, 6 long units": partial(panel, units=lambda n: np.arange(n) % 6),
    "panel, very unbalanced": partial(panel, units=geometric_units),
    "panel, 30 covariates": partial(panel, numbers=30),
    "panel, mostly categories": partial(panel, numbers=2, categories=5),
    "panel, rough": partial(panel, rough=True),
    "panel, binary outcome": partial(panel, outcome="binary"),
    "panel, counts": partial(panel, outcome="count"),
    "panel, ordered answers": partial(panel, outcome="ordered"),
    "policy, 6 periods": partial(policy, n_periods=6),
    "policy, 25 periods": partial(policy, n_periods=25),
    "discontinuity, rough": partial(discontinuity, rough=True),
    "discontinuity, heaped score": partial(discontinuity, heap=0.125),
    "discontinuity, 30 covariates": partial(discontinuity, numbers=31),
    "survey, mostly categories": partial(survey, numbers=2, categories=4),
    "survey, 30 covariates": partial(survey, numbers=30),
    "survey, 3,000 areas": partial(survey, areas=3000),
}
