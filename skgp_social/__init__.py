"""Gaussian processes and poststratification for social science, as scikit-learn estimators."""

from . import datasets, kernels
from ._design.census import frame_from_microdata, synthetic_frame
from .panel import PanelGPRegressor, panel_kernel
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
    "PanelGPRegressor",
    "StackedRegressionPoststratifier",
    "datasets",
    "frame_from_microdata",
    "kernels",
    "panel_kernel",
    "synthetic_frame",
]
