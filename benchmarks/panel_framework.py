"""The paper's Figure 1, the coverage of other quantities, and integration against MCMC.

Usage: python benchmarks/panel_framework.py [draws]
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from harness import rmse, show, simulate
from scipy import special, stats

from skgp_social import PanelGPClassifier, PanelGPRegressor
from skgp_social._effects import fitted_model
from skgp_social._gp.fitting.hyperpriors import scaled_hyperprior
from skgp_social.datasets import make_panel

CURVES = {
    "line": lambda x: x / 2,
    "parabola": lambda x: x**2 / 3,
    "sine": np.sin,
    "hinge": lambda x: np.maximum(x, 0),
    "absolute value": np.abs,
    "floor and ceiling": lambda x: np.clip(x, 0, 1),
    "square root": lambda x: np.sqrt(np.maximum(x, 0)),
}


def row_slopes(seed, n_units, n_periods):
    X, y, slopes = make_panel(
        n_units=n_units, n_periods=n_periods, return_truth=True, random_state=seed
    )
    models = {
        "GP": PanelGPRegressor("unit", "time"),
        "fixed effects": PanelGPRegressor.linear("fixed", "unit", "time"),
        "random effects": PanelGPRegressor.linear("random", "unit", "time"),
    }
    rows = []
    for name, model in models.items():
        table = model.fit(X, y).marginal_effects(average=False)
        z = (table["estimate"] - slopes.to_numpy().T.ravel()) / table["std_error"]
        rows.append(
            {
                "model": name,
                "RMSE": np.sqrt(np.mean((z * table["std_error"]) ** 2)),
                "coverage": np.mean(np.abs(z) < 1.96),
                "log likelihood": np.mean(stats.norm.logpdf(z) - np.log(table["std_error"])),
                "evidence": model.log_marginal_likelihood_value_,
            }
        )
    return rows


def classifier(seed, design):
    """The design's outcome, noise and all, is the log odds."""
    X, y, slopes = make_panel(
        design, n_units=60, n_periods=10, return_truth=True, random_state=seed
    )
    chance = special.expit(y - y.mean())
    model = PanelGPClassifier("unit", "time")
    model.fit(X, np.random.default_rng([seed, 1]).random(len(y)) < chance)
    effect = model.marginal_effects(variables="x0", horizon=0).iloc[0]
    truth = np.mean(chance * (1 - chance) * slopes["x0"])
    return {"design": design, "coverage": effect.conf_low < truth < effect.conf_high}


def curves_by_unit(seed):
    """Units differ in their level and their noise, and the curve is a wave: slow, or fast."""
    rng, units = np.random.default_rng(seed), np.arange(400) // 10
    levels, spreads = rng.normal(size=40), 0.5 * rng.lognormal(0, 0.5, 40)
    X = pd.DataFrame({"unit": units, "x": rng.normal(size=400) + 0.3 * levels[units]})
    rows = []
    for frequency in (1, 6):
        y = np.sin(frequency * X["x"]) + levels[units] + spreads[units] * rng.normal(size=400)
        model, crest = PanelGPRegressor("unit").fit(X, y), np.pi / 2 / frequency
        answers = {
            "crest minus trough": (model.first_difference("x", -crest, crest), 2),
            "curve": (model.response_curve("x", [crest]), 1 + levels.mean()),
            "curve by unit": (model.response_curve("x", [crest], by="unit"), 1 + levels),
        }
        for name, (table, truth) in answers.items():
            covers = (table["conf_low"] < truth) & (truth < table["conf_high"])
            rows.append({"frequency": frequency, "quantity": name, "coverage": covers.mean()})
    return rows


