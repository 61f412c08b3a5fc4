"""Factorisations of the covariance, behind one interface. The dense one is the oracle."""

from .base import Conditioned, Projection, Solver
from .blocks import factor_blocks
from .low_rank import LowRank
from .selection import SOLVERS, Factoriser, factorise_again

__all__ = [
    "SOLVERS",
    "Conditioned",
    "Factoriser",
    "LowRank",
    "Projection",
    "Solver",
    "factor_blocks",
    "factorise_again",
]
