"""Gaussian processes and poststratification for social science, as scikit-learn estimators."""

from . import datasets, kernels
from .panel import PanelGPRegressor, panel_kernel
from .rd import GPRegressionDiscontinuity

__all__ = ["GPRegressionDiscontinuity", "PanelGPRegressor", "datasets", "kernels", "panel_kernel"]
