"""Difference-in-differences, synthetic control and interrupted series."""

from ._estimator import GPDifferenceInDifferences

__all__ = ["GPDifferenceInDifferences"]
