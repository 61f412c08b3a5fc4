"""Small studies whose results are pinned, and the questions that each fitted model is asked.

Only public names appear here.
"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Matern
from sklearn.linear_model import Ridge

import skgp_social as sg
from skgp_social.kernels import Columns, Derivative, UnitIndicator

FOLDER = Path(__file__).parent
NUMBERS = ["estimate", "std_error", "conf_low", "conf_high"]


class Case(NamedTuple):
    estimator: Any
    X: Any
    y: Any
    weights: Any = None

    def fit(self):
        return clone(self.estimator).fit(self.X, self.y, self.weights)


def _table(n_units, n_periods):
    """An unbalanced panel. NumPy promises never to change the draws of RandomState."""
    rng, n = np.random.RandomState(0), n_units * n_periods
    unit, time = np.divmod(np.arange(n), n_periods)
    level, place = rng.normal(size=(2, n_units))[:, unit]
    table = pd.DataFrame(
        {
            "unit": [f"u{i}" for i in unit],
            "time": 2000 + time,
            "x": rng.normal(size=n) + level / 2,
            "kind": rng.choice(["a", "b", "c"], n),
            "north": 10 * place,
            "east": 10 * level,
            "weight": rng.lognormal(0, 0.5, n),
        }
    )
    table["took"] = 1.0 * (rng.uniform(size=n) < 0.2 + 0.6 * (table["x"] >= 0))
    signal = np.sin(table["x"]) + table["took"] + (table["kind"] == "b") + level + time / 5
    table["y"] = signal + 0.5 * rng.normal(size=n)
    table["vote"] = np.where(table["y"] + rng.logistic(size=n) > 1.5, "yes", "no")
    table["law"] = time >= 6 + unit % 6
    table["events"] = np.exp(table["y"] / 2).round()
    table["grade"] = pd.cut(table["y"], [-np.inf, 1, 3, np.inf], labels=["low", "mid", "high"])
    return table[np.arange(n) % 11 != 3].reset_index(drop=True)


def _cases():
    small, large = _table(12, 6), _table(24, 10)
    dated = small.assign(time=pd.to_datetime(small["time"].astype(str)))
    dated.loc[4, "x"] = np.nan
    dated.index = pd.period_range("1990", periods=len(dated), freq="M", name="month")

    def case(estimator, table, columns, outcome="y", weighted=False):
        weights = table["weight"] if weighted else None
        return Case(estimator, table[columns.split()], table[outcome], weights)

    def stack(**params):
        return sg.StackedRegressionPoststratifier("unit", random_state=0, **params)

    panel, classifier, rd = sg.PanelGPRegressor, sg.PanelGPClassifier, sg.GPRegressionDiscontinuity
    own = (
        1.0 * Columns("x", Derivative(RBF(), 0) + DotProduct() ** 2)
        + UnitIndicator("unit") * Columns("time", ExpSineSquared(1.0, 4.0))
        + Columns("x", Matern(nu=2.5))
    )
    did = sg.GPDifferenceInDifferences
    ids, survey = ("unit", "time"), "unit kind took north"
    cases = {
        "panel": case(panel(*ids), small, "unit time x kind"),
        "panel_low_rank": case(panel(*ids), large, "unit time x", weighted=True),
        "panel_dates": case(panel(*ids, missing="drop"), dated, "unit time x"),
        "panel_space": case(panel(*ids, coords=("north", "east")), small, "unit time x north east"),
        "panel_kernel": case(panel(*ids, kernel=own, optimizer=None), small, "unit time x"),
        "panel_integrated": case(panel("unit", integrate=True), small[:20], "unit x"),
        "panel_chain": case(panel(time="time", optimizer=None), _table(1, 350), "time x"),
        "fixed_effects": case(panel.linear("fixed", *ids), small, "unit time x kind"),
        "classifier": case(classifier(*ids), small, "unit time x", "vote", weighted=True),
        "classifier_low_rank": case(classifier(*ids), large, "unit time x", "vote"),
        "counts": case(
            sg.PanelGPCountRegressor(*ids, exposure="weight"), small, "unit time x weight", "events"
        ),
        "ordinal": case(sg.PanelGPOrdinalClassifier(*ids), small, "unit time x", "grade"),
        "skewed": case(
            panel(*ids, cluster="kind"), large.assign(x=np.exp(large["x"])), "unit time x kind"
        ),
        "stack_answers": case(stack(cluster="time"), large, f"{survey} time", "grade"),
        "policy": case(did(*ids, "law"), large, "unit time law x", weighted=True),
        "series": case(did(None, "time", "law"), large.query("unit == 'u0'"), "time law x"),
        "sharp": case(rd("x"), large, "x kind"),
        "fuzzy": case(rd("x", treatment="took", cluster="unit"), large, "x took unit", "y", True),
        "plug_in": case(rd("x", 0.1, method="global", donut=0.02), large, "x"),
        "stack": case(stack(), large, survey, "vote"),
        "stack_numeric": case(
            stack(estimators=[sg.MultilevelLearner(), Ridge()]), large, survey, weighted=True
        ),
    }
    for name in ("Multilevel", "DeepMultilevel", "Lasso", "Neighbors", "Forest", "Boosting"):
        learner = getattr(sg, f"{name}Learner")("unit", random_state=0)
        cases[f"{name.lower()}_learner"] = case(learner, small, survey)
    return cases


CASES = _cases()


def _ask(model, X):
    """Yield the name and the answer of every method that a model has."""
    some = X.iloc[::13]
    if is_classifier(model):
        yield "predict", model.predict_proba(some)
    else:
        yield "predict", model.predict(some)
    if hasattr(model, "marginal_effects"):
        yield "marginal_effects", model.marginal_effects()
        yield "row effects", model.marginal_effects(some, average=False)
        yield "grouped effects", model.marginal_effects(by=np.arange(len(X)) % 2)
    if hasattr(model, "response_curve"):
        yield "first_difference", model.first_difference("x", -0.5, 1)
        yield "response_curve", model.response_curve("x", [0, 1])
        yield "components", model.components(some)
        yield "evidence", [model.log_marginal_likelihood_value_, model.bic_]
    if hasattr(model, "sample_y"):
        yield "new unit", model.predict(some.assign(unit="new"), return_std=True)
        yield "covariance", model.predict(some[:3], return_cov=True, include_noise=True)[1]
        yield "outcome_weights", model.outcome_weights(some[:1]).to_numpy()[:, :5]
        yield (
            "held_out_residuals",
            model.held_out_residuals("unit" if model.unit else "row").to_numpy()[:5],
        )
    if hasattr(model, "event_study"):
        yield "event_study", model.event_study()
    if hasattr(model, "power"):
        yield "jump", model.first_difference()
        yield "std", model.predict(some.assign(x=3 * some["x"]), True, include_noise=True)
    if hasattr(model, "poststratify"):
        frame = sg.frame_from_microdata(X)
        yield "poststratify", model.poststratify(frame)
        known = {"low": 0.3, "mid": 0.3, "high": 0.4} if len(model.answers_) > 2 else 0.4
        yield "calibrated", model.poststratify(frame, by="kind", calibrate_to=known)
        yield "group_difference", model.group_difference(frame, "unit", "u1", "u2")
        yield "stack_weights", model.stack_weights_


def answers(model, X):
    """Return the numbers in a fitted model's answers, as one flat array for each question."""
    return {
        name: np.ravel(found[NUMBERS] if isinstance(found, pd.DataFrame) else found).astype(float)
        for name, found in _ask(model, X)
    }


def libraries():
    """Return the versions that decide which trees are grown."""
    return {name: version(name) for name in ("numpy", "scikit-learn", "xgboost")}


def write_answers(path, models):
    """Store the answers of some fitted cases, one question to a line."""
    lines = [f'"libraries": {json.dumps(libraries())}']
    for case, model in models.items():
        for name, numbers in answers(model, CASES[case].X).items():
            rounded = [float(f"{number:.10g}") for number in numbers]
            lines.append(f'"{case}/{name}": {json.dumps(rounded)}')
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_answers(path):
    return json.loads(path.read_text(encoding="utf-8"))
