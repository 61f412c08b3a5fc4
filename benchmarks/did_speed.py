"""The fit and the mean effect with its interval, beside the estimators of diff-diff.

Usage: python benchmarks/did_speed.py [most rows]
"""

import sys
import warnings

import diff_diff
from harness import peak_megabytes, show, timed

from skgp_social import GPDifferenceInDifferences
from skgp_social.datasets import make_did


def with_onsets(X, y):
    onset = X["time"].where(X["treated"] == 1).groupby(X["unit"]).transform("min").fillna(0)
    return X.assign(y=y, onset=onset.astype(int), ever=1 * (onset > 0))


def peers(X, y):
    """Synthetic DiD takes one date of adoption, so it gets the last cohort and the controls."""
    data = with_onsets(X, y)
    onset, arguments = data["onset"], (data, "y", "unit", "time", "onset")
    yield "Callaway and Sant'Anna", lambda: diff_diff.CallawaySantAnna().fit(*arguments)
    yield "imputation", lambda: diff_diff.ImputationDiD().fit(*arguments)
    if len(X) <= 10_000:
        block, after = data[onset.isin([0, onset.max()])], X["time"][X["time"] >= onset.max()]
        model = diff_diff.SyntheticDiD(n_bootstrap=50, seed=0)
        yield "synthetic", lambda: model.fit(block, "y", "ever", "unit", "time", sorted(set(after)))


def measure(n_rows, n_periods):
    X, y = make_did(n_units=n_rows // n_periods, n_periods=n_periods, random_state=0)

    def ours():
        return GPDifferenceInDifferences("unit", "time", "treated").fit(X, y).first_difference()

    seconds = timed(ours)[1]
    row = {"rows": n_rows, "periods": n_periods, "seconds": seconds, "MB": peak_megabytes(ours)}
    return row | {name: timed(job, 0.5)[1] / seconds for name, job in peers(X, y)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 10**6
    sizes = [n for n in (2000, 10_000, 100_000, 10**6) if n <= most]
    show("Times as fast as each peer", [measure(n, t) for n in sizes for t in (10, 40)])
