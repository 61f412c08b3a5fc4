"""The layout of result tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._design import Rows, Schema, plain
from .._design.groups import averaging_weights, grouping_columns, number_groups
from .._typing import TableLike
from .estimates import Estimates


class Audience(NamedTuple):
    """The rows that a question is about, and the `labels` of their averages, or of each row."""

    rows: Rows
    labels: pd.DataFrame
    groups: Groups | None

    @classmethod
    def of(
        cls, schema: Schema, rows: Rows, X: TableLike | None, by: Any, average: bool, weights: Any
    ) -> "Audience":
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
        notes: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Tabulate what was `found` for each entry of `head`; None gives NaN."""
        results = np.full((3, len(found), len(self.labels)), np.nan)
        for i, estimates in enumerate(found):
            if estimates is not None:
                parts = np.array(np.broadcast_arrays(*estimates))
                results[:, i] = self.rows.align(parts, axis=1) if self.groups is None else parts
        table = labelled_table(head, self.labels, Estimates(*results.reshape(3, -1)).columns(level))
        if self.groups is None:
            table.index = self.rows.index[np.tile(np.arange(len(self.labels)), len(found))]
        return table.assign(note=np.repeat(notes, len(self.labels))) if any(notes) else table


def row_labels(table: pd.DataFrame) -> list[str]:
    """Name each row of a table of effects by its term, its contrast and its group."""
    labels = []
    for row in table.iloc[:, : table.columns.get_loc("estimate")].to_dict("records"):
        term, contrast = row.pop("term", ""), row.pop("contrast", "dY/dX")
        effect = f"{term}" if contrast == "dY/dX" else f"{term}: {contrast}"
        groups = (f"{name} = {plain(value)}" for name, value in row.items())
        labels.append(", ".join(filter(None, [effect, *groups])))
    return labels


def labelled_table(
    head: dict[str, Any], labels: pd.DataFrame, numbers: dict[str, Any]
) -> pd.DataFrame:
    """Lay out `numbers`, which run through all `labels` for each entry of `head` in turn."""
    n_entries = len(next(iter(head.values()), [None]))
    which, group = np.divmod(np.arange(n_entries * len(labels)), len(labels))
    first = {name: pd.Series(entries).array[which] for name, entries in head.items()}
    taken = {*head, *numbers, "note"}
    by = {f"by_{name}" if name in taken else name: labels[name].array[group] for name in labels}
    return pd.DataFrame(first | by | numbers)
