"""What a wrapped model makes of raw rows when one of their columns changes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._data import Column, Rows, Schema
from .._data.columns import learn_column
from .._data.tables import as_table, is_missing, locate
from .._inference import Estimates
from .._typing import Array, Key, TableLike
from .changes import Change, Contrast, Identification
from .estimator import read_rows
from .horizons import Question
from .protocol import EffectModel
from .rows import EvaluationRows
from .unwrapping import Unwrapped

# Half-widths of a slope's difference, in standard deviations: for smooth models, and for steps.
_SMALL_STEP, _LARGE_STEP = 1e-3, 0.25
# A positive value moves by at most this share of itself, in case its logarithm is taken.
_RELATIVE_STEP = 0.01
# A model that a small step leaves unmoved in more than this share of rows is a step function.
_UNMOVED_SHARE = 0.25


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
        self.values: Array = np.empty((len(table), 0))
        if parts.ours is not None:
            parts.ours.require_variation()
            encoded = self._encode(table)
            kept, self.values = encoded.kept, encoded.values
        self.table = table.iloc[kept]
        rows = Rows.of(self.values, kept, table.index)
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

    def difference(self, column: Column, label: str, low: Any, high: Any) -> Question:
        """Ask for the change from `low` to `high`."""
        column.encode_values([low, high])
        return self._quotient(
            column.name, label, (high, low), np.ones(len(self.table)), is_slope=False
        )

    def slope(self, column: Column, label: str) -> Question:
        """Ask for the slope, by a central difference."""
        at = column.encode(self.table[column.name])
        spread = at.std() or np.abs(at).max() or 1.0
        step = np.minimum(
            _SMALL_STEP * spread, _RELATIVE_STEP * at if at.min() > 0 else np.full(len(at), np.inf)
        )
        if self.parts.ours is None:
            above, below = (self._predict(self._with(column.name, at + s)) for s in (step, -step))
            if np.mean(above == below) > _UNMOVED_SHARE:
                step = step * _LARGE_STEP / _SMALL_STEP
        return self._quotient(column.name, label, (at + step, at - step), 2 * step, is_slope=True)

    def _quotient(
        self, name: Any, label: str, ends: Sequence[Any], widths: Array, is_slope: bool
    ) -> Question:
        """Ask for the prediction at the first of `ends` minus that at the other, over `widths`."""
        ours, ask = self.parts.ours, partial(Question, name, label)
        if ours is None:
            return ask(Identification(), partial(self._without_error, name, ends, widths))

        high, low = self._variants(name, ends)
        moved = np.flatnonzero((high != low).any(axis=0))
        if not len(moved) or not set(moved) <= set(ours.movable):
            raise ValueError(f"{name!r} does not reach the model as a covariate.")
        rates = (high - low)[:, moved] / widths[:, None]
        row = np.abs(rates).sum(axis=1).argmax()
        target, start = ours.design.schema.expand(np.array([high[row], low[row]]))
        # Under a plain rescaling, the estimator's own slope serves.
        is_plain = is_slope and len(moved) == 1 and np.allclose(rates, rates[0], rtol=1e-7, atol=0)
        rate, scale = rates[0, 0], self.parts.target_scale

        def answer(model: EffectModel, groups: Groups | None) -> Estimates:
            if is_plain and scale > 0:
                found = model.estimate(Change(moved[0]), self.values, groups)
                return found.marginal().scaled(scale * rate)
            contrast = Contrast.quotient(self.values, self._variants(name, ends), widths)
            if scale > 0:
                return model.contrast(contrast, groups).marginal().scaled(scale)
            return self._transformed_back(model, contrast, groups)

        has_target = not is_slope and not np.ptp(high[:, moved], axis=0).any()
        direction = target - start
        return ask(
            ours.identify(moved[0], direction), answer, direction, target if has_target else None
        )

    def _without_error(
        self, name: Any, ends: Sequence[Any], widths: Array, _: None, groups: Groups | None
    ) -> Estimates:
        change = np.subtract(*(self._predict(self._with(name, end)) for end in ends)) / widths
        mean = change if groups is None else groups.matrix @ change
        return Estimates(mean, np.full(len(mean), np.nan))

    def _transformed_back(
        self, model: EffectModel, contrast: Contrast, groups: Groups | None
    ) -> Estimates:
        """Estimate a contrast of the untransformed predictions, by the delta method."""
        values, variants, signs = contrast
        inner = np.column_stack(
            [
                model.contrast(Contrast.of(values, [variant], [1.0]), None).mean
                for variant in variants
            ]
        )
        step, back = _SMALL_STEP * model.design.y.std(), self.parts.inverse_target
        slopes = (back(inner + step) - back(inner - step)) / (2 * step)
        mean = np.sum(signs * back(inner), axis=1)
        found = model.contrast(contrast._replace(signs=signs * slopes), groups)
        return found.with_mean(mean if groups is None else groups.matrix @ mean).marginal()

    def _variants(self, name: Any, ends: Sequence[Any]) -> list[Array]:
        return [self._encode(self._with(name, end)).values for end in ends]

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
