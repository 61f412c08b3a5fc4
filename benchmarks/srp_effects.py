"""Coverage of the stack's average effects, and of a gap between groups.

Usage: python benchmarks/srp_effects.py [draws]
"""

import sys

import numpy as np
import pandas as pd
from harness import show, simulate
from scipy import special

from skgp_social import StackedRegressionPoststratifier


def draw(seed, binary):
    rng, n = np.random.default_rng(seed), 2000
    area, wealth, shock = rng.integers(40, size=n), rng.normal(size=40), rng.normal(0, 0.2, 40)
    X = pd.DataFrame({"area": area, "age": rng.uniform(18, 80, n), "wealth": wealth[area]})
    X = X.assign(female=rng.integers(2, size=n), school=rng.choice(list("abc"), n))

    def mean(X):
        age = (X["age"] - 50) / 20
        linear = 0.4 * age - 0.2 * age**2 + X["female"] * (0.4 + 0.2 * age) + 0.3 * X["wealth"]
        linear += 0.5 * (X["school"] == "c") + shock[area]
        return special.expit(linear) if binary else linear

    y = rng.random(n) < mean(X) if binary else mean(X) + rng.normal(size=n)
    model = StackedRegressionPoststratifier("area", random_state=seed).fit(X, y)
    moves = [
        ("age", X["age"], X["age"] + 1e-4, 1e-4),
        ("wealth", X["wealth"], X["wealth"] + 1e-4, 1e-4),
        ("female", 0, 1, 1),
        ("school", "a", "b", 1),
        ("school", "a", "c", 1),
    ]
    truth = [
        (mean(X.assign(**{name: high})) - mean(X.assign(**{name: low}))).mean() / step
        for name, low, high, step in moves
    ]
    gap = model.group_difference(X.assign(count=1), "female", 0, 1).assign(contrast="gap")
    truth.append(mean(X).groupby(X["female"]).mean().diff()[1])
    table = pd.concat([model.marginal_effects(), gap])
    table["covers"] = (table["conf_low"] < truth) & (truth < table["conf_high"])
    return table[["term", "contrast", "covers"]].assign(binary=binary).to_dict("records")


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    draws = pd.concat(simulate(draw, n_draws, binary) for binary in (True, False))
    table = draws.pivot_table("covers", ["term", "contrast"], "binary").add_prefix("binary=")
    show(f"Coverage of 95% intervals, {n_draws} draws", table.reset_index())
