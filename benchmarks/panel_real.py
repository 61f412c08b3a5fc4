"""The default panel model where effects take time, trends are real and covariates are skewed.

Usage: python benchmarks/panel_real.py [draws] [lasting laws forecasts skewed shuffled shocks]
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
import placebos
from harness import covers, rmse, show, simulate
from placebos import as_rows, two_way_slope

from skgp_social import PanelGPRegressor
from skgp_social.datasets import fetch_infant_mortality, fetch_shaming

#: Each curve, and its slope.
CURVES = {
    "log": (np.log, lambda x: 1 / x),
    "root": (np.sqrt, lambda x: 0.5 / np.sqrt(x)),
    "saturating": (lambda x: x / (1 + x), lambda x: (1 + x) ** -2.0),
    "straight": (lambda x: x, np.ones_like),
}


def fit(X, y):
    return PanelGPRegressor("unit", "time").fit(X, y)


def both_horizons(x, y, truths):
    table = fit(*as_rows(y, x=x)).marginal_effects()
    errors = table["estimate"].to_numpy() - truths, two_way_slope(x, y) - np.array(truths)
    return dict(
        zip(
            ["c0", "c1", "e0", "e1", "f0", "f1"],
            [*covers(table, truths), *np.ravel(errors)],
            strict=True,
        )
    )


def horizon_figures(draws):
    return {
        "same period: coverage": draws["c0"].mean(),
        "RMSE": rmse(draws["e0"]) / rmse(draws["f0"]),
        "sustained: coverage": draws["c1"].mean(),
        "its RMSE": rmse(draws["e1"]) / rmse(draws["f1"]),
    }


def draw_lasting(seed, *design):
    return both_horizons(*placebos.lasting_covariate(np.random.default_rng([seed, 1]), *design))


def lasting(n_draws):
    """Simulated carry-over. RMSE is over that of two-way fixed effects."""
    for design in product(placebos.PATHS, [0, 0.8, 1], [(40, 8), (50, 20)]):
        yield {"design": design} | horizon_figures(simulate(draw_lasting, n_draws, *design))


def draw_law(seed, outcome, law):
    x, y, effects = placebos.staggered_law(np.random.default_rng([seed, 2]), outcome, law)
    return both_horizons(x, y, (placebos.LAWS[law](1), effects[x > 0].mean()))


def laws(n_draws):
    """Laws laid over real outcomes. RMSE is over that of two-way fixed effects."""
    for design in product(placebos.OUTCOMES, placebos.LAWS):
        yield {"design": design} | horizon_figures(simulate(draw_law, n_draws, *design))


def draw_forecast(back, outcome):
    grid = placebos.real_outcome(outcome)
    end = grid.shape[1] - 3 - back
    X, y = as_rows(grid[:, : end + 3])
    past = X["time"] < end
    mean, std = fit(X[past], y[past]).predict(X[~past], return_std=True, include_noise=True)
    errors, naive = (y[~past] - mean).reshape(-1, 3), grid[:, end : end + 3] - grid[:, [end - 1]]
    inside = np.abs(errors) < 1.96 * std.reshape(-1, 3)
    return [
        {
            "ahead": h + 1,
            "ours": rmse(errors[:, h]),
            "last": rmse(naive[:, h]),
            "in": inside[:, h].mean(),
        }
        for h in range(3)
    ]


def forecasts(_):
    """Forecasts from each of the last 12 origins. RMSE is over that of the last value."""
    for outcome in placebos.OUTCOMES:
        for ahead, draws in simulate(draw_forecast, 12, outcome).groupby("ahead"):
            ratio = rmse(draws["ours"]) / rmse(draws["last"])
            yield {
                "outcome": outcome,
                "ahead": ahead,
                "RMSE": ratio,
                "coverage": draws["in"].mean(),
            }


def draw_skewed(seed, curve, spread):
    rng, (level, slope) = np.random.default_rng([seed, 3]), CURVES[curve]
    x = np.exp(spread * (0.8 * rng.standard_normal((40, 1)) + 0.6 * rng.standard_normal((40, 10))))
    y = level(x) / level(x).std() + rng.standard_normal((40, 1)) + rng.normal(0, 0.5, x.shape)
    truth, table = (
        slope(x).mean() / level(x).std(),
        fit(*as_rows(y, x=x)).marginal_effects(horizon=0),
    )
    errors = np.array([table["estimate"][0], two_way_slope(x, y)]) / truth - 1
    return {"covers": covers(table, truth)[0], "ours": errors[0], "line": errors[1]}


def skewed(n_draws):
    """Average slopes of log-normal covariates. RMSE is a share of the true slope."""
    for design in product(CURVES, [1, 2]):
        draws = simulate(draw_skewed, n_draws, *design)
        figures = {"RMSE": rmse(draws["ours"]), "fixed effects'": rmse(draws["line"])}
        yield {"design": design, "coverage": draws["covers"].mean()} | figures


def draw_shuffled(seed, X, y, name):
    units = X["unit"].unique()
    donors = dict(zip(units, np.random.default_rng([seed, 4]).permutation(units), strict=True))
    X = X[["unit", "time"]].assign(y=y).merge(X[["time", name]].assign(unit=X["unit"].map(donors)))
    tests = fit(X.drop(columns="y"), X["y"]).marginal_effects()["p_value"] < 0.05
    return {"same period": tests[0], "sustained": tests[1]}


def shuffled(n_draws):
    """How often a real covariate is significant, once each unit has another unit's series."""
    for fetch, names in [
        (fetch_shaming, ["AIShame", "log_gdppc", "democratic"]),
        (fetch_infant_mortality, ["Accountability", "aid"]),
    ]:
        X, y = fetch(return_X_y=True)
        X = X.set_axis(["unit", "time", *X.columns[2:]], axis=1)
        for name in names:
            yield {"covariate": name, **simulate(draw_shuffled, n_draws, X, y, name).mean()}


def draw_shocks(seed, n_periods):
    rng = np.random.default_rng([seed, 5])
    loadings = rng.standard_normal((60, 1))
    x, errors = loadings * rng.standard_normal((2, 1, n_periods)) + rng.standard_normal(
        (2, 60, n_periods)
    )
    table = fit(*as_rows(0.5 * x + errors, x=x)).marginal_effects()
    return dict(zip(table["horizon"], covers(table, 0.5), strict=True))


def shocks(n_draws):
    """Coverage when the same units feel each period's shocks most, in x and in the errors."""
    for n_periods in (12, 30):
        yield {"periods": n_periods, **simulate(draw_shocks, n_draws, n_periods).mean()}


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    for study in (lasting, laws, forecasts, skewed, shuffled, shocks):
        if study.__name__ in sys.argv[2:] or len(sys.argv) <= 2:
            show(study.__doc__, pd.DataFrame(study(n_draws)))
