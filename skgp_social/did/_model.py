"""A fitted policy evaluation."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._arrays.groups import Groups, distinct_rows
from .._data import Design, listing
from .._effects import Change, Contrast, EffectModel, Identification
from .._inference import JointEstimates
from .._storage import stored
from .._storage.records import Record
from .._threads import one_thread
from .._typing import Array, Indices, Mask
from ._controls import Cells, Controls
from ._series import Series, SeriesFit
from ._timing import Timing


@stored("policy_settings")
@dataclass(frozen=True)
class Settings:
    """The estimator's parameters that shape a fit."""

    anticipation: int
    carry_over: int | None
    season: int | str | None


@stored("policy")
@dataclass(frozen=True)
class PolicyModel(EffectModel):
    """The data, and an `engine` that was fitted to its untreated rows."""

    design: Design
    settings: Settings
    engine: Controls | Series

    has_main_effect = True
    counted_roles: ClassVar = {"unit": "Units", "time": "Periods", "cluster": "Clusters"}

    @classmethod
    def fit(cls, design: Design, settings: Settings, timing: Timing) -> Self:
        """Fit the cells that a `timing` leaves untreated."""
        with one_thread():
            if len(timing.observed) > 1:
                return cls(design, settings, Controls.fit(design, timing))
            return cls(design, settings, Series.fit(design, timing, settings.season))

    def refit(self, **changes: Any) -> Self:
        """Fit again, with other cells in some fields of the timing."""
        return self.fit(self.design, self.settings, replace(self.timing, **changes))

    def to_record(self) -> Record:
        """Keep what was learned, and leave out the grids and the factorisations."""
        return {"design": self.design, "settings": self.settings, "learned": self.engine.learned}

    @classmethod
    def from_record(cls, design: Design, settings: Settings, learned: Any) -> Self:
        """Work them out again."""
        timing = Timing.of(design, settings.anticipation, settings.carry_over)
        if isinstance(learned, SeriesFit):
            return cls(design, settings, Series(design, timing, learned))
        return cls(design, settings, Controls(design, timing, Cells.of(design, timing), learned))

    @property
    def timing(self) -> Timing:
        """Who is treated when."""
        return self.engine.timing

    @property
    def term(self) -> Any:
        """The treatment's name."""
        if "treatment" not in self.schema.roles:
            raise ValueError("There is no effect to estimate. Name the column treatment, and fit.")
        return self.schema.role_name("treatment")

    def rows_in(self, cells: Mask) -> Indices:
        """Return the training rows in those of some `cells` that have a counterfactual."""
        with one_thread():
            return np.flatnonzero(self.timing.at_rows(cells & self.engine.predictable))

    def treated_rows(self) -> Indices:
        """Return the rows that the effect averages over."""
        self.require_variation()
        if not len(rows := self.rows_in(self.timing.treated)):
            reason = self.omissions() or f"{self.term!r} marks no row as treated"
            raise ValueError(
                f"There is no effect to estimate: {reason}. The treatment must be 1 only in the "
                "periods in which a unit is treated, and some units must be untreated then."
            )
        return rows

    def averaging(self, rows: Indices, codes: Indices | None = None) -> Groups:
        """Return the means of some rows within groups, by their sampling weights."""
        weights = None if self.design.weights is None else self.design.weights[rows]
        return Groups.averaging(np.zeros(len(rows), int) if codes is None else codes, weights)

    def gaps(self, rows: Indices, groups: Groups | None = None) -> JointEstimates:
        """Estimate the outcome minus its untreated value; by default, on average."""
        with one_thread():
            return self.engine.gaps(rows, groups or self.averaging(rows))

    def labels(self, role: str, codes: Indices) -> np.ndarray:
        """Return the units or the periods with these `codes`, as the user wrote them."""
        values = self.timing.times[codes] if role == "time" else codes.astype(float)
        return self.schema.columns[self.schema.roles[role]].decode(values)

    def omissions(self) -> str:
        """Count and name the treated rows that have no counterfactual."""
        timing, found = self.timing, []
        lost = timing.treated & ~self.engine.predictable
        without_past = lost & ~timing.untreated.any(axis=1, keepdims=True)
        for cells, role, axis, why in [
            (without_past, "unit", 1, "unit(s) that are never seen untreated"),
            (lost & ~without_past, "time", 0, "period(s) with no untreated unit to compare"),
        ]:
            if cells.any():
                names = self.labels(role, np.flatnonzero(cells.any(axis=axis)))
                names = np.datetime_as_string(names, "D") if names.dtype.kind == "M" else names
                n_rows = timing.at_rows(cells).sum()
                found.append(f"{n_rows:,} treated rows in {len(names):,} {why} ({listing(names)})")
        return " and ".join(found) + " are left out" if found else ""

    def identify(self, position: int, direction: Array) -> Identification:
        with one_thread():
            if self.engine.identifies(direction[self.schema.covariate_features]):
                return Identification()
        return Identification(False, "the units, the periods or the other covariates absorb it")

    def slope(self, position: int, values: Array, groups: Groups | None) -> JointEstimates:
        return self.estimate(Change(position, 0.0, 1.0), values, groups)

    def contrast(self, contrast: Contrast, groups: Groups | None) -> JointEstimates:
        features = [
            self.schema.expand(v)[:, self.schema.covariate_features] for v in contrast.variants
        ]
        moves = np.einsum("nv,vnc->nc", contrast.signs, features)
        moves = moves if groups is None else groups.matrix @ moves
        distinct, places = distinct_rows(moves)
        return self.engine.slopes().combine(moves[distinct]).take(places)
