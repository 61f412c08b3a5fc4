"""A fitted discontinuity, with the slopes and contrasts of its curves away from the cutoff."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from .._arrays.groups import Groups, distinct_rows
from .._data import Design, listing
from .._effects import Change, Contrast, EffectModel, Identification
from .._inference import JointEstimates, Root, check_level, independent
from .._resources import chunks
from .._storage import stored
from .._storage.records import Record, field_values
from .._typing import Array, Sparse
from ._assignment import Assignment
from ._basis import Basis
from ._curves import Curves
from ._identification import identify, refusal

_BY_ROW = ("precision", "slope_weights")


@stored("discontinuity")
@dataclass(frozen=True)
class DiscontinuityModel(EffectModel):
    """The data, the rule that treats a row, and the `curves`. `cutoff` is as the user gave it."""

    design: Design
    cutoff: Any
    assignment: Assignment
    curves: Curves

    has_main_effect = True

    def to_record(self) -> Record:
        """Leave out the study and its basis, which follow from the design."""
        curves = field_values(self.curves)
        del curves["study"], curves["basis"]
        # Tied scores may be sorted otherwise on another machine, so rows keep the data's order.
        unsorted = np.argsort(self.curves.study.places)
        curves |= {name: curves[name][unsorted] for name in _BY_ROW}
        return field_values(self) | {"curves": curves}

    @classmethod
    def from_record(
        cls, design: Design, assignment: Assignment, curves: Record, **rest: Any
    ) -> Self:
        """Work them out again."""
        study = assignment.study(design)
        basis = Basis.of(curves["splines"], study)
        ranks = np.argsort(np.argsort(study.places))
        by_row = {name: curves[name][ranks] for name in _BY_ROW}
        restored = Curves(study=study, basis=basis, **(curves | by_row))
        return cls(design=design, assignment=assignment, curves=restored, **rest)

    @property
    def movable(self) -> list[int]:
        return [self.schema.roles["running"], *self.schema.covariates]

    @property
    def reported(self) -> list[int]:
        return self.movable

    @property
    def sizes(self) -> dict[str, int]:
        study = self.curves.study
        found = {
            "Rows": len(study.y),
            "Untreated rows": np.sum(~study.treated),
            "Treated rows": study.treated.sum(),
        }
        if study.clusters is not None:
            found["Clusters"] = study.count_clusters(slice(None))
        return found

    @property
    def term(self) -> Any:
        """The column that the effect at the cutoff is named for."""
        roles = self.schema.roles
        return self.schema.names[roles.get("treatment", roles["running"])]

    @property
    def problem(self) -> str | None:
        """Why there is no effect at the cutoff to estimate, if there is none."""
        return refusal(self.design, self.curves.study, self.cutoff)

    def require_effect(self, level: float) -> Curves:
        """Return the curves, if they give an effect at the cutoff."""
        check_level(level)
        if problem := self.problem:
            raise ValueError(problem)
        return self.curves

    def identify(self, position: int, direction: Array) -> Identification:
        return identify(self.design, self.curves.span, position, direction)

    def check_transformed(self, raw: pd.DataFrame, values: Array) -> None:
        position = self.schema.roles["running"]
        running = self.schema.columns[position]
        for name in raw:
            with suppress(TypeError, ValueError):  # A column of another kind is no match.
                if np.array_equal(running.encode(raw[name]), values[:, position]):
                    return
        raise ValueError(
            f"The pipeline altered the running variable {running.name!r}: it matches none of "
            f"{listing(raw)}, so the cutoff is not where you put it. Let that column pass "
            "through unchanged, for example with a ColumnTransformer."
        )

    def predictions(self, values: Array, include_noise: bool) -> JointEstimates:
        """Estimate the mean outcome at each row, or a new observation."""
        sides, covariates = self.assignment.sides(values), self.assignment.covariates(values)
        basis = self.curves.splines.basis(*sides)
        found = self._estimate(basis, covariates, self.curves.extrapolation_errors(*sides), None)
        if include_noise:
            return found.with_part("new_observation", independent(self.curves.noise(basis)))
        return found

    def slope(self, position: int, values: Array, groups: Groups | None) -> JointEstimates:
        if position != self.schema.roles["running"]:
            return self.estimate(Change(position, 0.0, 1.0), values, groups)
        curves, sides = self.curves, self.assignment.sides(values)
        none = np.zeros_like(self.assignment.covariates(values))
        on_curves = curves.splines.basis(*sides, 1)
        return self._estimate(on_curves, none, curves.extrapolation_errors(*sides, 1), groups)

    def contrast(self, contrast: Contrast, groups: Groups | None) -> JointEstimates:
        curves, assignment = self.curves, self.assignment
        n_rows, variants, signs = len(contrast.values), contrast.variants, contrast.signs.T
        on_slopes = np.einsum("vn,vnc->nc", signs, [assignment.covariates(v) for v in variants])
        on_curves, errors = sparse.csr_array((n_rows, len(curves.smoother))), np.zeros(n_rows)
        sides = [assignment.sides(variant) for variant in variants]
        if any((score != sides[0][0]).any() for score, _ in sides):
            for sign, side in zip(signs, sides, strict=True):
                on_curves += sparse.diags_array(sign) @ curves.splines.basis(*side)
                errors += sign * curves.extrapolation_errors(*side) * np.sign(side[0])
        return self._estimate(on_curves, on_slopes, np.abs(errors), groups)

    def _estimate(
        self, on_curves: Sparse, on_slopes: Array, extrapolation: Array, groups: Groups | None
    ) -> JointEstimates:
        """Estimate one functional per row, or their averages, given each one's `extrapolation`."""
        if groups is None:
            found = self.curves.pointwise(on_curves, on_slopes)
        else:
            sums = groups.matrix
            found = self._averages((sums @ on_curves).toarray(), sums @ on_slopes)
            extrapolation = sums @ extrapolation
        return found.with_part("extrapolation", Root(extrapolation[:, None]))

    def _averages(self, on_curves: Array, on_slopes: Array) -> JointEstimates:
        # A covariate's slope is the same in every group, and need be estimated only once.
        distinct, which = distinct_rows(np.hstack([on_curves, on_slopes], dtype=np.float32))

        def estimate(some: slice) -> JointEstimates:
            return self.curves.contrasts(on_curves[distinct[some]], on_slopes[distinct[some]])

        return JointEstimates.in_chunks(
            estimate, chunks(len(distinct), len(self.curves.study.y))
        ).take(which)
