"""Tables for publication, as text, Markdown, HTML or LaTeX."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from .._data import listing
from .summary import without_mathematics
from .tables import row_labels

_MARKDOWN_SIGNS = re.compile(r"([\\`*_\[\]<>|$&~#])")
_STAR_LEVELS = (0.05, 0.01, 0.001)


@dataclass(frozen=True, repr=False)
class Table:
    """A table for publication. `frame` holds its cells as text, under the rows' labels.

    Any `notes` stand below it.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()

    def to_text(self) -> str:
        """Return plain text."""
        return "\n".join([self._render("simple"), *self.notes])

    def to_markdown(self) -> str:
        """Return GitHub-flavoured Markdown."""
        notes = (_MARKDOWN_SIGNS.sub(r"\\\1", note) for note in self.notes)
        return "\n\n".join([self._render("pipe", _MARKDOWN_SIGNS), *notes])

    def to_html(self) -> str:
        """Return an HTML table."""
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes)
        return without_mathematics(self._render("html") + notes)

    def to_latex(self) -> str:
        """Return a ``tabular`` environment, which needs the package booktabs."""
        lines = (tabulate([[note]], tablefmt="latex").splitlines()[2] for note in self.notes)
        span = rf"\multicolumn{{{self.frame.shape[1] + 1}}}{{l}}"
        notes = "".join(rf"{span}{{\footnotesize {line[:-2].strip()}}} \\" + "\n" for line in lines)
        head, end, _ = self._render("latex_booktabs").rpartition(r"\end{tabular}")
        code = (head + notes + end).replace("|", r"\textbar{}")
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
    tables: Mapping[Any, pd.DataFrame],
    sizes: Mapping[Any, Mapping[str, int]],
    terms: Mapping[Any, Any] | None,
    below: str,
    stars: bool,
    digits: int,
) -> Table:
    """Give each table of effects a column, above any `sizes` of their samples."""
    if terms is not None:
        known = {term for table in tables.values() for term in table["term"]}
        if unknown := [term for term in terms if term not in known]:
            raise ValueError(
                f"No model has the term {listing(unknown)}. They have {listing(known)}."
            )
    cells: dict[tuple[int, str, int], dict[Any, str]] = {}
    notes: dict[str, int] = {}
    for name, table in tables.items():
        places = np.zeros(len(table), int)
        if terms is not None:
            table = table[table["term"].isin(list(terms))]
            places = pd.Index(list(terms)).get_indexer(table["term"])
            table = table.assign(term=table["term"].map(terms))
        labels = row_labels(table)
        if len(set(labels)) < len(labels):
            raise ValueError(f"The table {name!r} repeats {labels[0]!r}. Pass average effects.")
        for place, label, row in zip(places, labels, table.itertuples(), strict=True):
            estimate, spread = _cells(row, below, digits)
            estimate += "*" * sum(row.p_value < level for level in _STAR_LEVELS) if stars else ""
            if note := " ".join(getattr(row, "note", "").split()):
                estimate += f" [{notes.setdefault(note, len(notes) + 1)}]"
            for line, cell in enumerate((estimate, spread)):
                cells.setdefault((place, label, line), {})[name] = cell
    rows = [
        (label * (line == 0), cells[place, label, line])
        for place, label, line in sorted(cells, key=itemgetter(0))
    ]
    for label in dict.fromkeys(label for counts in sizes.values() for label in counts):
        rows.append((label, {name: f"{n[label]:,}" for name, n in sizes.items() if label in n}))
    frame = pd.DataFrame([row for _, row in rows], [label for label, _ in rows], list(tables))
    footnotes = [f"[{number}] {note[0].upper()}{note[1:]}." for note, number in notes.items()]
    legend = ", ".join(f"{'*' * i} p < {level}" for i, level in enumerate(_STAR_LEVELS, 1))
    return Table(frame.fillna(""), (*footnotes, *[legend] * stars))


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
