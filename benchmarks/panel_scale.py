"""Time and memory of the default model's fit plus average effects, as panels grow.

Usage: python benchmarks/panel_scale.py [periods]
"""

import sys

import numpy as np
from harness import peak_megabytes, show, timed

from skgp_social import PanelGPRegressor
from skgp_social.datasets import make_panel

SHAPES = {
    "units": [(500, 20, 0), (5000, 20, 0), (50_000, 20, 0)],
    "units, 10 covariates": [(500, 20, 8), (5000, 20, 8), (50_000, 20, 8)],
    "periods": [(50, 200, 0), (50, 2000, 0), (50, 20_000, 0)],
}


def measure(n_units, n_periods, n_extra):
    X, y, slopes = make_panel(
        n_units=n_units, n_periods=n_periods, return_truth=True, random_state=0
    )
    extra = np.random.default_rng(1).normal(size=(n_extra, len(y)))
    X, y = X.assign(**{f"z{i}": z for i, z in enumerate(extra)}), y + np.sin(extra).sum(axis=0) / 3

    found = []

    def job():
        found.append(PanelGPRegressor("unit", "time").fit(X, y).marginal_effects())

    megabytes, seconds = timed(lambda: peak_megabytes(job), budget=0)
    (table,) = found
    return {
        "rows": len(y),
        "seconds": seconds,
        "peak MB": megabytes,
        "error / standard error": (table["estimate"][0] - slopes["x0"].mean())
        / table["std_error"][0],
    }


if __name__ == "__main__":
    for growth, shapes in SHAPES.items():
        if growth.endswith("".join(sys.argv[1:])):
            show(f"Growth in {growth}", [measure(*shape) for shape in shapes])
