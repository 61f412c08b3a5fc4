"""The layout of result tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._design import Rows
from .._gp.functional import Groups
from .estimates import Estimates


class Audience(NamedTuple):
    """The rows that a question is about, and the `labels` of their averages, or of each row."""

    rows: Rows
    labels: pd.DataFrame
    groups: Groups | None

    def table(
        self, head: dict[str, Any], found: Sequence[Estimates | None], level: float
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
        return table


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
