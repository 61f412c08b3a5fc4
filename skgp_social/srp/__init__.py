"""Stacked regression and poststratification (Ornstein 2019)."""

from ._estimator import StackedRegressionPoststratifier
from ._frames import frame_from_microdata, synthetic_frame
from .learners import (
    BoostingLearner,
    DeepMultilevelLearner,
    ForestLearner,
    LassoLearner,
    MultilevelLearner,
    NeighborsLearner,
)

__all__ = [
    "BoostingLearner",
    "DeepMultilevelLearner",
    "ForestLearner",
    "LassoLearner",
    "MultilevelLearner",
    "NeighborsLearner",
    "StackedRegressionPoststratifier",
    "frame_from_microdata",
    "synthetic_frame",
]
