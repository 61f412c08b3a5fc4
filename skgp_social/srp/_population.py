"""A census frame, checked against the survey that a stack was fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._design import Design, Rows, listing, plain
from .._design.groups import grouping_columns, number_groups
from .._design.numbers import read_counts
from .._design.tables import as_table, locate
from .._typing import Array, Indices, Key, TableLike
from ._encoding import Encoding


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
        if not any(isinstance(name, str) for name in schema.names):
            table = table.drop(columns=table.columns[locate(count, list(table), "count")])
            table = table.set_axis(range(table.shape[1]), axis=1)
        rows = schema.read_named(table, "The frame", complete=True)
        population = cls(survey, encoding, table, rows, counts)
        population._check_areas()
        population._check_predictors()
        return population

    @property
    def area(self) -> list[Any]:
        """The name of the area column, in a list that is empty if there is none."""
        schema = self.encoding.schema
        return [schema.names[position] for position in schema.roles.values()]

    def groups(self, by: Any) -> tuple[Groups, pd.DataFrame]:
        """Return the population means that `by` asks for, and their labels."""
        by = self.area if by is None else by
        codes, labels = number_groups(
            grouping_columns(by, self.encoding.schema, self.rows, self.table)
        )
        if len(empty := np.flatnonzero(np.bincount(codes, self.counts) == 0)):
            names = labels.iloc[empty].itertuples(index=False, name=None)
            where = listing(name[0] if len(name) == 1 else name for name in names)
            raise ValueError(
                f"The frame has a population of zero in {where}. Fix or drop those rows."
            )
        return Groups.averaging(codes, self.counts), labels

    def survey_means(self, groups: Groups, labels: pd.DataFrame) -> dict[str, Any]:
        """Return each group's number of respondents, and their raw and weighted mean."""
        codes, y, weights = self._respondents(groups, labels), self.survey.y, self.survey.weights
        if codes is None:
            return dict.fromkeys(("n_respondents", "raw_mean", "weighted_mean"), np.nan)

        def sums(values: Array | None) -> Any:
            return pd.Series(np.bincount(codes + 1, values, groups.n_groups + 1)[1:])

        return {
            "n_respondents": sums(None),
            "raw_mean": sums(y) / sums(None),
            "weighted_mean": sums(y if weights is None else weights * y) / sums(weights),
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
        wrong = (values <= 0) | (values >= 1) if self.encoding.binary else np.isinf(values)
        if wrong.any():
            raise ValueError(
                "calibrate_to must hold means of the outcome, which for two values are shares "
                f"between 0 and 1, but it has {listing(values[wrong])}."
            )
        return groups, (values - self.encoding.centre) / self.encoding.scale

    def _check_areas(self) -> None:
        """Refuse a frame of the whole country in which some areas go by other names."""
        for position in self.encoding.schema.roles.values():
            column, codes = self.encoding.schema.columns[position], self.rows.values[:, position]
            present, known = np.unique(codes), np.arange(self.encoding.n_areas)
            lacking, new = np.setdiff1d(known, present), codes >= len(known)
            if len(lacking) and new.any() and 2 * len(present) >= len(known):
                raise ValueError(
                    f"In {column.name!r}, only the survey has {listing(column.decode(lacking))} "
                    f"and only the frame has {listing(self.table[column.name][new].unique())}. Use "
                    "the same labels in both, or drop the respondents who are outside the frame."
                )

    def _check_predictors(self) -> None:
        for predictor in self.encoding.predictors:
            column = self.encoding.schema.columns[predictor.position]
            values = self.rows.values[:, predictor.position]
            if predictor.of_area:
                self._check_area_covariate(predictor.position, 1e-4 * predictor.scale)
            elif not predictor.continuous:
                distinct = np.unique(values)
                gaps = np.abs(distinct[:, None] - predictor.levels).min(axis=1)
                if len(new := distinct[gaps > 1e-4 * predictor.scale]):
                    raise ValueError(
                        f"The frame's {column.name!r} has {listing(new)}, but the survey's has "
                        f"only {listing(predictor.levels, most=12)}. Recode or merge those levels."
                    )

    def _check_area_covariate(self, position: int, tolerance: float) -> None:
        schema, survey = self.encoding.schema, self.survey.rows.values
        areas, values = (
            self.rows.values[:, schema.roles["area"]].astype(int),
            self.rows.values[:, position],
        )
        expected = np.full(max(areas.max() + 1, self.encoding.n_areas), np.nan)
        expected[survey[:, schema.roles["area"]].astype(int)] = survey[:, position]
        differs = np.abs(values - expected[areas]) > tolerance
        # A rare trait can be constant within the survey's areas by chance. The frame then has
        # both the survey's value and another in most of them.
        shares = np.bincount(areas, differs) / np.bincount(areas).clip(min=1)
        if differs.any() and np.mean((shares > 0) & (shares < 1)) < 0.5:
            row, column = differs.argmax(), schema.columns[position]
            area, theirs = (plain(self.table[name].iloc[row]) for name in (*self.area, column.name))
            raise ValueError(
                f"{column.name!r} describes areas, but for {area!r} the survey has "
                f"{listing(column.decode(expected[areas[[row]]]))} and the frame has {theirs!r} "
                f"({np.count_nonzero(shares):,} areas differ). Join it to both from one table."
            )
