"""From the encoded columns to a study: who is treated, and what counts as a covariate."""

import operator
from dataclasses import dataclass

import numpy as np

from .._design import Design, Schema
from .._typing import Array, Mask
from ._study import Study

RULES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


def _same_number(a: Array, b: Array) -> Mask:
    """Flag pairs that differ only by rounding, or because one was stored as float32."""
    gaps = np.abs(a - b)
    same = gaps <= 4 * np.spacing(np.abs(b))
    near = np.flatnonzero(~same & (gaps <= 1e-7 * np.abs(b)))
    for stored, typed in ((a[near], b[near]), (b[near], a[near])):
        narrow = stored.astype("f4")
        same[near] |= (narrow == stored) & (narrow.astype(str).astype(float) == typed)
    return same


@dataclass(frozen=True)
class Assignment:
    """The rule that treats a row. `cutoff` is zero if each row brings its own."""

    schema: Schema
    rule: str
    cutoff: float
    cluster_role: str

    def sides(self, values: Array) -> tuple[Array, Mask]:
        """Return each row's running variable minus its cutoff, and whether it is treated."""
        roles = self.schema.roles
        running = values[:, roles["running"]]
        cutoff = values[:, roles["cutoff"]] if "cutoff" in roles else np.array([self.cutoff])
        score = running - cutoff
        score[_same_number(running, np.broadcast_to(cutoff, running.shape))] = 0.0
        return score, RULES[self.rule](score, 0.0)

    def covariates(self, values: Array) -> Array:
        """Return the covariates, with categories as indicators."""
        return self.schema.expand(values)[:, self.schema.covariate_features]

    def study(self, design: Design) -> Study:
        """Return the training data as a study."""
        values = design.rows.values
        return Study(
            *self.sides(values),
            design.y,
            self.covariates(values),
            np.ones(len(values)) if design.weights is None else design.weights,
            design.role("treatment"),
            design.codes(self.cluster_role),
        )
