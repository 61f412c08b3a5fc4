"""The saved format of estimators, and its migrations."""

from .estimator import SavedEstimator
from .records import stored

__all__ = ["SavedEstimator", "stored"]
