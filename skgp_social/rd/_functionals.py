"""Slopes and contrasts of the fitted curves away from the cutoff."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._arrays.groups import Groups, distinct_rows
from .._effects import Estimates
from .._typing import Array, Sparse
from ._assignment import Assignment
from ._curves import Curves


def running_slope(
    curves: Curves, assignment: Assignment, values: Array, groups: Groups | None
) -> Estimates:
    """Estimate the slope in the running variable."""
    sides, none = assignment.sides(values), np.zeros_like(assignment.covariates(values))
    return _estimate(
        curves, curves.splines.basis(*sides, 1).matrix, none, curves.beyond(*sides, 1), groups
    )


def combination(
    curves: Curves,
    assignment: Assignment,
    variants: Sequence[Array],
    signs: Array,
    groups: Groups | None,
) -> Estimates:
    """Estimate a contrast between some `variants` of the rows."""
    n_rows = len(variants[0])
    signs = np.broadcast_to(signs, (n_rows, len(variants))).T
    on_slopes = np.einsum("vn,vnc->nc", signs, [assignment.covariates(v) for v in variants])
    on_curves, beyond = sparse.csr_array((n_rows, len(curves.smoother))), np.zeros(n_rows)
    sides = [assignment.sides(variant) for variant in variants]
    if any((score != sides[0][0]).any() for score, _ in sides):
        for sign, side in zip(signs, sides, strict=True):
            on_curves += sparse.diags_array(sign) @ curves.splines.basis(*side).matrix
            beyond += sign * np.sqrt(curves.beyond(*side)) * np.sign(side[0])
    return _estimate(curves, on_curves, on_slopes, beyond**2, groups)


def _estimate(
    curves: Curves, on_curves: Sparse, on_slopes: Array, beyond: Array, groups: Groups | None
) -> Estimates:
    if groups is None:
        found = curves.pointwise(on_curves, on_slopes)
    else:
        size = on_curves.shape[1]
        averages = np.hstack([(groups.matrix @ on_curves).toarray(), groups.matrix @ on_slopes])
        # A covariate's slope is the same in every group, and need be estimated only once.
        distinct, which = distinct_rows(averages.astype(np.float32))
        each = (curves.estimate(row[:size], row[size:])[0] for row in averages[distinct])
        found = Estimates(*np.hstack([np.broadcast_arrays(*one) for one in each])[:, which])
        beyond = (groups.matrix @ np.sqrt(beyond)) ** 2
    return found._replace(variance=found.variance + beyond)
