"""What each call is set beside: the fastest peer's own call, or the peer's work that replaces it.

No peer has effect methods. Their baseline is the predictions that a finite difference needs, with
their standard errors. A figure adds the time to draw empty axes.
"""

import subprocess
from typing import NamedTuple

import diff_diff
import matplotlib.pyplot as plt
import pandas as pd
import peers
from calls import SOME_ROWS
from did_speed import peers as did_peers
from did_speed import with_onsets
from harness import timed
from scipy.linalg import cho_solve
from sklearn.base import is_classifier
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor

from skgp_social import PanelGPCountRegressor, PanelGPOrdinalClassifier, panel_kernel

# scikit-learn's fit is stopped once it has taken this many times as long as ours.
PATIENCE = 5
# R gets so long for its fit and all its later calls.
MGCV_SECONDS, R_STACK_SECONDS = 150, 600


class Baseline(NamedTuple):
    """A peer's time. If it was `stopped`, the true time is longer."""

    seconds: float
    peer: str
    stopped: bool = False


def empty_figure():
    figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
    ax.plot([0, 1])
    figure.canvas.draw()
    plt.close(figure)


def priced(peer, one, with_error, n_effects):
    """Price the calls that all estimators have, from the seconds of one pass of predictions."""
    seconds = {"predict": one, "all effects": 2 * n_effects * with_error}
    seconds |= {"predict with uncertainty": with_error, "summary": seconds["all effects"]}
    seconds |= dict.fromkeys(("slope", "difference"), 2 * with_error)
    seconds["effects plot"] = 2 * with_error + timed(empty_figure)[1]
    return {call: Baseline(value, peer) for call, value in seconds.items()}


def sklearn_times(case, most_seconds):
    """Time scikit-learn's Gaussian process with a kernel of the same form."""
    X, y = pd.get_dummies(case.X).to_numpy(float), case.y.to_numpy()
    kernel, binary = panel_kernel(X, 1.0 * y, 0, 1), is_classifier(case.model)
    kind = GaussianProcessClassifier if binary else GaussianProcessRegressor
    ended, seconds = timed(lambda: peers.sklearn_fit(kind, kernel, X, y, most_seconds), budget=0)
    fitting = Baseline(seconds, "scikit-learn", stopped=not ended)
    model = kind(kernel, optimizer=None).fit(X, y)
    with_error = model.predict_proba if binary else lambda X: model.predict(X, return_std=True)
    some = X[:SOME_ROWS]
    jobs = [
        lambda: model.predict(X),
        lambda: with_error(X),
        lambda: binary or model.sample_y(some, 100),
        lambda: binary or cho_solve((model.L_, True), model.kernel_(X, some)),
    ]
    return fitting, *(timed(job, budget=0)[1] for job in jobs)


def mgcv_times(case, most_seconds):
    """Time a surface over up to three covariates, additive terms for the rest, and unit trends."""
    X = case.X.rename(columns={"id": "unit"})
    numbers, categories = (list(X.filter(regex=f"^{prefix}")) for prefix in "xc")
    knots = int(min(15, max(X["unit"].value_counts().median(), 3)))
    terms = [f"s({', '.join(numbers[:3])})", *(f"s({name})" for name in numbers[3:]), *categories]
    formula = f"y ~ {' + '.join(terms)} + s(time, unit, bs='fs', k={knots})"
    family = {PanelGPCountRegressor: ["nb()"], PanelGPOrdinalClassifier: ["ocat(R = 4)"]}
    arguments = X, case.y, formula, *family.get(type(case.model), [])
    try:
        fitting, *predicting = peers.mgcv(*arguments, timeout=MGCV_SECONDS)
    except subprocess.TimeoutExpired:
        return Baseline(most_seconds, "mgcv", stopped=True), *4 * [float("inf")]
    return Baseline(fitting, "mgcv"), *predicting


