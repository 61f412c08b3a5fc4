"""Choose the constants of the difference-in-differences, on outcomes that no benchmark reports.

Usage: python benchmarks/calibrate_did.py [draws]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import placebos
from harness import rmse, show, simulate

from skgp_social import GPDifferenceInDifferences
from skgp_social._effects import fitted_model
from skgp_social.datasets import fetch_infant_mortality, fetch_shaming
from skgp_social.did._controls import Controls
from skgp_social.did._covariance import Shrinkage

TRIED = [
    Shrinkage(),
    *(Shrinkage(prior_units=n) for n in (0.5, 1, 4)),
    *(Shrinkage(prior_periods=n) for n in (2, 15)),
    *(Shrinkage(weight_power=power) for power in (0, 1)),
    *(Shrinkage(factor_edge=edge) for edge in (1.5, np.inf)),
]


def outcomes():
    shaming, health = (
        fetch_shaming().frame,
        fetch_infant_mortality().frame.query("1980 <= year <= 2005"),
    )
    for frame, unit, names in [
        (shaming, "country", ["PIRILead1", "log_gdppc"]),
        (health, "country_name", ["infant", "gdp_grow", "Accountability", "gini2"]),
    ]:
        for name in names:
            yield name, frame.pivot(index=unit, columns="year", values=name).dropna().to_numpy()


def draw(seed, name, grid):
    rng = np.random.default_rng([seed, 31])
    treated, y = placebos.common_date(
        rng, grid[rng.permutation(len(grid))[:50]], *placebos.SETTINGS[seed % 3]
    )
    model = fitted_model(
        GPDifferenceInDifferences("unit", "time", "d").fit(*placebos.as_rows(y, d=treated))
    )
    rows = []
    for tuning in TRIED:
        tuned = replace(model, engine=Controls.fit(model.design, model.timing, tuning))
        found = tuned.gaps(tuned.treated_rows()).marginal().row(0.95)
        head = {"tuning": str(tuning), "case": (name, seed % 3)}
        rows.append(head | {"error": found["estimate"], "coverage": found["p_value"] > 0.05})
    return rows


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    draws = pd.concat(simulate(draw, n_draws, *outcome) for outcome in outcomes())
    errors = draws.groupby(["tuning", "case"])["error"].agg(rmse).unstack()
    ratios = np.exp(np.log(errors / errors.loc[str(TRIED[0])]).mean(axis=1))
    table = draws.groupby("tuning")[["coverage"]].mean().assign(RMSE=ratios)
    show("Placebo treatments", table.reset_index())
