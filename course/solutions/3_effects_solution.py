"""
Solution: effects and their uncertainty
=======================================

Both predictions share the doubt about the unit's trend, and it cancels. Without the covariance,
the standard error is several times too large.
"""

import numpy as np
import pandas as pd


def answer(model, row):
    _, cov = model.predict(pd.concat([row.assign(x0=1.0), row.assign(x0=0.0)]), return_cov=True)
    return np.sqrt(cov[0, 0] + cov[1, 1] - 2 * cov[0, 1])