def bent_curves(seed, n):
    """Differences from the bend, which lies at x = 0, and between other points."""
    rng, units = np.random.default_rng([seed, n, 7]), np.arange(n) // 8
    levels = rng.normal(size=n // 8)
    X = pd.DataFrame({"unit": units, "x": rng.normal(0.2, 1, n) + 0.3 * levels[units]})
    X["z"], noise = rng.normal(size=n), 0.5 * rng.normal(size=n)
    elsewhere = [rng.uniform((-1.5, 0), (0, 1.5)) for _ in range(4)]
    rows = []
    for name, curve in CURVES.items():
        model = PanelGPRegressor("unit").fit(X, curve(X["x"]) + X["z"] / 2 + levels[units] + noise)
        for where, (low, high) in [("at the bend", (0, 1)), *product(["elsewhere"], elsewhere)]:
            found = model.first_difference("x", low, high).iloc[0]
            error, row = found.estimate - curve(high) + curve(low), {"rows": n, "curve": name}
            covers = abs(error) < found.conf_high - found.estimate
            rows.append(row | {"where": where, "coverage": covers, "z": error / found.std_error})
    return rows


def many_groups(n_units=2000):
    """Ask for every unit's slope at once, and then in batches that are small enough to be exact."""
    X, y = make_panel("heteroskedastic", n_units=n_units, n_periods=10, random_state=0)
    slopes = partial(
        PanelGPRegressor("unit", "time").fit(X, y).marginal_effects, variables="x0", by="unit"
    )
    tables = slopes(X), pd.concat(slopes(part) for _, part in X.groupby(X["unit"] // 200))
    ordered = (table.sort_values(["horizon", "unit"]) for table in tables)
    at_once, exact = ((table["conf_high"] - table["conf_low"]).to_numpy() for table in ordered)
    shares = [0.5, 0.99, 1.0]
    return {
        "quantile": shares,
        "error in the width": np.quantile(np.abs(at_once / exact - 1), shares),
    }


def against_mcmc(n_steps=60_000):
    """Random-walk Metropolis on scikit-learn's own covariance, for 8 units of 6 periods."""
    X, y = make_panel(n_units=8, n_periods=6, random_state=0)
    X, y, rng = X.to_numpy(float), (y - y.mean()).to_numpy(), np.random.default_rng(0)
    params = {"mean": "zero", "variance": "posterior"}
    mode, ours = (PanelGPRegressor(2, 3, integrate=i, **params).fit(X, y) for i in (False, True))
    expression = fitted_model(mode).posterior.mode.solver.model.expression
    prior, kernel = scaled_hyperprior(expression, X, y.var()), mode.kernel_

    def log_density(theta):
        covariance = kernel.clone_with_theta(theta)(X)
        misfit = y @ np.linalg.solve(covariance, y) + np.linalg.slogdet(covariance)[1]
        return prior.log_density(theta) - misfit / 2

    theta, current, effects = kernel.theta, log_density(kernel.theta), []
    for step in range(n_steps):
        proposal = theta + 0.45 * rng.standard_normal(len(theta))
        if np.log(rng.random()) < (value := log_density(proposal)) - current:
            theta, current = proposal, value
        if step % 100 == 99:
            fixed = PanelGPRegressor(
                2, 3, kernel=kernel.clone_with_theta(theta), optimizer=None, **params
            )
            effects.append(fixed.fit(X, y).marginal_effects(average=False))
    means, errors = (np.array([table[c] for table in effects]) for c in ("estimate", "std_error"))
    exact = np.sqrt(means.var(axis=0) + np.mean(errors**2, axis=0))
    return [
        {
            "hyperparameters": name,
            "RMS gap in estimates / sd": np.sqrt(
                np.mean(((table["estimate"] - means.mean(axis=0)) / exact) ** 2)
            ),
            "sd / MCMC's": np.mean(table["std_error"] / exact),
        }
        for name, model in (("mode", mode), ("integrated", ours))
        for table in [model.marginal_effects(average=False)]
    ]


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for shape in [(50, 20), (8, 6)]:
        table = simulate(row_slopes, n_draws, *shape).groupby("model", as_index=False).mean()
        show(f"Row-level slopes, units by periods {shape}, {n_draws} draws", table)
    draws = pd.concat(
        simulate(classifier, n_draws, d) for d in ("confounded", "serial", "nonlinear")
    )
    show("The classifier's average effect", draws.groupby("design", as_index=False).mean())
    curves = simulate(curves_by_unit, n_draws).groupby(["frequency", "quantity"], as_index=False)
    show("Waves", curves.mean())
    bent = pd.concat(simulate(bent_curves, n_draws, n) for n in (400, 2000))
    bent = bent.groupby(["rows", "curve", "where"], as_index=False, sort=False)
    show("First differences", bent.agg({"coverage": "mean", "z": rmse}))
    show("Slopes in 2,000 groups", many_groups())
    show("Row-level slopes against MCMC", against_mcmc())
