"""Gaussian processes for panel data (Prati, Chen, Montgomery and Garnett 2023)."""

from ._prior import panel_kernel
from ._regressor import PanelGPRegressor

__all__ = ["PanelGPRegressor", "panel_kernel"]
