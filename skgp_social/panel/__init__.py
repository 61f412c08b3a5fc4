"""Gaussian processes for panel data (Prati, Chen, Montgomery and Garnett 2023)."""

from ._classifier import PanelGPClassifier
from ._compare import compare
from ._prior import panel_kernel
from ._regressor import PanelGPRegressor

__all__ = ["PanelGPClassifier", "PanelGPRegressor", "compare", "panel_kernel"]
