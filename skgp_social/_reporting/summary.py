"""A fitted model's report, for a terminal or a notebook."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtridf

_NUMBER = "{:.4g}".format
# A critical value this near the normal one stands for millions of degrees of freedom.
_NEGLIGIBLE = 1e-6


def with_df(table: pd.DataFrame) -> pd.DataFrame:
    """Show the degrees of freedom behind a table's 95% intervals, which explain its p-values."""
    critical = ((table["conf_high"] - table["estimate"]) / table["std_error"]).to_numpy()
    is_normal = critical < ndtri(0.975) + _NEGLIGIBLE
    table = table.copy()
    table.insert(
        table.columns.get_loc("p_value"),
        "df",
        np.where(is_normal, np.inf, stdtridf(0.975, critical).round(1)),
    )
    return table


def without_mathematics(html: str) -> str:
    """Stop notebooks from typesetting the dollar signs in labels."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


@dataclass(frozen=True, repr=False)
class Summary:
    """Facts about a fit, and its tables.

    Attributes
    ----------
    title : str
    facts : dict of str to str
    tables : dict of str to pandas.DataFrame
    """

    title: str
    facts: dict[str, str]
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        width = max(map(len, self.facts))
        lines = [self.title, "=" * len(self.title)]
        lines += [f"{name:<{width}}  {fact}" for name, fact in self.facts.items()]
        for name, table in self._filled_tables().items():
            lines += ["", name, "-" * len(name), table.to_string(index=False, float_format=_NUMBER)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = '<{0} style="text-align: left">{1}</{0}>'.format
        facts = "".join(
            f"<tr>{cell('th', escape(name))}{cell('td', escape(fact))}</tr>"
            for name, fact in self.facts.items()
        )
        parts = [f"<h4>{escape(self.title)}</h4><table>{facts}</table>"]
        for name, table in self._filled_tables().items():
            body = table.to_html(index=False, float_format=_NUMBER, border=0)
            parts.append(f"<h5>{escape(name)}</h5>{body}")
        return without_mathematics("".join(parts))

    def _filled_tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in self.tables.items() if len(table)}
