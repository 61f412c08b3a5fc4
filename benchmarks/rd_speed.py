"""Fit plus effect beside rdrobust with the variance that is like ours, on one thread."""

from harness import peak_megabytes, show, timed
from peers import rdrobust
from rd_accuracy import ours

from skgp_social.datasets import make_rd


def measure(n):
    X, y = make_rd("cct_lee", n=n, random_state=0)
    seconds = timed(lambda: ours(X, y))[1]
    return {
        "rows": n,
        "seconds": seconds,
        "x rdrobust": timed(lambda: rdrobust(y, X["x"], vce="hc1"))[1] / seconds,
        "peak MB": peak_megabytes(lambda: ours(X, y)),
    }


if __name__ == "__main__":
    measure(1000)  # The first call imports rdrobust.
    show("Regression discontinuity", [measure(10**k) for k in range(3, 7)])
