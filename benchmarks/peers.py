"""Run scikit-learn's Gaussian processes, rdrobust, and the peers that are written in R."""

import contextlib
import io
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
from scipy.optimize import minimize


def sklearn_fit(kind, kernel, X, y, most_seconds):
    """Fit by scikit-learn's default search, and return whether that ended in time."""
    deadline = time.process_time() + most_seconds

    def search(objective, theta, bounds):
        def watched(theta):
            if time.process_time() > deadline:
                raise TimeoutError
            return objective(theta)

        found = minimize(watched, theta, method="L-BFGS-B", jac=True, bounds=bounds)
        return found.x, found.fun

    try:
        kind(kernel, optimizer=search).fit(X, y)
    except TimeoutError:
        return False
    return True


def rdrobust(y, x, **options):
    """Return rdrobust's conventional estimate and its robust interval."""
    from rdrobust import rdrobust

    with contextlib.redirect_stdout(io.StringIO()):
        result = rdrobust(y, x, **options)
    return result.coef.iloc[0, 0], *result.ci.iloc[2]


def run_r(script, tables, *arguments, timeout=None):
    """Pass `tables` as files to a script in this folder, and return the table that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.csv") for i in range(len(tables))]
        for table, file in zip(tables, files, strict=True):
            table.to_csv(file, index=False)
        command = ["Rscript", Path(__file__).with_name(script), *files, *arguments]
        output = subprocess.check_output(
            command, text=True, stderr=subprocess.DEVNULL, timeout=timeout
        )
    return pd.read_csv(io.StringIO(output))


def mgcv(X, y, formula, *family, timeout=None):
    """Return the CPU seconds of mgcv's ``fit``, and of the later calls that mgcv.R names."""
    return run_r("mgcv.R", [X.assign(y=y * 1)], formula, *family, timeout=timeout).iloc[0]


def r_stack(X, y, frame, names, timeout=None):
    """Return the R stack's table by area. `names` gives the columns their prefixes."""
    tables = [table.rename(columns=names) for table in (X.assign(y=y * 1), frame)]
    return run_r("r_stack.R", tables, timeout=timeout).set_index("area")
