"""Tables for publication, as text, Markdown, HTML or LaTeX."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from .summary import without_mathematics
from .tables import row_labels

_MARKDOWN_SIGNS = re.compile(r"([\\`*_\[\]<>|$&~#])")


@dataclass(frozen=True, repr=False)
class Table:
    """A table for publication. `frame` holds its cells as text, under the rows' labels."""

    frame: pd.DataFrame

    def to_text(self) -> str:
        """Return plain text."""
        return self._render("simple")

    def to_markdown(self) -> str:
        """Return GitHub-flavoured Markdown."""
        return self._render("pipe", _MARKDOWN_SIGNS)

    def to_html(self) -> str:
        """Return an HTML table."""
        return without_mathematics(self._render("html"))

    def to_latex(self) -> str:
        """Return a ``tabular`` environment, which needs the package booktabs."""
        code = self._render("latex_booktabs").replace("|", r"\textbar{}")
        # After the line break that ends a row, a bracket or a star would be read as its argument.
        return re.sub(r"(?m)^ +(?=[\[*])", " {}", code)

    def _render(self, style: str, escaped: re.Pattern[str] | None = None) -> str:
        def clean(cell: object) -> str:
            line = " ".join(str(cell).split())
            return line if escaped is None else escaped.sub(r"\\\1", line)

        rows = [list(map(clean, row)) for row in self.frame.itertuples()]
        headers = ["", *map(clean, self.frame.columns)]
        alignment = ["left"] + ["center"] * self.frame.shape[1]
        return str(tabulate(rows, headers, style, disable_numparse=True, colalign=alignment))

    __repr__ = to_text
    _repr_html_ = to_html


def side_by_side(
    tables: Mapping[Any, pd.DataFrame], sizes: dict[Any, str], below: str, digits: int
) -> Table:
    """Give each table of effects a column, above any `sizes` of their samples."""
    cells: dict[tuple[str, int], dict[Any, str]] = {}
    for name, table in tables.items():
        labels = row_labels(table)
        if len(set(labels)) < len(labels):
            raise ValueError(f"The table {name!r} repeats {labels[0]!r}. Pass average effects.")
        for label, row in zip(labels, table.itertuples(), strict=True):
            for line, cell in enumerate(_cells(row, below, digits)):
                cells.setdefault((label, line), {})[name] = cell
    if sizes:
        cells["Rows", 2] = sizes
    index = ["" if line == 1 else label for label, line in cells]
    return Table(pd.DataFrame(list(cells.values()), index, list(tables)).fillna(""))


def _cells(row: Any, below: str, digits: int) -> tuple[str, str]:
    if np.isnan(row.estimate):
        return "not identified", ""
    size = row.std_error if row.std_error > 0 else abs(row.estimate)
    places = max(digits, 1 - int(np.floor(np.log10(size)))) if 0 < size < np.inf else digits
    estimate, error, low, high = (
        f"{v:.{places}f}" for v in (row.estimate, row.std_error, row.conf_low, row.conf_high)
    )
    if np.isnan(row.std_error):
        return estimate, ""
    symmetric = (
        np.isfinite(row.conf_low)
        and abs(row.conf_low + row.conf_high - 2 * row.estimate) <= 1e-6 * size
    )
    return estimate, f"({error})" if below == "std_error" and symmetric else f"[{low}, {high}]"
