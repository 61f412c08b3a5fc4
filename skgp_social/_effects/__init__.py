"""What every estimator declares about its fit, and the effect methods that are built on that."""

from .changes import Change, Contrast, Horizon, Identification
from .estimator import Estimator, ScoreMixin, fitted_model, read_rows
from .methods import EffectsEstimator
from .protocol import EffectModel, FittedModel, Lasting

__all__ = [
    "Change",
    "Contrast",
    "EffectModel",
    "EffectsEstimator",
    "Estimator",
    "FittedModel",
    "Horizon",
    "Identification",
    "Lasting",
    "ScoreMixin",
    "fitted_model",
    "read_rows",
]
