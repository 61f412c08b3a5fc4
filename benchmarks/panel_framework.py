"""The paper's Figure 1, the classifier's coverage, and integration against MCMC.

Usage: python benchmarks/panel_framework.py [draws]
"""

import sys

import numpy as np
import pandas as pd
from harness import show, simulate
from scipy import special, stats

from skgp_social import PanelGPClassifier, PanelGPRegressor
from skgp_social._gp.hyperpriors import scaled_hyperprior
from skgp_social.datasets import make_panel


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
    effect = model.marginal_effects(variables="x0").iloc[0]
    truth = np.mean(chance * (1 - chance) * slopes["x0"])
    return {"design": design, "coverage": effect.conf_low < truth < effect.conf_high}


def against_mcmc(n_steps=60_000):
    """Random-walk Metropolis on scikit-learn's own covariance, for 8 units of 6 periods."""
    X, y = make_panel(n_units=8, n_periods=6, random_state=0)
    X, y, rng = X.to_numpy(float), (y - y.mean()).to_numpy(), np.random.default_rng(0)
    params = {"mean": "zero", "variance": "posterior"}
    mode, ours = (PanelGPRegressor(2, 3, integrate=i, **params).fit(X, y) for i in (False, True))
    expression = mode.posterior_.mode.solver.model.expression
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
    show("Row-level slopes against MCMC", against_mcmc())
