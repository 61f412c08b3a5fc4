"""Factorisations of the covariance, behind one interface. The dense one is the oracle."""

from .base import Conditioned, Projection, Solver
from .low_rank import LowRank
from .selection import (
    MOST_DENSE_ROWS,
    SOLVERS,
    Factoriser,
    factor_local,
    factorise_again,
    opaque_kernels,
)

__all__ = [
    "MOST_DENSE_ROWS",
    "SOLVERS",
    "Conditioned",
    "Factoriser",
    "LowRank",
    "Projection",
    "Solver",
    "factor_local",
    "factorise_again",
    "opaque_kernels",
]
