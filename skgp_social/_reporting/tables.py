"""The layout of result tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data import plain


def row_labels(table: pd.DataFrame) -> list[str]:
    """Name each row of a table of effects by its term, its contrast and its group."""
    labels = []
    for row in table.iloc[:, : table.columns.get_loc("estimate")].to_dict("records"):
        term, contrast = row.pop("term", ""), row.pop("contrast", "dY/dX")
        effect = f"{term}" if contrast == "dY/dX" else f"{term}: {contrast}"
        horizon = row.pop("horizon") if isinstance(row.get("horizon"), str) else ""
        groups = (f"{name} = {plain(value)}" for name, value in row.items())
        labels.append(", ".join(filter(None, [effect, horizon, *groups])))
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


def for_each_outcome(head: dict[str, Any], outcomes: Sequence[Any]) -> dict[str, Any]:
    """Repeat each entry of `head` for each answer that a table is about, if it names any."""
    if not outcomes:
        return head
    repeated = {
        name: [entry for entry in entries for _ in outcomes] for name, entries in head.items()
    }
    return repeated | {"outcome": list(outcomes) * len(head["term"])}
