"""
Solution: stacking and poststratification
=========================================

The stack is rarely far behind its best learner, and nobody knows in advance which learner that
will be.
"""

import pandas as pd


def answer(model, frame):
    totals = pd.DataFrame({"sum": model.predict(frame) * frame["count"], "people": frame["count"]})
    totals = totals.groupby(frame["area"]).sum()
    return totals["sum"] / totals["people"]
