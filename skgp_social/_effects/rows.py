"""The rows at which a question is asked, and the table of its answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._data import Rows, Schema
from .._data.groups import averaging_weights, grouping_columns, number_groups
from .._inference import Estimates
from .._reporting import for_each_outcome, labelled_table
from .._typing import TableLike


class EvaluationRows(NamedTuple):
    """The rows that a question is about, and the `labels` of their averages, or of each row."""

    rows: Rows
    labels: pd.DataFrame
    groups: Groups | None

    @classmethod
    def of(
        cls, schema: Schema, rows: Rows, X: TableLike | None, by: Any, average: bool, weights: Any
    ) -> "EvaluationRows":
        """Read the arguments of an effect method. `rows` encode `X`, or the training data."""
        labels = grouping_columns(by, schema, rows, X)
        if not average:
            labels = labels.set_axis(np.flatnonzero(rows.kept)).reindex(range(len(rows.kept)))
            return cls(rows, labels, None)
        codes, labels = number_groups(labels)
        sizes = None if weights is None else averaging_weights(weights, rows, X)
        if not np.bincount(codes, sizes).all():
            raise ValueError("The weights are all zero in some group.")
        return cls(rows, labels, Groups.averaging(codes, sizes))

    def table(
        self,
        head: dict[str, Any],
        found: Sequence[Estimates | None],
        level: float,
        notes: Sequence[Any] = (),
        outcomes: Sequence[Any] = (),
    ) -> pd.DataFrame:
        """Tabulate what was `found` for each entry of `head`; None gives NaN.

        Each of the `notes` is one text, or one for each group. Estimates run through the groups for
        each of the `outcomes`.
        """
        n_each = max(len(outcomes), 1)
        results = np.full((3, len(found), n_each, len(self.labels)), np.nan)
        for i, estimates in enumerate(found):
            if estimates is not None:
                parts = np.array(np.broadcast_arrays(*estimates)).reshape(3, n_each, -1)
                results[:, i] = self.rows.align(parts, axis=2) if self.groups is None else parts
        table = labelled_table(
            for_each_outcome(head, outcomes),
            self.labels,
            Estimates(*results.reshape(3, -1)).columns(level),
        )
        if self.groups is None:
            table.index = self.rows.index[np.tile(np.arange(len(self.labels)), n_each * len(found))]
        if any(np.any(np.asarray(note) != "") for note in notes):
            table["note"] = np.concatenate(
                [np.resize(note, n_each * len(self.labels)) for note in notes]
            )
        return table
