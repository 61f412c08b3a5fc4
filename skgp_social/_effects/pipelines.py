"""Effects through pipelines, searches and other people's models, in the units of the raw data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._design import Rows, Schema, listing, plain
from .._design.columns import Column, learn_column
from .._design.tables import as_table, is_missing, locate
from .._resources import one_thread
from .._typing import Array, Key, TableLike
from ..kernels._columns import as_keys
from .changes import Change, default_changes
from .estimates import Estimates, check_level
from .methods import EffectsMixin
from .tables import Audience
from .unwrapping import Unwrapped

# Half-widths of a slope's difference, in standard deviations: for smooth models, and for steps.
_SMALL_STEP, _LARGE_STEP = 1e-3, 0.25
_SIGNS = np.array([1.0, -1.0])


def marginal_effects(
    model: Any,
    X: TableLike | None = None,
    *,
    variables: Key | Sequence[Key] | None = None,
    by: Any = None,
    average: bool = True,
    level: float = 0.95,
    weights: Any = None,
) -> pd.DataFrame:
    """Estimate marginal effects of any fitted model, in the units of the raw `X`.

    Parameters
    ----------
    model : estimator
        A pipeline, search or ``TransformedTargetRegressor`` around one of this package's
        estimators gives estimates with intervals. Any other regressor or binary classifier
        gives estimates alone, as does a target transformation that is not linear.
    X : data frame or array
        Rows as ``model.predict`` takes them.
    variables, by, average, level, weights
        As in `PanelGPRegressor.marginal_effects`.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skgp_social import PanelGPRegressor
    >>> X = np.arange(0.0, 500.0, 10.0)[:, None]
    >>> model = make_pipeline(StandardScaler(), PanelGPRegressor()).fit(X, 3 * X[:, 0])
    >>> marginal_effects(model, X)["estimate"].round(3).tolist()
    [3.0]
    """
    options = {"by": by, "average": average, "level": level, "weights": weights}
    if isinstance(direct := Unwrapped.of(model).direct, EffectsMixin):
        return direct.marginal_effects(X, variables=variables, **options)
    question = _Question(model, X, by, average, weights)
    names = list(question.table)
    if variables is None:
        chosen = [name for name in names if question.is_covariate(name)]
    else:
        chosen = [names[locate(key, names, "variable")] for key in as_keys(variables)]
    changes = []
    for column in map(question.column, chosen):
        values = column.encode(question.table[column.name])
        changes += [(column, *labelled) for labelled in default_changes(column, 0, values)]
    return question.answer(changes, variables is not None, level)


def first_difference(
    model: Any,
    variable: Key | None = None,
    low: Any = None,
    high: Any = None,
    X: TableLike | None = None,
    *,
    by: Any = None,
    average: bool = True,
    level: float = 0.95,
    weights: Any = None,
) -> pd.DataFrame:
    """Estimate a first difference of any fitted model, in the units of the raw `X`.

    Parameters
    ----------
    model, X
        As in `marginal_effects`.
    variable, low, high, by, average, level, weights
        As in `PanelGPRegressor.first_difference`. For a discontinuity, leave out `variable` to
        get the effect at the cutoff; `X` then shows that the running variable is unaltered.

    Returns
    -------
    pandas.DataFrame
    """
    options = {"by": by, "average": average, "level": level, "weights": weights}
    parts = Unwrapped.of(model)
    if isinstance(parts.direct, EffectsMixin):
        return parts.direct.first_difference(variable, low, high, X, **options)  # type: ignore[arg-type]
    question = _Question(model, X, by if variable is not None else None, average, weights)
    if variable is None:
        if parts.ours is None or "running" not in parts.ours.design_.schema.roles:
            raise TypeError("first_difference needs a variable, and its low and high values.")
        table = parts.final.first_difference(**options)
        numbers = ["estimate", "std_error", "conf_low", "conf_high"]
        return table.assign(**table[numbers] * parts.target_scale)
    names = list(question.table)
    name = names[locate(variable, names, "variable")]
    return question.answer(
        [(question.column(name), (low, high), f"{plain(high)} - {plain(low)}")], True, level
    )


class _Question:
    """The raw rows, and what the model makes of them when one column changes."""

    def __init__(
        self, model: Any, X: TableLike | None, by: Any, average: bool, weights: Any
    ) -> None:
        if X is None:
            raise ValueError("X is required: the model does not keep its raw training data.")
        self.parts, self.is_array, table = (
            Unwrapped.of(model),
            not hasattr(X, "columns"),
            as_table(X),
        )
        ours = self.parts.ours
        kept = np.ones(len(table), bool) if ours is None else self._encode(table).kept
        rows = Rows.of(np.empty((kept.sum(), 0)), kept, table.index)
        self.audience = Audience.of(
            Schema((), {}, False, "raise", ()), rows, table, by, average, weights
        )
        self.table = table.iloc[kept]
        if ours is not None:
            ours._require_variation()
            self.values = self._encode(self.table).values
            self._check_running(ours.design_.schema)

    def column(self, name: Any) -> Column:
        """Describe a raw column that is to be moved."""
        if is_missing(self.table[name]).any():
            raise ValueError(
                f"{name!r} has missing values, which cannot be moved. Drop those rows."
            )
        return learn_column(self.table[name], name, "covariate")

    def is_covariate(self, name: Any) -> bool:
        """Return whether the model reads this raw column, and not as an id or a time."""
        ours = self.parts.ours
        if ours is None:
            return True
        moved = self._moved(
            self._with(name, self.table[name].array.take(np.roll(np.arange(len(self.table)), 1)))
        )
        return bool(moved) and moved <= set(ours._shown())

    def answer(
        self, changes: list[tuple[Column, Any, str]], named: bool, level: float
    ) -> pd.DataFrame:
        """Tabulate changes, each a `Change` in the column's encoding or a pair of raw values."""
        check_level(level)
        with one_thread():
            answers = [self._one(column, change, named) for column, change, _ in changes]
        head = {"term": [c.name for c, *_ in changes], "contrast": [text for *_, text in changes]}
        return self.audience.table(head, [a[0] for a in answers], level, [a[1] for a in answers])

    def _one(self, column: Column, change: Any, named: bool) -> tuple[Estimates | None, str]:
        name, ours, groups = column.name, self.parts.ours, self.audience.groups
        is_slope = isinstance(change, Change) and change.low is None
        if is_slope:
            at = column.encode(self.table[name])
            if not (step := _SMALL_STEP * at.std() or _SMALL_STEP * np.abs(at).max()):
                return None, "it is constant"
            ends = at + step, at - step
        else:
            pair = column.decode(np.array(change[1:])) if isinstance(change, Change) else change
            ends, step = (pair[1], pair[0]), 0.5
        variants = [self._with(name, end) for end in ends]

        if ours is None:
            change = np.subtract(*map(self._predict, variants)) / (2 * step)
            if is_slope and np.mean(change == 0) > 0.25:
                step *= _LARGE_STEP / _SMALL_STEP
                change = np.subtract(
                    *(self._predict(self._with(name, at + s)) for s in (step, -step))
                ) / (2 * step)
            return Estimates(
                change if groups is None else groups.matrix @ change, np.array(np.nan)
            ), ""

        high, low = (self._encode(variant).values for variant in variants)
        moved, schema = np.flatnonzero((high != low).any(axis=0)), ours.design_.schema
        if not len(moved) or not set(moved) <= set(ours._movable()):
            raise ValueError(
                f"{name!r} does not reach the model as a covariate, so it has no effect."
            )
        rates = (high - low)[:, moved] / (2 * step)
        largest = np.abs(rates).sum(axis=1).argmax()
        direction = np.subtract(*schema.expand(np.array([high[largest], low[largest]])))
        identified, note = ours._judge(moved[0], direction)
        if not identified:
            if named:
                raise ValueError(f"The effect of {name!r} cannot be estimated: {note}.")
            return None, note
        scale = self.parts.target_scale
        if is_slope and len(moved) == 1 and np.allclose(rates, rates[0], rtol=1e-7, atol=0):
            found, scale = (
                ours._estimate(Change(moved[0]), self.values, groups),
                scale * rates[0, 0],
            )
        else:
            found = ours._combine(self.values, [high, low], _SIGNS / (2 * step), groups)
        return Estimates(scale * found.mean, scale**2 * found.variance, found.df), note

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
        return self.parts.final._new_rows(self.parts.transform(self._input(table)))

    def _moved(self, table: pd.DataFrame) -> set[int]:
        return set(np.flatnonzero((self._encode(table).values != self.values).any(axis=0)))

    def _check_running(self, schema: Schema) -> None:
        if (position := schema.roles.get("running")) is None:
            return
        running, seen = schema.columns[position], self.values[:, position]
        for name in self.table:
            try:
                if np.array_equal(running.encode(self.table[name]), seen):
                    return
            except (TypeError, ValueError):
                continue
        raise ValueError(
            f"The pipeline altered the running variable {running.name!r}: it matches none of "
            f"{listing(self.table)}, so the cutoff is not where you put it. Let that column pass "
            "through unchanged, for example with a ColumnTransformer."
        )
