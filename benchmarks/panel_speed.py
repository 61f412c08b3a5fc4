"""Fitting time beside scikit-learn, GPyTorch and mgcv, on one thread.

Usage: python benchmarks/panel_speed.py [simulation] [shaming] [classifier] [infant] [torch]
GPyTorch comes with the extra "bench". The simulation needs Rscript with mgcv.
"""

import sys
import warnings

import numpy as np
from harness import show, timed
from peers import mgcv, sklearn_fit
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel

from skgp_social import PanelGPClassifier, PanelGPRegressor, panel_kernel
from skgp_social.datasets import fetch_infant_mortality, fetch_shaming, make_panel
from skgp_social.kernels import Columns, UnitIndicator

PAPER = (
    1.0 * Columns([0, 1], RBF([1.0, 1.0]))
    + 1.0 * Columns([3], RBF()) * UnitIndicator(2)
    + WhiteKernel()
)
PLAIN = {"kernel": PAPER, "mean": "zero", "hyperpriors": False, "normalize_y": False}
FORMULA = "y ~ s(x0, x1) + s(time, unit, bs='fs', k=15)"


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
        "x mgcv": mgcv(X, y, FORMULA)["fit"] / seconds,
        "dense x sklearn": sklearn / dense,
        "effects / fit": timed(ours.marginal_effects)[1] / seconds,
        "evidence - sklearn": evidence - theirs.log_marginal_likelihood_value_,
        "evidence - GPyTorch": evidence - reached,
    }


def real(fetch, unit, most_times=np.inf):
    """scikit-learn gets a kernel of the same form, and at most so many times our time."""
    X, y = fetch(return_X_y=True)
    ours, seconds = timed(lambda: PanelGPRegressor(unit, "year").fit(X, y))
    covariates = X.drop(columns=[unit, "year"]).astype(float)
    scaled = (covariates - covariates.mean()) / covariates.std()
    array = np.column_stack([X[unit].factorize()[0], X["year"], scaled])
    linear = Columns(range(2, array.shape[1]), DotProduct(1.0, "fixed"))
    problem = GaussianProcessRegressor, panel_kernel(array, y, 0, 1) + linear, array, y - y.mean()
    ended, sklearn = timed(lambda: sklearn_fit(*problem, most_times * seconds))
    return {
        "seconds": seconds,
        "x sklearn": sklearn / seconds,
        "sklearn ended": ended,
        "effects / fit": timed(ours.marginal_effects)[1] / seconds,
    }


def classifier():
    X, y = make_panel(n_units=100, random_state=0)
    y = np.random.default_rng(0).random(len(y)) < expit(y - y.mean())
    params = {"kernel": PAPER.k1, "mean": "zero", "hyperpriors": False}
    ours, seconds = timed(lambda: PanelGPClassifier("unit", "time", **params).fit(X, y))
    theirs, sklearn = timed(lambda: GaussianProcessClassifier(PAPER.k1).fit(X.to_numpy(), y))
    gap = ours.log_marginal_likelihood_value_ - theirs.log_marginal_likelihood_value_
    return {"seconds": seconds, "x sklearn": sklearn / seconds, "evidence - sklearn": gap}


def infant_in_torch(coords):
    """GPyTorch gets ten times our time, from the same start."""
    import torch_peer

    X, y = fetch_infant_mortality(coords=coords, return_X_y=True)
    model = PanelGPRegressor("country_name", "year", coords=list(X)[-2:] if coords else None)
    with warnings.catch_warnings(action="error"):
        seconds = timed(lambda: model.fit(X, y))[1]
    effect = model.marginal_effects(variables="Accountability").iloc[0]
    reached, gpytorch = timed(lambda: torch_peer.fit(*torch_peer.same_model(model), 10 * seconds))
    return {
        "coordinates": coords,
        "accountability": f"{effect.estimate:.3f} ({effect.std_error:.3f})",
        "seconds": seconds,
        "GPyTorch's seconds": gpytorch,
        "evidence - GPyTorch": model.log_marginal_likelihood_value_ - reached,
    }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    parts = sys.argv[1:] or ["simulation", "shaming", "classifier", "infant", "torch"]
    if "simulation" in parts:
        sizes = [(50, 0), (50, 1), (50, 2), (100, 0)]
        show("The paper's simulation and kernel", [simulation(*size) for size in sizes])
    if "shaming" in parts:
        show("The default model on the shaming data", [real(fetch_shaming, "country")])
    if "classifier" in parts:
        show("The classifier on 2,000 rows", [classifier()])
    if "infant" in parts:
        show(
            "The default model on infant mortality",
            [real(fetch_infant_mortality, "country_name", 110)],
        )
    if "torch" in parts:
        for coords in (False, True):
            show("Infant mortality beside GPyTorch", [infant_in_torch(coords)])