def panel(case, our_fit):
    found, figure = [], timed(empty_figure)[1]
    share_drawn = case.X["id"].isin(case.X["id"].unique()[:6]).mean()
    in_sklearn = not isinstance(case.model, PanelGPCountRegressor | PanelGPOrdinalClassifier)
    for times in (sklearn_times, mgcv_times) if in_sklearn else (mgcv_times,):
        fitting, one, with_error, draws, weights = times(case, PATIENCE * our_fit)
        own = {
            "slope at six horizons": 12 * with_error,
            "components": 3 * with_error,
            "held-out residuals": with_error,
            "response curve plot": 25 * with_error + figure,
            "unit trends plot": 6 * figure + share_drawn * with_error,
            "second difference": 4 * with_error,
            "sample_y": draws,
            "outcome weights": weights,
        }
        found.append(
            priced(fitting.peer, one, with_error, len(case.model.marginal_effects()))
            | {call: Baseline(seconds, fitting.peer) for call, seconds in own.items()}
            | {"fit": fitting}
        )
    return {call: min(peer[call] for peer in found) for call in found[0]}


def discontinuity(case, _):
    """rdrobust has one call for everything, and rdplot for the figure."""
    from rdrobust import rdplot

    X, y = case.X, case.y
    options = {"covs": X.drop(columns=["id", "x0"]), "cluster": X["id"]}
    once = timed(lambda: peers.rdrobust(y, X["x0"], **options))[1]

    def plot():
        plt.close(rdplot(y, X["x0"], covs=options["covs"], hide=False).rdplot.draw())

    seconds = dict.fromkeys(["fit", *priced("", 0, 0, 0)], once) | {
        "effects plot": once + timed(empty_figure)[1],
        "robustness": len(case.model.robustness()) * once,
        "power": 10 * once,
        "discontinuity plot": timed(plot)[1],
    }
    return {call: Baseline(value, "rdrobust") for call, value in seconds.items()}


def policy(case, _):
    """The package diff-diff has one fit for each question, and the faster estimator counts."""
    jobs = [job for name, job in did_peers(case.X, case.y) if name != "synthetic"]
    once = min(timed(job)[1] for job in jobs)
    arguments = with_onsets(case.X, case.y), "y", "unit", "time", "onset"

    def aggregated(*kinds, **options):
        fit = diff_diff.CallawaySantAnna(**options).fit(*arguments)
        return [fit.aggregate(kind) for kind in kinds]

    # Its simultaneous band, like ours, comes from draws.
    events = timed(lambda: aggregated("event_study", n_bootstrap=999, seed=0))[1]
    checks = case.model.robustness()
    n_placebos = checks["detail"].str.extract(r"(\d+) draws")[0].astype(float).sum()
    seconds = dict.fromkeys(["fit", "predict", "effects", "counterfactual"], once) | {
        "event study": events,
        "event study plot": events + timed(empty_figure)[1],
        "summary": timed(lambda: aggregated("group", "event_study"))[1],
        "robustness": (len(checks) - 1 + n_placebos) * once,
    }
    return {call: Baseline(value, "diff-diff") for call, value in seconds.items()}


def survey(case, _):
    names = {name: ("g_" if name[0] == "c" else "n_") + name for name in case.X} | {"id": "area"}
    times = peers.r_stack(case.X, case.y, case.frame, names, timeout=R_STACK_SECONDS).iloc[0]
    frame = times["predict_seconds"]
    rows = frame * len(case.X) / len(case.frame)
    own = dict.fromkeys(
        ("poststratify", "sample estimates", "group difference", "compare learners"), frame
    )
    own |= {"fit": times["seconds"] - frame, "areas plot": frame + timed(empty_figure)[1]}
    found = priced("R stack", rows, rows, len(case.model.marginal_effects()))
    return found | {call: Baseline(seconds, "R stack") for call, seconds in own.items()}


def baselines(kind, case, our_fit):
    """Return a `Baseline` under each call's name, or under the start of its name."""
    kinds = {"panel": panel, "policy": policy, "discontinuity": discontinuity, "survey": survey}
    return kinds[kind](case, our_fit)
