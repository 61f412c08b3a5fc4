"""From the encoded columns to a study: who is treated, and what counts as a covariate."""

import operator
from dataclasses import dataclass

import numpy as np

from .._design import Design, Schema
from .._typing import Array, Mask
from ._study import Study

RULES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Assignment:
    """The rule that treats a row. `cutoff` is zero if each row brings its own."""

    schema: Schema
    rule: str
    cutoff: float

    def sides(self, values: Array) -> tuple[Array, Mask]:
        """Return each row's running variable minus its cutoff, and whether it is treated."""
        roles = self.schema.roles
        running = values[:, roles["running"]]
        cutoff = values[:, roles["cutoff"]] if "cutoff" in roles else np.array([self.cutoff])
        score = running - cutoff
        # A row at the cutoff stays there through rounding, and through storage as float32.
        with np.errstate(over="ignore"):
            stored = (running == cutoff.astype("f4")) | (cutoff == running.astype("f4"))
        score[stored | (np.abs(score) <= 4 * np.spacing(np.abs(cutoff)))] = 0.0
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
            design.codes("cluster"),
        )
