"""Joint estimates, their named parts of variance, and the one rule that joins those."""

from .covariance import Covariance, Deferred, Root, SparseRoot, independent
from .estimates import Estimates, check_level
from .joint import JointEstimates, WaldTest
from .rule import VarianceRule
from .sandwich import ClusterScores

__all__ = [
    "ClusterScores",
    "Covariance",
    "Deferred",
    "Estimates",
    "JointEstimates",
    "Root",
    "SparseRoot",
    "VarianceRule",
    "WaldTest",
    "check_level",
    "independent",
]
