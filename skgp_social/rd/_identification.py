"""Whether a study identifies the effect at its cutoff, and its covariates' effects."""

import numpy as np

from .._arrays.span import Span
from .._data import Design, plain
from .._effects import Identification
from .._typing import Array
from ._study import FEWEST_DISTINCT, Study


def obstacle(study: Study) -> str | None:
    """Say why the effect at the cutoff cannot be estimated, if it cannot."""
    untreated, treated = study.count_distinct(FEWEST_DISTINCT)
    if min(untreated, treated) < FEWEST_DISTINCT:
        untreated, treated = study.count_distinct(len(study.y))
        return (
            f"each side of the cutoff needs at least {FEWEST_DISTINCT} distinct values of the "
            f"running variable, but the untreated side has {untreated:,} and the treated side "
            f"{treated:,}"
        )
    for name, values in (("outcome", study.y), ("treatment", study.take_up)):
        if values is not None and np.ptp(values) == 0:
            return f"the {name} is constant: {plain(values[0])} in all {len(values):,} rows"
    sides = ~study.treated, study.treated
    if all(np.ptp(study.y[rows]) == 0 for rows in sides):
        return "the outcome is constant on each side of the cutoff, so it only marks the side"
    if min(map(study.count_clusters, sides)) < 2:
        return "each side of the cutoff needs at least 2 clusters"
    return None


def refusal(design: Design, study: Study, cutoff: object) -> str | None:
    """Return any `obstacle` as a message, with the running variable's range."""
    if (problem := obstacle(study)) is None:
        return None
    position = design.schema.roles["running"]
    column, values = design.schema.columns[position], design.rows.values[:, position]
    low, high = map(plain, column.decode(np.array([values.min(), values.max()])))
    return (
        f"There is no effect to estimate: {problem}. {column.name!r} runs from {low} to "
        f"{high}, and the cutoff is {cutoff}."
    )


def identify(design: Design, span: Span, position: int, direction: Array) -> Identification:
    """Say whether a covariate varies apart from the others and from the running variable."""
    schema = design.schema
    features = np.array(schema.covariate_features, int)
    moved = direction[features]
    if not moved.any() or not len(hidden_by := features[span.confounders(moved)]):
        return Identification()
    on_its_own = set(hidden_by) <= set(schema.feature_columns(position))
    if on_its_own and np.ptp(design.rows.values[:, position]):
        return Identification(False, "it is a function of the running variable")
    return Identification.collinear(schema, position, hidden_by)
