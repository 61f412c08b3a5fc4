"""Gaussian processes on arrays, in layers: a model, its solvers, its posterior, and fitting."""
