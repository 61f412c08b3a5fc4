"""A check of intervals that fails if they are too short, and if they are too long."""

import numpy as np


def assert_calibrated(table, truth, least_coverage=0.875, least_z=0.7):
    """`least_z` bounds the root mean square of error over standard error, which should be one."""
    coverage = np.mean((table["conf_low"] <= truth) & (truth <= table["conf_high"]))
    z = np.sqrt(np.mean(((table["estimate"] - truth) / table["std_error"]) ** 2))
    assert coverage >= least_coverage, f"The intervals cover {coverage:.1%}."
    assert z >= least_z, f"The standard errors are {1 / z:.2f} times the errors."
