"""Every public call on a fitted model, by name."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import skgp_social as sg
from skgp_social import plots

plt.switch_backend("agg")
# For the calls whose results grow with the square of the rows.
SOME_ROWS = 200


def drawn(display):
    display.figure_.canvas.draw()
    plt.close(display.figure_)


def common(model, X, y, variable, **_):
    pipeline = make_pipeline(FunctionTransformer().fit(X), model)
    found = {"fit": lambda: clone(model).fit(X, y), "predict": lambda: model.predict(X)}
    audiences = {
        "averaged": {},
        "per row": {"average": False},
        "in 10 groups": {"by": np.arange(len(y)) % 10},
        "in groups of 10": {"by": np.arange(len(y)) // 10},
    }
    for name, how in audiences.items():
        found[f"slope {name}"] = lambda how=how: model.marginal_effects(
            X, variables=variable, horizon=0, **how
        )
        found[f"difference {name}"] = lambda how=how: model.first_difference(
            variable, 0, 1, X, horizon=0, **how
        )
    return found | {
        "all effects": lambda: model.marginal_effects(X),
        "slope through a pipeline": lambda: sg.marginal_effects(pipeline, X, variables=variable),
        "effects plot": lambda: drawn(
            plots.EffectsDisplay.from_estimator(model, X, variables=variable)
        ),
        "summary": lambda: str(model.summary()),
    }


def panel(model, X, variable, **_):
    other = "x0" if isinstance(variable, str) else variable - 1
    found = {
        "slope at six horizons": lambda: model.marginal_effects(
            X, variables=variable, horizon=range(6)
        ),
        "second difference": lambda: model.second_difference((variable, 0, 1), (other, 0, 1), X),
        "components": lambda: model.components(X),
        "response curve plot": lambda: drawn(
            plots.ResponseCurveDisplay.from_estimator(model, variable)
        ),
    }
    if is_classifier(model):
        return found | {"predict with uncertainty": lambda: model.predict_proba(X)}
    found["predict with uncertainty"] = lambda: model.predict(X, return_std=True)
    if not isinstance(model, sg.PanelGPRegressor):
        return found
    return found | {
        "held-out residuals": model.held_out_residuals,
        "sample_y, 200 rows": lambda: model.sample_y(X[:SOME_ROWS], 100),
        "outcome weights, 200 rows": lambda: model.outcome_weights(X[:SOME_ROWS]),
        "unit trends plot": lambda: drawn(plots.UnitTrendsDisplay.from_estimator(model, X)),
    }


def discontinuity(model, X, y, **_):
    return {
        "fit and jump": lambda: clone(model).fit(X, y).first_difference(),
        "predict with uncertainty": lambda: model.predict(X, return_std=True),
        "slope of the score in 10 groups": lambda: model.marginal_effects(
            X, variables=model.running, by=np.arange(len(y)) % 10
        ),
        "robustness": model.robustness,
        "power, 10 draws": lambda: model.power(1.0, n_draws=10, random_state=0),
        "discontinuity plot": lambda: drawn(plots.DiscontinuityDisplay.from_estimator(model)),
    }


def survey(model, frame, count, **_):
    return {
        "poststratify": lambda: model.poststratify(frame, count=count),
        "poststratify, calibrated": lambda: model.poststratify(
            frame, count=count, calibrate_to=0.5
        ),
        "sample estimates": lambda: model.sample_estimates(frame, count=count),
        "group difference": lambda: model.group_difference(frame, model.area, 0, 1, count=count),
        "compare learners": lambda: model.compare_learners(frame, count=count),
        "areas plot": lambda: drawn(
            plots.AreaEstimatesDisplay.from_estimator(model, frame, count=count)
        ),
    }


def policy(model, X, y, **_):
    return {
        "fit": lambda: clone(model).fit(X, y),
        "fit and mean effect": lambda: clone(model).fit(X, y).first_difference(),
        "predict": lambda: model.predict(X),
        "effects by cohort": lambda: model.first_difference(by="cohort"),
        "event study": model.event_study,
        "counterfactual": model.counterfactual,
        "robustness": model.robustness,
        "summary": lambda: str(model.summary()),
        "event study plot": lambda: drawn(plots.EventStudyDisplay.from_estimator(model)),
    }


def calls(kind, case):
    """Return the calls for a `case` whose model is fitted."""
    if kind == "policy":
        return policy(**case._asdict())
    own = {"panel": panel, "discontinuity": discontinuity, "survey": survey}[kind]
    return common(**case._asdict()) | own(**case._asdict())
