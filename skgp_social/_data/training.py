"""Check and encode the arguments of ``fit``."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._storage import stored
from .._typing import Array, Indices, Key, Labels, TableLike, VectorLike
from .columns import Column, Kind, LabelColumn, Outcome, learn_column, learn_outcome
from .messages import check_choice, listing
from .missing import complete_rows, kept_part
from .numbers import as_numbers
from .rows import Rows
from .schema import Schema, encode_rows
from .tables import as_table, as_vector, locate


class Role(NamedTuple):
    """The column that an estimator's parameter names, if any, and what it must hold.

    New data need not have a column that is `for_fit_only`. A role that `may_share` can have the
    column of an earlier role, which then decides how it is read.
    """

    key: Key | None
    kind: Kind
    for_fit_only: bool = False
    may_share: bool = False


@stored("design")
@dataclass(frozen=True)
class Design:
    """The training data as arrays.

    Attributes
    ----------
    schema : Schema
    rows : Rows
    y : ndarray of shape (n,)
    weights : ndarray of shape (n,) or None
        Positive sampling weights of mean one; None if they are all equal.
    n_incomplete : int
        The rows that ``missing="drop"`` removed.
    outcome : Column
        How `y` was encoded.
    """

    schema: Schema
    rows: Rows
    y: Array
    weights: Array | None
    n_incomplete: int
    outcome: Column

    @property
    def binary(self) -> bool:
        """Whether `y` encodes two labels."""
        return len(self.answers) == 2

    @property
    def answers(self) -> Labels:
        """The labels that `y` encodes as 0, 1, ...; none, if it is a number."""
        return self.outcome.levels if isinstance(self.outcome, LabelColumn) else np.empty(0)

    @property
    def event(self) -> Any:
        """The answer that a table about a binary outcome must name, unless it is a plain 1."""
        return self.answers[1] if self.binary and list(self.answers) != [0, 1] else None

    @property
    def effective_weights(self) -> Array | None:
        """The weights, summing to Kish's effective sample size so that their spread has a cost."""
        return None if self.weights is None else self.weights / np.mean(self.weights**2)

    def role(self, name: str) -> Array | None:
        """Return the encoded column that has a role, if any does."""
        position = self.schema.roles.get(name)
        return None if position is None else self.rows.values[:, position]

    def codes(self, name: str) -> Indices | None:
        """Return the rank of each row's value among the distinct values of a role's column."""
        if (values := self.role(name)) is None:
            return None
        if isinstance(self.schema.columns[self.schema.roles[name]], LabelColumn):
            return values.astype(int)
        return pd.factorize(values, sort=True)[0]

    def facts(self) -> dict[str, str]:
        """Describe the rows, for a summary."""
        facts = {"Rows": f"{len(self.y):,}"}
        if self.n_incomplete:
            facts["Rows"] += f" ({self.n_incomplete:,} incomplete rows dropped)"
        if self.effective_weights is not None:
            effective = self.effective_weights.sum()
            facts["Sampling weights"] = f"worth {effective:,.0f} equally weighted rows"
        return facts


def build_design(
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike | None,
    roles: Mapping[str, Role],
    missing: str,
    outcome: Outcome = "number",
) -> Design:
    """Check and encode the arguments of ``fit``."""
    check_choice("missing", missing, ("raise", "drop"))
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    keys = {name: role.key for name, role in roles.items() if role.key is not None}
    table = as_table(X, keys.values())
    names = list(table.columns)
    places = {role: locate(key, names, role) for role, key in keys.items()}
    owners = {position: role for role, position in reversed(places.items())}
    if any(owners[places[role]] != role and not roles[role].may_share for role in places):
        raise ValueError(f"Each role needs a column of its own, but they are {keys}.")

    series = [table[name] for name in names]
    target = as_vector(y, "y", X, len(table))
    series.append(
        target.rename(target.name if isinstance(target.name, str) and target.name else "y")
    )
    weightless = np.zeros(len(table), bool)
    if sample_weight is not None:
        series.append(as_vector(sample_weight, "sample_weight", X, len(table)))
        series[-1] = series[-1].rename("sample_weight")
        weightless = series[-1].isin([0]).to_numpy()
        if weightless.all():
            raise ValueError("Every sample_weight is zero. Some weights must be positive.")
    kept, n_incomplete = complete_rows(series, missing, weightless, n_data=len(names) + 1)
    if kept.sum() < 2:
        raise ValueError(f"Fitting needs at least 2 complete rows, but got {kept.sum()} sample.")
    series = [kept_part(s, kept) for s in series]
    inputs, target = series[: len(names)], series[len(names)]

    kinds = {position: roles[role].kind for position, role in owners.items()}
    columns = tuple(
        learn_column(s, s.name, kinds.get(i, "covariate")) for i, s in enumerate(inputs)
    )
    by_name = any(isinstance(key, str) for key in keys.values())
    unread = tuple(
        sorted(position for position, role in owners.items() if roles[role].for_fit_only)
    )
    coding = learn_outcome(target, outcome)
    return Design(
        Schema(columns, places, by_name, missing, unread),
        encode_rows(columns, inputs, kept, table.index),
        coding.encode(target).copy(),
        None if sample_weight is None else _relative_weights(series[-1]),
        n_incomplete,
        coding,
    )


def record_features(estimator: BaseEstimator, design: Design) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``, counting roles that were in the index."""
    names = design.schema.names
    if all(isinstance(name, str) for name in names):
        estimator.n_features_in_, estimator.feature_names_in_ = len(names), np.array(names, object)
    else:
        header = pd.DataFrame(design.rows.values[:1], columns=names)
        validate_data(estimator, header, skip_check_array=True)


def _relative_weights(series: pd.Series) -> Array | None:
    weights = as_numbers(series, "sample_weight")
    if (weights < 0).any():
        raise ValueError(
            f"sample_weight is negative in {(weights < 0).sum():,} rows "
            f"({listing(weights[weights < 0])}). Sampling weights must be zero or more."
        )
    return None if np.ptp(weights) == 0 else weights / weights.mean()
