"""Results stay as they were, unless a change is meant to alter them."""

import pytest
from numpy.testing import assert_allclose
from pinned.cases import CASES, FOLDER, answers, libraries, read_answers

PINNED = read_answers(FOLDER / "results.json")
OF_LOW_RANK = {"panel_low_rank", "classifier_low_rank", "panel_chain", "skewed"}
WITH_TREES = {"stack", "stack_answers", "forest_learner", "boosting_learner"}


@pytest.mark.parametrize("case", CASES)
def test_results_are_the_pinned_ones(case):
    if case in WITH_TREES and PINNED["libraries"] != libraries():
        pytest.skip("Other versions of the libraries grow other trees.")
    # Rounding can break a tie between pivots, which moves a low-rank fit within its tolerance.
    tolerance = 2e-4 if case in OF_LOW_RANK else 1e-6
    for question, found in answers(CASES[case].fit(), CASES[case].X).items():
        assert_allclose(found, PINNED[f"{case}/{question}"], 1e-6, tolerance, err_msg=question)
