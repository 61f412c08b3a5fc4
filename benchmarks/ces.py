"""Surveys drawn from the CES. Everyone in it is the frame, and large states' means the truth."""

from functools import cache

import pandas as pd

from skgp_social import frame_from_microdata
from skgp_social.datasets import fetch_ces

OUTCOMES = {
    "defund police": ("defund_police", 1),
    "homeowner": ("homeowner", 1),
    "parent": ("parent", 1),
    "military household": ("military_household", 1),
    "rural": ("urban", "Rural"),
    "very religious": ("pew_religimp", "Very_important"),
}
QUESTIONS = {
    "urban": pd.CategoricalDtype(["Rural", "Suburban", "Urban"]),
    "pew_religimp": pd.CategoricalDtype(
        ["Not_at_all_important", "Not_too_important", "Somewhat_important", "Very_important"],
        ordered=True,
    ),
}
FEWEST_RESPONDENTS = 500


@cache
def population():
    ces = fetch_ces()
    X = ces.data.rename(columns={"abb": "area"})
    return X, ces.frame, frame_from_microdata(X)


def state_means(y):
    states = y.groupby(population()[0]["area"])
    return states.mean()[states.size() >= FEWEST_RESPONDENTS]


def survey(seed, n, outcome):
    """Return X, y, the frame and the truth."""
    (X, everything, frame), (column, answer) = population(), OUTCOMES[outcome]
    y, rows = (everything[column] == answer).astype(int), X.sample(n, random_state=seed).index
    return X.loc[rows], y[rows], frame, state_means(y)
