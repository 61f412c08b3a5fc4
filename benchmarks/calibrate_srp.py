"""Choose the deep model's prior for predictions, and judge it on held-out outcomes.

Usage: python benchmarks/calibrate_srp.py [draws]
"""

import sys
from itertools import product

import ces
import numpy as np
import pandas as pd
from harness import show, simulate

from skgp_social import StackedRegressionPoststratifier
from skgp_social._effects import fitted_model
from skgp_social.srp._mixed_fit import MixedModelFitter, Prior
from skgp_social.srp._survey import read_survey
from skgp_social.srp._terms import Terms

PRIORS = [Prior(*values) for values in product([0.35, 0.7], [0.3, 1.0], [0.1, 0.2], [1, 2])]
# The accuracy benchmark uses the seeds below this.
FIRST_SEED = 1000


def draw(seed, outcome):
    """Return each prior's error within the stack, over that of the classical multilevel model."""
    X, y, frame, truth = ces.survey(FIRST_SEED + seed, (1500, 3000)[seed % 2], outcome)
    model = fitted_model(StackedRegressionPoststratifier("area", random_state=0).fit(X, y))
    cells = model.population(frame, "count")
    groups, labels = cells.groups(None)
    sums = groups.matrix.tocsr()[pd.Index(labels["area"]).get_indexer(truth.index)]
    each, weights = model.stack.each(cells.rows.values) @ sums.T, model.stack.weights
    survey = read_survey(X, y, None, "area", "raise", 5, 0)[1]
    terms, rows = Terms.of(survey.encoding, survey.values, deep=True, smooth=True), []
    for prior in PRIORS:
        each[1] = sums @ MixedModelFitter(survey, terms, prior).fit().predict(cells.rows.values)
        errors = np.abs([weights @ each, each[0]] - truth.to_numpy()).mean(axis=1)
        rows.append(
            {"prior": str(prior), "outcome": outcome, "ours": errors[0], "classical": errors[1]}
        )
    return rows


if __name__ == "__main__":
    n_draws = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    draws = pd.concat(simulate(draw, n_draws, outcome) for outcome in ces.OUTCOMES)
    means = draws.groupby(["prior", "outcome"]).mean()
    ratios = (means["ours"] / means["classical"]).unstack()
    show("Error over the classical model's", ratios.assign(all=ratios.mean(axis=1)).reset_index())
    chosen = {name: ratios.drop(columns=name).mean(axis=1).idxmin() for name in ratios}
    rows = [
        {"outcome": name, "prior": prior, "error": ratios[name][prior]}
        for name, prior in chosen.items()
    ]
    show("Each outcome, under the prior that is best on the others", rows)
