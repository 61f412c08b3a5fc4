"""A census frame, and the groups of it that a stack is asked about."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._data import Design, Rows, listing
from .._data.groups import grouping_columns, number_groups
from .._data.numbers import read_counts
from .._data.tables import as_table, locate
from .._typing import Array, Indices, Key, TableLike
from ._agreement import check_agreement
from ._encoding import Encoding

# Published shares are rounded, so that their sum may miss one by this much.
_ROUNDED_SHARES = 0.02


@dataclass(frozen=True)
class Population:
    """The frame's cells that are not empty rows, with their `counts`."""

    survey: Design
    encoding: Encoding
    table: pd.DataFrame
    rows: Rows
    counts: Array

    @classmethod
    def of(cls, frame: TableLike, count: Key, survey: Design, encoding: Encoding) -> Self:
        """Read `frame`, and refuse it if it disagrees with the survey."""
        table = as_table(frame, encoding.schema.names).dropna(how="all")
        counts = read_counts(table, count, "the frame")
        schema = encoding.schema
        if isinstance(count, str) and count in schema.names:
            raise ValueError(
                f"{count!r} is a predictor in the survey, so it cannot hold the cells' sizes. Name "
                "their column with count=."
            )
        if not any(isinstance(name, str) for name in schema.names):
            table = table.drop(columns=table.columns[locate(count, list(table), "count")])
            table = table.set_axis(range(table.shape[1]), axis=1)
        rows = schema.read_named(table, "The frame", complete=True)
        check_agreement(table, rows.values, counts, survey.rows.values, encoding)
        return cls(survey, encoding, table, rows, counts)

    @property
    def area(self) -> list[Any]:
        """The name of the area column, in a list that is empty if there is none."""
        schema = self.encoding.schema
        return [
            schema.names[position]
            for position in [schema.roles.get("area")]
            if position is not None
        ]

    def groups(self, by: Any) -> tuple[Groups, pd.DataFrame]:
        """Return the population means that `by` asks for, and their labels."""
        by = self.area if by is None else by
        columns = grouping_columns(by, self.encoding.schema, self.rows, self.table)
        codes, labels = number_groups(columns)
        if len(empty := np.flatnonzero(np.bincount(codes, self.counts) == 0)):
            names = labels.iloc[empty].itertuples(index=False, name=None)
            where = listing(name[0] if len(name) == 1 else name for name in names)
            raise ValueError(
                f"The frame has a population of zero in {where}. Fix or drop those rows."
            )
        return Groups.averaging(codes, self.counts), labels

    def gaps(
        self, variable: Key, low: Any, high: Any, by: Any
    ) -> tuple[Groups, Groups, pd.DataFrame]:
        """Return the means at each value of `variable`, the gaps between two, and their labels."""
        within = [] if by is None else [by] if np.isscalar(by) else list(by)
        groups, labels = self.groups([*within, variable])
        codes, outer = number_groups(labels.iloc[:, :-1])
        values = labels.iloc[:, -1]
        signs = (values == high).to_numpy(float) - (values == low).to_numpy(float)
        if (np.bincount(codes, np.abs(signs)) != 2).any():
            raise ValueError(
                f"Each group needs people with {variable!r} at {low!r} and at {high!r}. The "
                f"frame has {listing(values.unique())}."
            )
        return groups, Groups(codes, signs, len(outer)), outer

    def survey_means(self, groups: Groups, labels: pd.DataFrame) -> dict[str, Any]:
        """Return each group's number of respondents, and their raw and weighted mean."""
        codes, y, weights = self._respondents(groups, labels), self.survey.y, self.survey.weights
        if codes is None:
            return dict.fromkeys(("n_respondents", "raw_mean", "weighted_mean"), np.nan)

        outcomes = [y == k for k in range(self.encoding.n_answers)] or [y]

        def sums(values: Array | None) -> Any:
            return pd.Series(np.bincount(codes + 1, values, groups.n_groups + 1)[1:])

        return {
            "n_respondents": np.tile(sums(None), len(outcomes)),
            "raw_mean": np.hstack([sums(y) / sums(None) for y in outcomes]),
            "weighted_mean": np.hstack(
                [sums(y if weights is None else weights * y) / sums(weights) for y in outcomes]
            ),
        }

    def _respondents(self, groups: Groups, labels: pd.DataFrame) -> Indices | None:
        """Return each respondent's group, or -1; None if the survey cannot tell."""
        names, values = self.encoding.schema.names, self.survey.rows.values
        if all(name in names for name in labels):
            keys = [names.index(name) for name in labels]
        else:  # Such as regions, which the frame alone names.
            keys = [names.index(name) for name in [*self.area, *labels] if name in names]
        if not keys:
            return np.zeros(len(values), int) if groups.n_groups == 1 else None
        cells = pd.DataFrame(self.rows.values[:, keys]).assign(group=groups.codes).drop_duplicates()
        if cells.duplicated(list(range(len(keys)))).any():
            return None
        found = pd.DataFrame(values[:, keys]).merge(cells, how="left")["group"]
        return found.fillna(-1).to_numpy(int)

    def known_shares(self, known: Any) -> tuple[Groups, Array]:
        """Return the groups in which every answer's share is `known`, and those, by answer."""
        answers = list(self.survey.answers)
        if not isinstance(known, pd.DataFrame | pd.Series | Mapping) or set(known.keys()) != set(
            answers
        ):
            raise ValueError(
                f"calibrate_to must give the share of each of {listing(answers)}: as a dict for "
                "the whole frame, or as the columns of a data frame by area."
            )
        found = [self.targets(known[answer]) for answer in answers]
        shares = np.array([values for _, values in found])
        if (
            np.nanmax(np.abs(shares.sum(axis=0) - 1), initial=0) > _ROUNDED_SHARES
            or np.ptp(np.isnan(shares) * 1, axis=0).any()
        ):
            raise ValueError("The shares in calibrate_to must sum to one in each group.")
        return found[0][0], shares / shares.sum(axis=0)

    def targets(self, known: Any) -> tuple[Groups, Array]:
        """Return the groups whose means are `known`, and those means, standardised."""
        if isinstance(known, Real):
            groups, values = self.groups([])[0], np.array([known], float)
        elif isinstance(known, Mapping | pd.Series):
            known = pd.Series(known)
            named = [name for name in known.index.names if name in self.table.columns]
            groups, labels = self.groups(named or self.area)
            index = labels.set_index(list(labels)).index
            if len(absent := known.index.difference(index)):
                raise ValueError(
                    f"calibrate_to has {listing(absent)}, but the frame has {listing(index)}."
                )
            values = known.reindex(index).to_numpy(float)
        else:
            raise TypeError("calibrate_to must be a number, or a dict or Series of them by area.")
        lowest, highest = self.encoding.likelihood.mean_range
        if (wrong := (values <= lowest) | (values >= highest)).any():
            raise ValueError(
                "calibrate_to must hold means of the outcome, which for two values are shares "
                f"between 0 and 1, but it has {listing(values[wrong])}."
            )
        return groups, (values - self.encoding.centre) / self.encoding.scale
