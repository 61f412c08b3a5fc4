"""Whether a study identifies the effect at its cutoff, and its covariates' effects."""

import numpy as np

from .._arrays.span import Span
from .._data import Design, plain
from .._effects import Identification
from .._typing import Array
from ._study import FEWEST_DISTINCT, Study

# A covariate's jump is measured on this share of the rows, or on so many if that is more.
_NEAR_SHARE, _NEAR_ROWS = 0.2, 200
# It is refused if it is this large, and this many standard errors.
_LARGE_JUMP, _CERTAIN = 0.25, 6


def obstacle(study: Study) -> str | None:
    """Say why the effect at the cutoff cannot be estimated, if it cannot."""
    untreated, treated = study.n_distinct
    if min(untreated, treated) < FEWEST_DISTINCT:
        return (
            f"each side of the cutoff needs at least {FEWEST_DISTINCT} distinct values of the "
            f"running variable, but the untreated side has {untreated:,} and the treated side "
            f"{treated:,}"
        )
    for name, values in (("outcome", study.y), ("treatment", study.take_up)):
        if values is not None and np.ptp(values) == 0:
            return f"the {name} is constant: {plain(values[0])} in all {len(values):,} rows"
    if all(np.ptp(study.y[rows]) == 0 for rows in study.sides):
        return "the outcome is constant on each side of the cutoff, so it only marks the side"
    if min(map(study.count_clusters, study.sides)) < 2:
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


def refuse_treatment_as_covariate(design: Design, study: Study) -> None:
    """Refuse a covariate with two values that jumps at the cutoff, as only a treatment can.

    One that equals the side exactly is a function of the running variable, and does no harm.
    """
    schema = design.schema
    names = [schema.names[i] for i in schema.covariates for _ in schema.feature_columns(i)]
    for name, values in zip(names, study.covariates.T, strict=True):
        flags = values == values.max()
        if (
            not np.all(flags | (values == values.min()))
            or np.ptp(1 * (flags == study.treated)) == 0
        ):
            continue
        near = study.nearest(max(int(_NEAR_SHARE * len(flags)), _NEAR_ROWS))
        side, score = study.treated[near], study.score[near] / (np.ptp(study.score[near]) or 1.0)
        regressors = np.column_stack([side, ~side, side * score, ~side * score])
        weights = [1, -1, 0, 0] @ (inverse := np.linalg.pinv(regressors))
        residuals = flags[near] - regressors @ (inverse @ flags[near])
        size, error = abs(weights @ flags[near]), np.linalg.norm(weights) * residuals.std()
        if len(side) >= _NEAR_ROWS / 4 and size > max(_LARGE_JUMP, _CERTAIN * error):
            raise ValueError(
                f"The covariate {name!r} jumps by {size:.0%} at the cutoff, so it was not fixed "
                f"before treatment. If it is the treatment received, pass treatment={name!r}. "
                "Otherwise drop it, and test its balance as an outcome."
            )
