"""The stack's learners. Each also works alone, as a scikit-learn regressor."""

from ._base import SurveyLearner
from ._boosting import BoostingLearner
from ._forest import ForestLearner
from ._lasso import LassoLearner
from ._multilevel import DeepMultilevelLearner, MultilevelLearner
from ._neighbors import NeighborsLearner

__all__ = [
    "BoostingLearner",
    "DeepMultilevelLearner",
    "ForestLearner",
    "LassoLearner",
    "MultilevelLearner",
    "NeighborsLearner",
    "SurveyLearner",
]
