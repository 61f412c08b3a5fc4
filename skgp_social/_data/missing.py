"""Which rows are whole enough to use."""

import numpy as np
import pandas as pd

from .._typing import Mask
from .tables import is_missing


def complete_rows(
    series: list[pd.Series], missing: str, ignored: Mask | None = None, n_data: int | None = None
) -> tuple[Mask, int]:
    """Return the rows to use, and how many others were dropped for being partly filled.

    A row whose first `n_data` series are all missing is no observation, and nor is one that
    is `ignored`.
    """
    holes = np.array([is_missing(s) for s in series])
    real = ~holes[:n_data].all(axis=0)
    if ignored is not None:
        real &= ~ignored
    incomplete = holes.any(axis=0) & real
    kept = np.asarray(real & ~incomplete)
    if not kept.any():
        real = np.ones_like(real)
    elif missing == "drop" or not incomplete.any():
        return kept, int(incomplete.sum())
    counts = zip(series, (holes & real).sum(axis=1), strict=True)
    where = ", ".join(f"{s.name!r} ({count:,})" for s, count in counts if count)
    repair = (
        'or pass missing="drop" to leave those rows out' if kept.any() else "as no row is whole"
    )
    raise ValueError(
        f"Values are missing (NaN, None, blank or inf) in {where}. Fill them in, {repair}."
    )


def kept_part(series: pd.Series, kept: Mask) -> pd.Series:
    """Return the rows of a column that are kept."""
    return series if kept.all() else series.iloc[kept]
