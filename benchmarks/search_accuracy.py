"""What the default's shortcuts do to effects: a loose search, and a capped rank.

The slow path is the dense solver, with a search that is as strict as it is on small panels.

Usage: python benchmarks/search_accuracy.py [rows]
"""

import sys
from unittest.mock import patch

from harness import show, timed
from shapes import panel
from sklearn.base import clone

from skgp_social._gp.fitting import accuracy, optimizers

SHAPES = {
    "3 covariates": {"numbers": 3},
    "16 covariates": {"numbers": 16},
    "30 covariates": {"numbers": 30},
    "5 categories": {"numbers": 2, "categories": 5},
}


def compare(name, n_rows):
    model, X, y, *_ = panel(n_rows, **SHAPES[name])
    quick, seconds = timed(lambda: model.fit(X, y))
    with patch.object(accuracy, "_LOOSEST_GAIN", optimizers.LEAST_GAIN):
        slow, slow_seconds = timed(lambda: clone(model).set_params(solver="dense").fit(X, y))
    found, exact = quick.marginal_effects(), slow.marginal_effects()
    return {
        "shape": name,
        "seconds": seconds,
        "slow path": slow_seconds,
        "gap in errors": ((found["estimate"] - exact["estimate"]) / exact["std_error"]).abs().max(),
        "change of error": (found["std_error"] / exact["std_error"] - 1).abs().max(),
    }


if __name__ == "__main__":
    n_rows = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
    show("The largest differences over all effects", [compare(name, n_rows) for name in SHAPES])
