"""Time, peak memory and growth of every public call, beside the fastest peer.

Usage: python benchmarks/interfaces.py [part of a shape's name ...]
Each shape runs from pandas at 300, 3,000 and 30,000 rows. At 3,000 it also runs from polars and
from arrays, under a memory tracer, and beside the peers, which need Rscript and its packages.
"""

import contextlib
import gc
import importlib
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
from baselines import baselines
from calls import calls
from harness import peak_megabytes, show, timed
from shapes import SHAPES

SMALL, USUAL, LARGE = 300, 3000, 30_000
# Quick calls are repeated for this many seconds.
BUDGET = 0.35


def seconds(kind, case):
    """Fit the case's model, and time each call."""
    fitting = timed(lambda: case.model.fit(case.X, case.y), BUDGET)[1]
    others = {name: call for name, call in calls(kind, case).items() if name != "fit"}
    return {"fit": fitting} | {name: timed(call, BUDGET)[1] for name, call in others.items()}


def measure(shape):
    kind, make = shape.split(",")[0], SHAPES[shape]
    case = make(USUAL)
    cases = {SMALL: make(SMALL), USUAL: case, LARGE: make(LARGE)}
    cases |= {"polars": case.in_polars(), "arrays": case.in_arrays()}
    table = pd.DataFrame({name: seconds(kind, each) for name, each in cases.items()})
    table["growth"] = table[LARGE] / table[USUAL]
    table["peak MB"] = {name: peak_megabytes(call) for name, call in calls(kind, case).items()}
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        found = baselines(kind, case, table[USUAL]["fit"])
    starts = (
        max((start for start in found if call.startswith(start)), key=len) for call in table.index
    )
    peers = pd.DataFrame([found[start] for start in starts], table.index)
    # A peer whose fit was stopped has no time for any later call.
    table["times the peer"] = peers["seconds"].replace(np.inf, np.nan) / table[USUAL]
    table["peer"] = peers["peer"] + peers["stopped"].map({True: ", stopped", False: ""})
    table = table.reset_index(names="call")
    show(f"{shape}: CPU seconds", table)
    return table.assign(shape=shape)


def import_seconds(modules):
    code = f"import time; t = time.process_time(); import {modules}; print(time.process_time() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


if __name__ == "__main__":
    imports = ["skgp_social", "pandas, sklearn.gaussian_process", "rdrobust", "diff_diff"]
    show("Import", [{"modules": name, "seconds": import_seconds(name)} for name in imports])
    for lazy in ("xgboost", "rddensity"):  # Or their import would count as part of a first call.
        importlib.import_module(lazy)
    gc.freeze()  # Or a collection would walk through all that the peers have imported.
    chosen = [name for name in SHAPES if any(part in name for part in sys.argv[1:] or [""])]
    results = pd.concat(map(measure, chosen))
    results["slowest input / pandas"] = results[["polars", "arrays"]].max(axis=1) / results[USUAL]
    for column, worst_first in [
        ("times the peer", True),
        ("growth", False),
        ("slowest input / pandas", False),
    ]:
        worst = results.sort_values(column, ascending=worst_first)[:12]
        show(f"The worst in {column}", worst[["shape", "call", USUAL, LARGE, column, "peer"]])
