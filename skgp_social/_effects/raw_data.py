"""What a wrapped model makes of raw rows when one of their columns changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data import Column, Rows, Schema
from .._data.columns import learn_column
from .._data.tables import as_table, is_missing, locate
from .._inference import Estimates
from .._typing import Array, Key, TableLike
from .changes import Change, Contrast, Identification
from .estimator import read_rows
from .rows import EvaluationRows
from .unwrapping import Unwrapped

# Half-widths of a slope's difference, in standard deviations: for smooth models, and for steps.
_SMALL_STEP, _LARGE_STEP = 1e-3, 0.25
# A positive value moves by at most this share of itself, in case its logarithm is taken.
_RELATIVE_STEP = 0.01
# A model that a small step leaves unmoved in more than this share of rows is a step function.
_UNMOVED_SHARE = 0.25

Answer = tuple[Estimates | None, Identification]


class RawData:
    """The rows of `X` that the model can use, and the groups to average them in."""

    def __init__(
        self, parts: Unwrapped, X: TableLike | None, by: Any, average: bool, weights: Any
    ) -> None:
        if X is None:
            raise ValueError("X is required: the model does not keep its raw training data.")
        self.parts, self.is_array = parts, not hasattr(X, "columns")
        table = as_table(X)
        kept = np.ones(len(table), bool)
        if parts.ours is not None:
            parts.ours.require_variation()
            encoded = self._encode(table)
            kept, self.values = encoded.kept, encoded.values
        self.table = table.iloc[kept]
        rows = Rows.of(np.empty((kept.sum(), 0)), kept, table.index)
        no_schema = Schema((), {}, by_name=False, missing="raise", unread=())
        self.rows = EvaluationRows.of(no_schema, rows, table, by, average, weights)
        if parts.ours is not None:
            parts.ours.check_transformed(self.table, self.values)

    def covariates(self) -> list[Any]:
        """Return the raw columns that the model reads, and not as ids or times."""
        if (ours := self.parts.ours) is None:
            return list(self.table)
        shifted = np.roll(np.arange(len(self.table)), 1)
        found = []
        for name in self.table:
            values = self._encode(self._with(name, self.table[name].array[shifted])).values
            moved = set(np.flatnonzero((values != self.values).any(axis=0)))
            found += [name] if moved and moved <= set(ours.reported) else []
        return found

    def column(self, key: Key) -> Column:
        """Describe a raw column that is to be moved."""
        series = self.table.iloc[:, locate(key, list(self.table), "variable")]
        if is_missing(series).any():
            raise ValueError(f"{series.name!r} has missing values, which cannot be moved.")
        return learn_column(series, series.name, "covariate")

    def difference(self, column: Column, low: Any, high: Any) -> Answer:
        """Estimate the change from `low` to `high`."""
        column.encode_values([low, high])
        return self._quotient(column.name, (high, low), np.ones(len(self.table)), is_slope=False)

    def slope(self, column: Column) -> Answer:
        """Estimate the slope by a central difference."""
        at = column.encode(self.table[column.name])
        spread = at.std() or np.abs(at).max() or 1.0
        step = np.minimum(
            _SMALL_STEP * spread, _RELATIVE_STEP * at if at.min() > 0 else np.full(len(at), np.inf)
        )
        if self.parts.ours is None:
            above, below = (self._predict(self._with(column.name, at + s)) for s in (step, -step))
            if np.mean(above == below) > _UNMOVED_SHARE:
                step = step * _LARGE_STEP / _SMALL_STEP
        return self._quotient(column.name, (at + step, at - step), 2 * step, is_slope=True)

    def _quotient(self, name: Any, ends: Sequence[Any], widths: Array, is_slope: bool) -> Answer:
        """Estimate the prediction at the first of `ends` minus that at the other, over `widths`."""
        ours, groups = self.parts.ours, self.rows.groups
        variants = [self._with(name, end) for end in ends]
        if ours is None:
            change = np.subtract(*map(self._predict, variants)) / widths
            mean = change if groups is None else groups.matrix @ change
            return Estimates(mean, np.full(len(mean), np.nan)), Identification()

        high, low = (self._encode(variant).values for variant in variants)
        moved = np.flatnonzero((high != low).any(axis=0))
        if not len(moved) or not set(moved) <= set(ours.movable):
            raise ValueError(f"{name!r} does not reach the model as a covariate.")
        rates = (high - low)[:, moved] / widths[:, None]
        row = np.abs(rates).sum(axis=1).argmax()
        direction = np.subtract(*ours.design.schema.expand(np.array([high[row], low[row]])))
        if not (identification := ours.identify(moved[0], direction)).identified:
            return None, identification
        scale = self.parts.target_scale
        if is_slope and len(moved) == 1 and np.allclose(rates, rates[0], rtol=1e-7, atol=0):
            # A plain rescaling, for which the estimator's own slope serves.
            found = ours.estimate(Change(moved[0]), self.values, groups)
            scale *= rates[0, 0]
        else:
            found = ours.contrast(Contrast.quotient(self.values, [high, low], widths), groups)
        return found.marginal().scaled(scale), identification

    def _with(self, name: Any, values: Any) -> pd.DataFrame:
        table = self.table.copy()
        table[name] = values
        if isinstance(dtype := self.table[name].dtype, pd.CategoricalDtype):
            table[name] = table[name].astype(dtype)
        return table

    def _input(self, table: pd.DataFrame) -> TableLike:
        return table.to_numpy() if self.is_array else table

    def _predict(self, table: pd.DataFrame) -> Array:
        return self.parts.predict(self._input(table))

    def _encode(self, table: pd.DataFrame) -> Rows:
        return read_rows(self.parts.final, self.parts.transform(self._input(table)))
