"""What every estimator declares about its fit, and the effect methods that are built on that."""

from .changes import Change, Contrast, Identification
from .estimator import Estimator, ScoreMixin, fitted_model, read_rows
from .methods import EffectsEstimator
from .protocol import EffectModel, FittedModel

__all__ = [
    "Change",
    "Contrast",
    "EffectModel",
    "EffectsEstimator",
    "Estimator",
    "FittedModel",
    "Identification",
    "ScoreMixin",
    "fitted_model",
    "read_rows",
]
