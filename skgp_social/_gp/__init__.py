"""Gaussian-process numerics on arrays: solvers, the hyperparameter search, the posterior."""
