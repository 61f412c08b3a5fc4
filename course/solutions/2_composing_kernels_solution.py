"""
Solution: composing kernels
===========================

A kernel over time alone would be one trend that all units share. The indicator makes the units'
trends independent.
"""

from sklearn.gaussian_process.kernels import RBF

from skgp_social.kernels import Columns, UnitIndicator


def answer(surface):
    return surface + 1.0 * UnitIndicator("unit") * Columns("time", RBF())
