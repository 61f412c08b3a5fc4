"""Gaussian processes and poststratification for social science, as scikit-learn estimators."""

from . import datasets, kernels, model_selection
from ._effects.pipelines import first_difference, marginal_effects
from ._effects.publishing import effects_table
from ._storage import format_1
from ._storage.estimator import publish
from ._version import __version__
from .did import GPDifferenceInDifferences
from .panel import (
    PanelGPClassifier,
    PanelGPCountRegressor,
    PanelGPOrdinalClassifier,
    PanelGPRegressor,
    compare,
    panel_kernel,
)
from .rd import GPRegressionDiscontinuity
from .srp import (
    BoostingLearner,
    DeepMultilevelLearner,
    ForestLearner,
    LassoLearner,
    MultilevelLearner,
    NeighborsLearner,
    StackedRegressionPoststratifier,
    frame_from_microdata,
    synthetic_frame,
)

__all__ = [
    "BoostingLearner",
    "DeepMultilevelLearner",
    "ForestLearner",
    "GPDifferenceInDifferences",
    "GPRegressionDiscontinuity",
    "LassoLearner",
    "MultilevelLearner",
    "NeighborsLearner",
    "PanelGPClassifier",
    "PanelGPCountRegressor",
    "PanelGPOrdinalClassifier",
    "PanelGPRegressor",
    "StackedRegressionPoststratifier",
    "__version__",
    "compare",
    "datasets",
    "effects_table",
    "first_difference",
    "frame_from_microdata",
    "kernels",
    "marginal_effects",
    "model_selection",
    "panel_kernel",
    "synthetic_frame",
]

publish(__name__, globals())
format_1.provide_names()
