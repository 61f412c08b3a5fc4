"""Counterfactuals from control units and earlier periods, and their errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._arrays.groups import Groups
from .._arrays.span import Span
from .._data import Design
from .._inference import ClusterScores, Covariance, JointEstimates, Root, SparseRoot
from .._typing import Array, Indices, Mask
from ._covariance import PathCovariance, Shrinkage, learn_covariance
from ._engine import Engine
from ._errors import Contrasts, ErrorModel
from ._paths import Paths, Patterns
from ._timing import Timing

# Of a move's length. A smaller part outside the identified directions is rounding error.
_UNIDENTIFIED = 1e-4
# In standard errors. A reversion to the mean that would move the effect this far counts by half.
_LARGEST_REVERSION = 1.5
# Of its square. Below this, freeing the levels would move the effect by 0.02 standard errors.
_NEGLIGIBLE_REVERSION = 0.15
# Units that were picked for their growth keep up another share of it than most. So this share of a
# predicted departure from parallel trends counts as error. benchmarks/calibrate_did.py checks it.
_DOUBTFUL_SHARE = 0.17


@dataclass(frozen=True)
class Cells:
    """The outcome and the standardised covariates, by row and as `grids` of the cells' means.

    `patterns` are those of the untreated cells, from which the others may be `predictable`.
    """

    columns: Array
    grids: Array
    span: Span
    unit_weights: Array
    patterns: Patterns
    predictable: Mask

    @classmethod
    def of(cls, design: Design, timing: Timing) -> Self:
        """Average the rows of each cell, with their sampling weights."""
        covariates = design.schema.expand(design.rows.values)[:, design.schema.covariate_features]
        span, shape = Span.of(covariates), timing.observed.shape
        columns = np.vstack(
            [design.y - design.y.mean(), ((covariates - span.centre) / span.scale).T]
        )
        weights = np.ones(len(design.y)) if design.weights is None else design.weights
        cells = timing.units * shape[1] + timing.periods
        totals, *sums = (
            np.bincount(cells, weights * c, shape[0] * shape[1]) for c in (1, *columns)
        )
        grids = (sums / np.where(totals > 0, totals, 1.0)).reshape(-1, *shape)
        # A unit's weight as a control is its rows' mean weight. Its size shows in its variance.
        unit_weights = np.bincount(timing.units, weights) / np.bincount(timing.units)
        patterns = Patterns.of(timing.untreated)
        return cls(columns, grids, span, unit_weights, patterns, _predictable(patterns))


@dataclass(frozen=True)
class Controls(Engine):
    """Each unit's path is a draw from a Gaussian process with the `learned` covariance."""

    design: Design
    timing: Timing
    cells: Cells
    learned: PathCovariance

    @classmethod
    def fit(cls, design: Design, timing: Timing, tuning: Shrinkage | None = None) -> Self:
        """Learn the covariance from the untreated cells."""
        cells, untreated = Cells.of(design, timing), timing.untreated
        counts, demand = controls_per_period(untreated), timing.treated.sum(axis=0)
        if counts.max() < 2:
            raise ValueError(
                "Fewer than two units are seen untreated in two periods, so nothing shows how far "
                "units drift apart. For a single series, leave out unit."
            )
        demand = demand * (counts > 0)
        n_controls = np.average(counts, weights=demand) if demand.any() else counts.mean()
        learned = learn_covariance(
            cells.grids,
            cells.patterns,
            timing.times,
            cells.unit_weights,
            n_controls,
            tuning or Shrinkage(),
        )
        return cls(design, timing, cells, learned)._guarded()

    def _guarded(self) -> Self:
        """Free the units' levels, as far as they matter by more than chance could explain.

        Real outcomes revert to their mean, so a unit's level predicts its change. But if treated
        units were picked for lasting differences, theirs will not revert, and trends are parallel.
        """
        rows = np.flatnonzero(self.timing.at_rows(self.timing.treated & self.predictable))
        if not len(rows):
            return self
        weights = None if self.design.weights is None else self.design.weights[rows]
        parts = self.gaps(
            rows, Groups.averaging(np.zeros(len(rows), int), weights)
        ).variance_parts()
        ratio = parts.pop("bias")[0] / (np.sum(list(parts.values())) or 1.0) / _LARGEST_REVERSION**2
        if ratio < _NEGLIGIBLE_REVERSION:
            return self
        level_variance = float(ratio**2 * self.learned.matrix.mean())
        return replace(self, learned=replace(self.learned, level_variance=level_variance))

    @cached_property
    def _fixed(self) -> Paths:
        """The untreated cells, with a fixed effect for each unit."""
        patterns, learned = self.cells.patterns, self.learned
        return Paths.of(patterns, self.cells.grids, learned.weights, learned.matrix, np.inf)

    @cached_property
    def paths(self) -> Paths:
        """The untreated cells, conditioned on the covariance. The slopes are those within units."""
        fixed, learned = self._fixed, self.learned
        found = Paths.of(
            fixed.patterns,
            self.cells.grids,
            learned.weights,
            learned.matrix,
            learned.level_variance,
        )
        return replace(found, slopes=fixed.slopes, slope_covariance=fixed.slope_covariance)

    @property
    def predictable(self) -> Mask:
        return self.cells.predictable

    @cached_property
    def _errors(self) -> ErrorModel:
        return ErrorModel.of(self.paths, self.learned, self._clusters)

    @cached_property
    def _clusters(self) -> Indices | None:
        codes = self.design.codes("cluster")
        if codes is None:
            return None
        clusters = np.empty(len(self.timing.observed), int)
        clusters[self.timing.units] = codes
        return clusters

    @cached_property
    def _predictions(self) -> Array:
        """Each grid's cells, as the other untreated cells predict them."""
        return self.cells.grids - self.paths.patterns.apply(self._errors.maps, self.paths.centred)

    @cached_property
    def _reversion(self) -> Array:
        """What each cell's prediction owes to the units' levels reverting to their mean."""
        fixed = self._fixed
        errors = fixed.patterns.apply(fixed.error_maps(), fixed.net(fixed.centred)[None])[0]
        return fixed.net(self._predictions - self.cells.grids) + errors

    @cached_property
    def _departures(self) -> Array:
        """How far each cell's prediction departs from parallel trends."""
        paths, untreated = self.paths, self.timing.untreated
        counts = paths.patterns.seen.sum(axis=1).clip(1)[paths.patterns.of_unit]
        levels = np.einsum("it,it->i", paths.net(paths.centred), untreated) / counts
        return (paths.filled - levels[:, None]) * ~untreated

    def contrasts(self, rows: Indices, groups: Groups) -> Contrasts:
        """Return the weights that averages of some rows' gaps put on the units' paths."""
        return self._errors.contrasts(self.timing.units[rows], self.timing.periods[rows], groups)

    def gaps(self, rows: Indices, groups: Groups) -> JointEstimates:
        units, periods = self.timing.units[rows], self.timing.periods[rows]
        gaps = (
            groups.matrix @ (self.cells.columns[:, rows] - self._predictions[:, units, periods]).T
        )
        found = self._errors.estimates(self.paths.net(gaps.T), self.contrasts(rows, groups))
        found = found.with_part("bias", Root(groups.matrix @ self._reversion[units, periods, None]))
        departures = groups.matrix @ self._departures[units, periods, None]
        found = found.with_part("extrapolation", Root(_DOUBTFUL_SHARE * departures))
        if len(self.paths.slopes):
            found = found.with_part("covariates", Root(gaps[:, 1:] @ self._slope_scores.scores.T))
        if len(self.design.y) > self.timing.observed.sum():
            found = found.with_part("rows", self._within_cells(rows, groups))
        return found

    def _within_cells(self, rows: Indices, groups: Groups) -> Covariance:
        """Return the noise due to averaging only some of a cell's rows."""
        timing, n_rows = self.timing, len(self.design.y)
        deviations = self.paths.net(
            self.cells.columns - self.cells.grids[:, timing.units, timing.periods]
        )
        variance = deviations @ deviations / (n_rows - timing.observed.sum())
        cells = timing.units * len(timing.times) + timing.periods
        shares = Groups.averaging(np.unique(cells, return_inverse=True)[1], self.design.weights)
        own = sparse.csr_array((groups.weights, (groups.codes, rows)), (groups.n_groups, n_rows))
        on_cells = own @ replace(shares, weights=np.ones(n_rows)).matrix.T
        return SparseRoot(
            variance**0.5 * own, sparse.csr_array(variance**0.5 * on_cells), shares.matrix.tocsr()
        )

    def predict(self, values: Array) -> Array:
        schema, timing, span = self.design.schema, self.timing, self.cells.span
        units, times = values[:, schema.roles["unit"]].astype(int), values[:, schema.roles["time"]]
        periods = np.searchsorted(timing.times, times).clip(max=len(timing.times) - 1)
        known = (units < len(timing.observed)) & (timing.times[periods] == times)
        cell = units * known, periods
        covariates = (
            schema.expand(values)[:, schema.covariate_features] - span.centre
        ) / span.scale
        found = (
            self.design.y.mean()
            + self.paths.net(self._predictions[:, *cell])
            + covariates @ self.paths.slopes
        )
        return np.where(known & self.predictable[cell], found, np.nan)

    @cached_property
    def _slope_scores(self) -> ClusterScores:
        paths, weights = self._fixed, self.learned.weights
        n_units = len(weights)
        clusters = np.arange(n_units) if self._clusters is None else self._clusters
        sums = Groups(clusters, weights, clusters.max() + 1).matrix
        influence = np.tensordot(paths.slope_covariance, paths.pulls[1:], 1)
        scores = sums @ np.einsum("kit,it->ik", influence, paths.net(paths.centred))
        # Each cluster's share of the information is its leverage.
        leverages = (sums @ np.einsum("kit,kit->ik", influence, paths.centred[1:])).clip(0, 1)
        found = ClusterScores.corrected(scores, leverages, leverages * (1 - leverages))
        return found._replace(scores=found.scores * np.sqrt(self._errors.optimism.max()))

    def slopes(self) -> JointEstimates:
        (scores, df), scale = self._slope_scores, self.cells.span.scale
        parts = {"posterior": Root(scores.T / scale[:, None])}
        return JointEstimates(self.paths.slopes / scale, parts, sandwich_df=np.maximum(df, 1.0))

    def identifies(self, direction: Array) -> bool:
        move, covariance = direction / self.cells.span.scale, self.paths.slope_covariance
        seen = covariance @ np.linalg.lstsq(covariance, move, rcond=1e-13)[0]
        return bool(np.linalg.norm(move - seen) <= _UNIDENTIFIED * np.linalg.norm(move))

    def weights(self, rows: Indices, average: Groups) -> tuple[Array, Array]:
        """Return what one average's counterfactual owes to each control, and to each own period."""
        paths, learned, untreated = self.paths, self.learned, self.timing.untreated
        contrasts = self.contrasts(rows, average)
        demand = np.bincount(self.timing.periods[rows], average.weights, untreated.shape[1])
        # A control counts through the period means, and more if its path has been like the treated.
        offers = learned.weights[:, None] * untreated
        plain = offers @ (demand / np.maximum(offers.sum(axis=0), np.finfo(float).tiny))
        pull = np.bincount(self.timing.units[rows], average.weights, len(plain)) @ paths.net(
            paths.pulls
        )
        likeness = paths.filled @ pull * learned.sample_share
        own = -np.sum(contrasts.on_paths * untreated[contrasts.units], axis=0)
        return plain * (1 + likeness - plain @ likeness), own


def controls_per_period(untreated: Mask) -> Indices:
    """Count the untreated units in each period that are untreated in another one too."""
    return untreated[untreated.sum(axis=1) > 1].sum(axis=0)


def _predictable(patterns: Patterns) -> Mask:
    """Flag the cells that a chain of other units ties to their own unit's untreated ones."""
    seen, lengths = patterns.seen, patterns.seen.sum(axis=1, keepdims=True)
    links = seen * (lengths > 1) * np.bincount(patterns.of_unit)[:, None].astype(float)
    chains = np.zeros(seen.shape[1], int)
    if lengths.max() < seen.shape[1]:
        chains = connected_components(links.T @ links > 0, directed=False)[1]
    is_tied = chains == chains[seen.argmax(axis=1), None]
    return (is_tied & (links.sum(axis=0) > seen) & (lengths > seen))[patterns.of_unit]
