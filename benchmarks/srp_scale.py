"""The stack's time as the survey grows, and its memory on a frame of a million cells."""

import numpy as np
from harness import peak_megabytes, show, timed

from skgp_social import StackedRegressionPoststratifier, frame_from_microdata
from skgp_social.datasets import fetch_ces

X, y = fetch_ces(return_X_y=True)
model, frame = StackedRegressionPoststratifier("abb", random_state=0), frame_from_microdata(X)


def seconds(n):
    survey = X.sample(n, random_state=0)
    return timed(lambda: model.fit(survey, y[survey.index]).poststratify(frame))[1]


if __name__ == "__main__":
    show(
        "Fit and poststratify", [{"respondents": n, "seconds": seconds(n)} for n in (30_000, 3000)]
    )
    cells = frame.iloc[np.arange(10**6) % len(frame)].reset_index(drop=True)
    cells["abb"] += (cells.index // len(frame)).astype(str).where(cells.index >= len(frame), "")
    megabytes, time = timed(lambda: peak_megabytes(lambda: model.poststratify(cells)), budget=0)
    show("A million cells", [{"seconds": time, "peak MB": megabytes}])
