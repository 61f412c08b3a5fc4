"""Timing and Monte Carlo loops that the benchmarks share."""

import gc
import time
import tracemalloc

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits


def timed(job, budget=1.0):
    """Return `job()` and its median CPU time on one thread, repeating it for `budget` seconds."""
    times = []
    gc.collect()
    with threadpool_limits(1):
        while not times or sum(times) < budget:
            start = time.process_time()
            result = job()
            times.append(time.process_time() - start)
    return result, float(np.median(times))


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def simulate(draw, n_draws, *args):
    """Tabulate `draw(seed, *args)`, a dict or a list of dicts, over seeds on all cores."""
    results = Parallel(n_jobs=-1)(delayed(draw)(seed, *args) for seed in range(n_draws))
    return pd.DataFrame([r for rows in results for r in (rows if type(rows) is list else [rows])])


def covers(table, truth):
    return (table["conf_low"].to_numpy() <= truth) & (truth <= table["conf_high"].to_numpy())


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def show(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)
