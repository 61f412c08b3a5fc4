"""Real outcomes, and the known effects that the benchmarks lay over them.

Everything here is a grid of units by periods. Outcomes are in standard deviations of their change
from one period to the next.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import zscore

from skgp_social.datasets._files import PublicFile

SYNTHDID = "synth-inference/synthdid", "70c1ce3eac58e28c30b67435ca377bb48baa9b8a"
CHECKSUMS = {
    "CPS.csv": "b859140a1374b92e5de480d300d9971b633b13926cba88caf21db2cc03e214b3",
    "PENN.csv": "f0d00c351aa4c82bee3d6e0b5cd5d7f9528487f28a3dd4b2cdea93a53d987c74",
    "california_prop99.csv": "550d24c2f743507d097692d181bdbbf36c6168a39a0b6fc831cc89d98082f7de",
}
#: From Arkhangelsky et al. (2021) and Abadie, Diamond and Hainmueller (2010).
OUTCOMES = {
    "log wage": ("CPS.csv", "state", "year", "log_wage"),
    "hours": ("CPS.csv", "state", "year", "hours"),
    "unemployment": ("CPS.csv", "state", "year", "urate"),
    "log GDP": ("PENN.csv", "country", "year", "log_gdp"),
    "smoking": ("california_prop99.csv", "State", "Year", "PacksPerCapita"),
}
#: The share of a lasting change that has taken effect after some periods.
PATHS = {
    "instant": np.ones_like,
    "slow": lambda lag: 1 - 0.7 ** (lag + 1),
    "delayed": lambda lag: 1.0 * (lag >= 2),
    "fading": lambda lag: 0.6**lag,
}
#: A law's effect in its first period, its second, and so on.
LAWS = {"step": np.sign, "ramp": lambda n: np.minimum(n, 3), "growing": lambda n: n / 2}
#: The number of treated units, and the strength of their selection.
SETTINGS = [(1, 0), (8, 0), (8, 1)]


@cache
def real_outcome(name):
    file, unit, time, column = OUTCOMES[name]
    table = pd.read_csv(PublicFile(*SYNTHDID, f"data/{file}", CHECKSUMS[file]).fetch(None), sep=";")
    if "treated" in table:
        table = table[table.groupby(unit)["treated"].transform("max") == 0]
    grid = table.set_index([unit, time])[column].unstack().to_numpy()
    return grid / np.std(np.diff(grid))


def as_rows(y, **covariates):
    index = pd.MultiIndex.from_product(map(range, y.shape), names=["unit", "time"])
    X = pd.DataFrame({name: grid.ravel() for name, grid in covariates.items()}, index)
    return X.reset_index(), y.ravel()


def two_way_slope(x, y):
    x = x - x.mean(axis=0) - x.mean(axis=1, keepdims=True) + x.mean()
    return np.sum(x * y) / np.sum(x * x)


def autoregression(rng, shape, rho):
    shocks = rng.standard_normal(shape)
    shocks[:, 1:] *= np.sqrt(1 - rho**2) if rho < 1 else 0.4
    return lfilter([1], [1, -rho], shocks)


def lasting_covariate(rng, path, persistence, shape):
    """Return x, y and both true effects. x has been acting for 12 periods when the panel begins."""
    n_units, n_periods = shape
    x = autoregression(rng, (n_units, n_periods + 12), persistence)
    response = 0.5 * PATHS[path](np.arange(n_periods + 12.0))
    effect = lfilter(response, [1], np.diff(x, prepend=0))[:, 12:]
    errors = 0.7 * autoregression(rng, shape, 0.8) + rng.normal(0, 0.3, shape)
    y = effect + errors + rng.standard_normal((n_units, 1))
    return x[:, 12:], y, (response[0], response[:n_periods].mean())


def staggered_law(rng, outcome, law):
    """Three cohorts, each about 15% of the units, adopt a law. Return it, y and its effects."""
    y = real_outcome(outcome)
    n_units, n_periods = y.shape
    dates = np.array([n_periods // 3, n_periods // 2, 2 * n_periods // 3, n_periods])
    adoption = dates[np.searchsorted([0.15, 0.3, 0.45], rng.random(n_units))]
    periods_in_force = np.maximum(np.arange(1, n_periods + 1) - adoption[:, None], 0)
    effects = 1.0 * LAWS[law](periods_in_force)
    return np.sign(periods_in_force), y + effects, effects


def common_date(rng, y, n_treated, selection):
    """Treat some units, to no effect, in the last quarter of a window. Return the treatment and y.

    `selection` favours units that were high and rising, or else low and falling.
    """
    y = y[:, : rng.integers(int(0.7 * y.shape[1]), y.shape[1], endpoint=True)]
    before = y[:, : -max(2, y.shape[1] // 4)]
    early, late = np.hsplit(before, [before.shape[1] // 2])
    appeal = zscore(before.mean(axis=1)) + zscore(late.mean(axis=1) - early.mean(axis=1))
    draws = rng.choice([-selection, selection]) * appeal + rng.gumbel(size=len(y))
    treated = np.zeros(y.shape, int)
    treated[np.argsort(-draws)[:n_treated], before.shape[1] :] = 1
    return treated, y
