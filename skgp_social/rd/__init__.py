"""Regression discontinuity with Gaussian processes (Ornstein and Duck-Mayr 2020)."""

from ._estimator import GPRegressionDiscontinuity

__all__ = ["GPRegressionDiscontinuity"]
