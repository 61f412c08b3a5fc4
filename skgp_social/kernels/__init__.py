"""Kernels that extend scikit-learn's with columns, units and slopes."""

from .._storage.estimator import publish
from ._columns import Columns, UnitIndicator
from ._derivative import Derivative

__all__ = ["Columns", "Derivative", "UnitIndicator"]

publish(__name__, globals())
