"""From the encoded columns to a study: who is treated, and what counts as a covariate."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Design, Role, Schema
from .._storage import stored
from .._typing import Array, Key, Mask
from ._study import Study

RULES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
# Relative differences that rounding explains: after some arithmetic, and after storage as float32.
_ROUNDING, _SINGLE_ROUNDING = 1e-9, 1e-7


def discontinuity_roles(
    running: Key, cutoff: Any, treatment: Key | None, cluster: Key | None
) -> tuple[dict[str, Role], str]:
    """Return the roles of a study's columns, and the name of the one that holds its clusters."""
    roles = {
        "running": Role(running, "time"),
        "cutoff": Role(cutoff if isinstance(cutoff, str) else None, "time"),
        "treatment": Role(treatment, "number", for_fit_only=True),
    }
    # Errors may be clustered by the running variable or by the cutoff, which have their roles.
    for role in ("running", "cutoff"):
        if cluster is not None and roles[role].key == cluster:
            return roles, role
    return roles | {"cluster": Role(cluster, "id", for_fit_only=True)}, "cluster"


def _same_number(a: Array, b: Array) -> Mask:
    """Flag those close pairs that differ only by rounding, or because one was stored as float32."""
    same = np.abs(a - b) <= 4 * np.spacing(np.abs(b))
    near = np.flatnonzero(~same)
    for saved, typed in ((a[near], b[near]), (b[near], a[near])):
        narrow = saved.astype("f4")
        same[near] |= (narrow == saved) & (narrow.astype(str).astype(float) == typed)
    return same


@stored("assignment")
@dataclass(frozen=True)
class Assignment:
    """The rule that treats a row. `cutoff` is zero if each row brings its own."""

    schema: Schema
    rule: str
    cutoff: float
    donut: float
    cluster_role: str

    def sides(self, values: Array) -> tuple[Array, Mask]:
        """Return each row's running variable minus its cutoff, and whether it is treated."""
        roles = self.schema.roles
        running = values[:, roles["running"]]
        cutoff = values[:, roles["cutoff"]] if "cutoff" in roles else np.array([self.cutoff])
        score = running - cutoff
        close = np.flatnonzero(np.abs(score) <= _SINGLE_ROUNDING * np.abs(cutoff))
        same = _same_number(running[close], np.broadcast_to(cutoff, running.shape)[close])
        score[close[same]] = 0.0
        return score, RULES[self.rule](score, 0.0)

    def covariates(self, values: Array) -> Array:
        """Return the covariates, with categories as indicators."""
        return self.schema.expand(values)[:, self.schema.covariate_features]

    def study(self, design: Design) -> Study:
        """Return the training rows outside the donut as a study."""
        values = design.rows.values
        study = Study.of(
            *self.sides(values),
            design.y,
            self.covariates(values),
            np.ones(len(values)) if design.weights is None else design.weights,
            design.role("treatment"),
            design.codes(self.cluster_role),
        )
        return study[np.abs(study.score) >= self.donut * (1 - _ROUNDING)] if self.donut else study
