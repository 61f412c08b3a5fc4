"""Fitting time beside scikit-learn, GPyTorch and mgcv, on one thread.

Usage: python benchmarks/panel_speed.py [simulation] [shaming]
The simulation needs the extra "bench", and Rscript with mgcv.
"""

import subprocess
import sys
import warnings

from harness import show, timed
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel

from skgp_social import PanelGPRegressor, panel_kernel
from skgp_social.datasets import fetch_shaming, make_panel
from skgp_social.kernels import Columns, UnitIndicator

PAPER = (
    1.0 * Columns([0, 1], RBF([1.0, 1.0]))
    + 1.0 * Columns([3], RBF()) * UnitIndicator(2)
    + WhiteKernel()
)
PLAIN = {"kernel": PAPER, "mean": "zero", "hyperpriors": False, "normalize_y": False}
MGCV = """
suppressMessages(library(mgcv)); d <- read.csv(file("stdin")); d$unit <- factor(d$unit)
fit <- function() bam(y ~ s(x0, x1) + s(time, unit, bs="fs", k=15), data=d, discrete=TRUE)
cat(min(replicate(2, system.time(suppressWarnings(fit()))[["elapsed"]])))
"""


def mgcv_seconds(X, y):
    data = X.assign(y=y).to_csv(index=False)
    return float(subprocess.check_output(["Rscript", "-e", MGCV], input=data, text=True))


def simulation(n_units, seed):
    import torch_peer

    X, y = make_panel(n_units=n_units, random_state=seed)
    arrays = X.to_numpy(float), y.to_numpy()
    ours, seconds = timed(lambda: PanelGPRegressor("unit", "time", **PLAIN).fit(X, y))
    dense = timed(lambda: PanelGPRegressor("unit", "time", solver="dense", **PLAIN).fit(X, y))[1]
    theirs, sklearn = timed(lambda: GaussianProcessRegressor(PAPER).fit(*arrays))
    reached, gpytorch = timed(lambda: torch_peer.fit(*arrays, torch_peer.paper_kernel()))
    evidence = ours.log_marginal_likelihood_value_
    return {
        "rows": len(y),
        "seconds": seconds,
        "x sklearn": sklearn / seconds,
        "x GPyTorch": gpytorch / seconds,
        "x mgcv": mgcv_seconds(X, y) / seconds,
        "dense x sklearn": sklearn / dense,
        "effects / fit": timed(ours.marginal_effects)[1] / seconds,
        "evidence - sklearn": evidence - theirs.log_marginal_likelihood_value_,
        "evidence - GPyTorch": evidence - reached,
    }


def shaming():
    X, y = fetch_shaming(return_X_y=True)
    ours, seconds = timed(lambda: PanelGPRegressor("country", "year").fit(X, y))
    array = X.assign(country=X["country"].factorize()[0]).to_numpy(float)
    array[:, 2:] = (array[:, 2:] - array[:, 2:].mean(axis=0)) / array[:, 2:].std(axis=0)
    kernel = panel_kernel(array, y, 0, 1) + Columns(range(2, 10), DotProduct(1.0, "fixed"))
    sklearn = timed(lambda: GaussianProcessRegressor(kernel).fit(array, y - y.mean()))[1]
    return {
        "seconds": seconds,
        "x sklearn": sklearn / seconds,
        "effects / fit": timed(ours.marginal_effects)[1] / seconds,
    }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    parts = sys.argv[1:] or ["simulation", "shaming"]
    if "simulation" in parts:
        sizes = [(50, 0), (50, 1), (50, 2), (100, 0)]
        show("The paper's simulation and kernel", [simulation(*size) for size in sizes])
    if "shaming" in parts:
        show("The default model on the shaming data", [shaming()])
