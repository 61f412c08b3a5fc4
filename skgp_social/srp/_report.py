"""The summary of a stack."""

from typing import Any

import pandas as pd

from .._data import Design, listing
from .._reporting import Summary
from ._stack import Stack


def summarise(design: Design, stack: Stack, positive_label: Any) -> Summary:
    """Describe the survey, and tabulate the learners."""
    encoding, facts = stack.encoding, design.facts()
    facts["Outcome"] = f"the share of {positive_label!r}" if design.binary else "numeric"
    if encoding.n_answers:
        facts["Outcome"] = f"the shares of {listing(design.answers, most=12)}"
    if (clusters := design.codes("cluster")) is not None:
        facts["Clusters"] = f"{clusters.max() + 1:,}"
    facts["Areas with respondents"] = f"{encoding.n_areas:,}"
    for title, of_area in (("Predictors of people", False), ("Predictors of areas", True)):
        places = sorted(p.position for p in encoding.predictors if p.of_area == of_area)
        facts[title] = ", ".join(str(encoding.schema.names[i]) for i in places) or "none"
    table = {
        "learner": [*stack.names, "stack"],
        encoding.likelihood.loss_name: stack.losses,
        "weight": [*stack.weights, 1.0],
        "settings": [*map(_in_words, stack.settings), ""],
    }
    title = "Stacked regression and poststratification"
    return Summary(title, facts, {"Learners, out of fold": pd.DataFrame(table)})


def _in_words(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )
