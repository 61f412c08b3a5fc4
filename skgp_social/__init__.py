"""Gaussian processes and poststratification for social science, as scikit-learn estimators."""

from . import datasets, kernels, model_selection
from ._design.census import frame_from_microdata, synthetic_frame
from ._effects.pipelines import first_difference, marginal_effects
from ._effects.publishing import effects_table
from .panel import PanelGPClassifier, PanelGPRegressor, compare, panel_kernel
from .rd import GPRegressionDiscontinuity
from .srp import (
    BoostingLearner,
    DeepMultilevelLearner,
    ForestLearner,
    LassoLearner,
    MultilevelLearner,
    NeighborsLearner,
    StackedRegressionPoststratifier,
)

__all__ = [
    "BoostingLearner",
    "DeepMultilevelLearner",
    "ForestLearner",
    "GPRegressionDiscontinuity",
    "LassoLearner",
    "MultilevelLearner",
    "NeighborsLearner",
    "PanelGPClassifier",
    "PanelGPRegressor",
    "StackedRegressionPoststratifier",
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
