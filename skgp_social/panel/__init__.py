"""Gaussian processes for panel data (Prati, Chen, Montgomery and Garnett 2023)."""

from ._classifier import PanelGPClassifier, PanelGPOrdinalClassifier
from ._compare import compare
from ._counts import PanelGPCountRegressor
from ._prior import panel_kernel
from ._regressor import PanelGPRegressor

__all__ = [
    "PanelGPClassifier",
    "PanelGPCountRegressor",
    "PanelGPOrdinalClassifier",
    "PanelGPRegressor",
    "compare",
    "panel_kernel",
]
