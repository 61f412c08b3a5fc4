"""Poststratification frames from census margins or microdata."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data.messages import listing
from .._data.numbers import read_counts
from .._data.tables import as_table, is_missing, locate
from .._resources import require_memory
from .._typing import Array, Key, TableLike


def frame_from_microdata(
    people: TableLike,
    columns: Sequence[Key] | None = None,
    *,
    weight: Key | None = None,
    count: str = "count",
) -> pd.DataFrame:
    """Count census microdata into a poststratification frame.

    Parameters
    ----------
    people : data frame
        One row per person.
    columns : list of str, optional
        The columns that define a cell; by default, all but `weight`.
    weight : str, optional
        The column that says how many people each row stands for.
    count : str, default="count"
        The name of the result's column of cell sizes.

    Returns
    -------
    pandas.DataFrame
        One row per cell that occurs.

    See Also
    --------
    synthetic_frame : Builds a frame from a census's margins.

    References
    ----------
    Ornstein (2019), Stacked Regression and Poststratification.

    Examples
    --------
    >>> people = pd.DataFrame({"state": ["OH", "OH", "UT"], "size": [2, 3, 4]})
    >>> frame_from_microdata(people, weight="size")
      state  count
    0    OH    5.0
    1    UT    4.0
    """
    table = as_table(people, columns or ()).dropna(how="all")
    names = list(table)
    sizes = np.ones(len(table)) if weight is None else read_counts(table, weight, "the microdata")
    if columns is None:
        columns = [
            name
            for name in names
            if weight is None or name != names[locate(weight, names, "weight")]
        ]
    cells = table.iloc[:, [locate(column, names, "columns") for column in columns]]
    return _totalled(cells, sizes, count, "the microdata")


def synthetic_frame(*tables: TableLike, area: Key, count: str = "count") -> pd.DataFrame:
    """Build a frame from margins, as if they were independent within each area.

    Where tables share a variable besides the area, they are independent given that too. For a
    model without interactions between the tables' variables, on the outcome's own scale, the
    result gives the same estimates as the true joint table (Ornstein 2019, appendix A).

    Parameters
    ----------
    *tables : data frame
        Each has the area, some variables, and counts or proportions. The first that holds
        counts sets the areas' sizes. A table with one row per area and no counts adds area
        covariates.
    area : str
        The column of area ids.
    count : str, default="count"
        The column of counts or proportions.

    Returns
    -------
    pandas.DataFrame
        One row per combination of the variables.

    See Also
    --------
    frame_from_microdata : Builds a frame from a census's own rows.

    References
    ----------
    Leemann and Wasserfallen (2017), Extending the Use and Prediction Precision of Subnational
    Public Opinion Estimation.

    Examples
    --------
    >>> sex = pd.DataFrame({"state": "OH", "sex": ["f", "m"], "count": [60, 40]})
    >>> age = pd.DataFrame({"state": "OH", "old": [0, 1], "count": [0.75, 0.25]})
    >>> synthetic_frame(sex, age, area="state")["count"].tolist()
    [45.0, 15.0, 30.0, 10.0]
    """
    if not tables:
        raise ValueError("synthetic_frame needs at least one table.")
    margins = [_margin(table, area, count, f"table {i}") for i, table in enumerate(tables, 1)]
    frame = margins[0]
    for i, margin in enumerate(margins[1:], 2):
        shared = [name for name in margin if name in frame and name != count]
        _check_same_cells(frame, margin, shared, count, i)
        totals = margin.groupby(shared, observed=True)[count].transform("sum")
        width = len(margin) / len(margin.drop_duplicates(shared))
        n_floats = 3 * len(frame) * width * (frame.shape[1] + margin.shape[1])
        require_memory(n_floats, f"A frame of {len(frame) * width:,.0f} cells", "Merge some levels")
        frame = frame.merge(
            margin.assign(**{count: (margin[count] / totals).fillna(0.0)}),
            on=shared,
            suffixes=("", " share"),
        )
        frame[count] *= frame.pop(f"{count} share")

    sizes = [margin.groupby(area, observed=True)[count].sum() for margin in margins]
    counted = next(
        (s for s, m in zip(sizes, margins, strict=True) if not _are_shares(m, s, count)), sizes[0]
    )
    factors = (counted / sizes[0]).reindex(frame[area]).fillna(0.0).to_numpy()
    return frame.assign(**{count: frame.pop(count) * factors})


def _margin(data: TableLike, area: Key, count: str, what: str) -> pd.DataFrame:
    table = as_table(data, [area]).dropna(how="all")
    if area not in table:
        raise ValueError(f"{what.capitalize()} lacks {area!r}: it has {listing(table)}.")
    if count not in table and table[area].is_unique:
        table = table.assign(**{count: 1.0})
    counts = read_counts(table, count, what)
    return _totalled(table.drop(columns=count), counts, count, what)


def _totalled(cells: pd.DataFrame, sizes: Array, count: str, what: str) -> pd.DataFrame:
    if count in cells:
        raise ValueError(
            f"{count!r} is already a column of {what}. Pass it as weight, or set count."
        )
    if holes := [f"{name!r} ({n:,})" for name in cells if (n := is_missing(cells[name]).sum())]:
        raise ValueError(f"Values are missing in {', '.join(holes)} of {what}. Fill them in.")
    grouped = (
        cells.reset_index(drop=True).assign(**{count: sizes}).groupby(list(cells), observed=True)
    )
    return grouped[count].sum().reset_index()


def _are_shares(margin: pd.DataFrame, sizes: pd.Series, count: str) -> bool:
    """Return whether a table holds proportions or percentages, rounded or not."""
    return bool(margin[count].max() <= 1 or np.allclose(sizes, 100, atol=1))


def _check_same_cells(
    frame: pd.DataFrame, margin: pd.DataFrame, shared: list[Any], count: str, i: int
) -> None:
    """Refuse a join that would lose people, or that ignores some of a table's people."""

    def cells(table: pd.DataFrame) -> set[tuple[Any, ...]]:
        return set(table[shared].drop_duplicates().itertuples(index=False, name=None))

    filled_before, filled_now = (cells(table[table[count] > 0]) for table in (frame, margin))
    problems = [
        f"{who} nobody in {listing(sorted((c[0] if len(c) == 1 else c for c in lost), key=str))}"
        for who, lost in (
            (f"table {i} has", filled_before - filled_now),
            ("the tables before it have", filled_now - cells(frame)),
        )
        if lost
    ]
    if problems:
        raise ValueError(
            f"The tables disagree on {listing(shared)}: {', and '.join(problems)}. Each table "
            "needs the same areas and levels, with the same labels."
        )
