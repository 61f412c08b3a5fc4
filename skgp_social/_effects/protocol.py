"""What an estimator's fitted model declares. Effects, pipelines and plots use nothing else.

A fitted model is immutable, and holds the settings that it was fitted with. So changing an
estimator's parameters never changes its results until it is fitted again.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._data import Design, Schema, listing, plain
from .._data.tables import locate
from .._inference import JointEstimates
from .._typing import Array, Key, Mask, TableLike
from .changes import Change, Contrast, Horizon, Identification, default_changes


class FittedModel:
    """The result of ``fit``. `design` is the training data."""

    design: Design

    @property
    def schema(self) -> Schema:
        """How new rows are read."""
        return self.design.schema


class Lasting(NamedTuple):
    """A `model` whose changes have lasted, and the rows to which that `applies`, if not to all.

    A `note` says why there is no such model.
    """

    model: "EffectModel | None"
    applies: Mask | None = None
    note: str = ""


class EffectModel(FittedModel, ABC):
    """A fitted model that estimates contrasts and slopes of the mean outcome.

    Each estimate is for every row of some encoded values, or with `groups` for their averages.
    """

    #: Whether the design itself names one effect, which ``first_difference()`` then gives.
    has_main_effect: ClassVar[bool] = False
    #: The roles whose levels a table counts, each with its heading.
    counted_roles: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def contrast(self, contrast: Contrast, groups: Groups | None) -> JointEstimates:
        """Estimate a signed sum of mean outcomes."""

    @abstractmethod
    def slope(self, position: int, values: Array, groups: Groups | None) -> JointEstimates:
        """Estimate the slope in one column."""

    @abstractmethod
    def identify(self, position: int, direction: Array) -> Identification:
        """Say whether the training data identify a move of one column along these features."""

    # A model overrides these where it differs.

    @property
    def movable(self) -> list[int]:
        """The columns that have effects."""
        return self.design.schema.covariates

    @property
    def reported(self) -> list[int]:
        """The columns whose effects are given when none is named."""
        return self.design.schema.covariates

    @property
    def sizes(self) -> dict[str, int]:
        """How many rows inform the effects, and how many of each thing that groups them."""
        found = {"Rows": len(self.design.y)}
        for role, noun in self.counted_roles.items():
            if (codes := self.design.codes(role)) is not None:
                found[noun] = codes.max() + 1
        return found

    @property
    def outcomes(self) -> list[Any]:
        """The answers that a table must name. If there are several, estimates run through each."""
        design = self.design
        if len(design.answers) > 2:
            return design.answers.tolist()
        return [] if design.event is None else [plain(design.event)]

    @property
    def has_horizons(self) -> bool:
        """Whether the model knows its units' past, so that effects may take time."""
        return False

    def carries_over(self, direction: Array) -> bool:
        """Return whether a move along these features has effects at later horizons."""
        return False

    def lasting(
        self, direction: Array, target: Array | None, horizons: Sequence[Horizon], values: Array
    ) -> Iterator[Lasting]:
        """Yield, for each horizon, the model of a move that `carries_over`, at these rows."""
        raise NotImplementedError

    def default_weights(self, X: TableLike | None) -> Any:
        """Return the weights for an average over `X`, or over the training rows."""
        return self.design.weights if X is None else None

    def check_transformed(self, raw: pd.DataFrame, values: Array) -> None:
        """Refuse a pipeline that makes these `values` of a `raw` table, if it spoils the design."""
        return

    # The rest is built on the above.

    def estimate(self, change: Change, values: Array, groups: Groups | None) -> JointEstimates:
        """Estimate the effect of a change."""
        if change.low is None:
            return self.slope(change.position, values, groups)
        return self.contrast(change.difference(values), groups)

    def position(self, variable: Key) -> int:
        """Find a column that has an effect."""
        names = self.design.schema.names
        position = locate(variable, names, "variable")
        if position not in self.movable:
            others = listing(names[i] for i in self.movable)
            raise ValueError(
                f"{names[position]!r} is not a covariate, so it has no effect to estimate. "
                + (f"Choose among {others}." if others else "The model has no covariates.")
            )
        return position

    def change(self, variable: Key, low: Any, high: Any) -> Change:
        """Encode a move that a user has typed."""
        position = self.position(variable)
        return Change(position, *self.design.schema.columns[position].encode_values([low, high]))

    def default_changes(self, position: int) -> list[tuple[Change, str]]:
        """Return a column's slope or contrasts, each with its label."""
        column, values = self.design.schema.columns[position], self.design.rows.values[:, position]
        return default_changes(column, position, values)

    def check(self, change: Change, required: bool = True) -> Identification:
        """Say whether a change is identified; or, if it is `required`, refuse one that is not."""
        schema = self.design.schema
        identification = self.identify(change.position, change.direction(schema))
        if required:
            identification.require(schema.names[change.position])
        return identification

    def require_variation(self) -> None:
        """Refuse to estimate effects on a constant outcome."""
        y = self.design.y
        if np.ptp(y) == 0:
            raise ValueError(f"The outcome is constant: {plain(y[0])} in all {len(y):,} rows.")
