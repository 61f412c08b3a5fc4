"""The error of a counterfactual, judged by how far the controls stray from theirs.

An average's error is a weighted sum of each unit's path. Its variance is read off the paths' own
second moments, and not off the covariance that predicts them. So it needs no spread among the
treated units, and holds for a single one.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._arrays.groups import Groups, equal_sized
from .._arrays.linalg import covariance_root, row_norms
from .._inference import Covariance, JointEstimates, Root, SparseRoot, independent
from .._resources import chunks, require_memory
from .._typing import Array, Indices
from ._covariance import PathCovariance
from ._paths import Paths

# A unit's variance after treatment follows this power of its earlier one, and each control is worth
# this many degrees of freedom, since real errors have heavy tails. benchmarks/calibrate_did.py
# checks the coverage that they give.
_SCALE_POWER, _DF_PER_CONTROL = 0.75, 0.5
# The correlation within clusters is taken from units with at least this share of the most periods.
_NEARLY_WHOLE = 0.8
# Up to so many entries, the error that is due to learning the covariance keeps its correlations.
_MOST_JOINT_ENTRIES = 10**7


class Contrasts(NamedTuple):
    """The weights `on_paths` for each pair of a group and a unit, and each group's `inverse_df`."""

    groups: Groups
    units: Indices
    on_paths: Array
    inverse_df: Array


@dataclass(frozen=True)
class ErrorModel:
    """The spread of the paths, and what follows from it.

    Attributes
    ----------
    paths : Paths
    learned : PathCovariance
    maps : ndarray of shape (n_patterns, n_periods, n_periods)
        From a path to each cell's error.
    scales : ndarray of shape (n_units,)
    root : ndarray of shape (n_periods, n_periods)
        Of the second moments of a path whose scale is one.
    optimism : ndarray of shape (n_patterns,)
        By how much those understate an error, since the same units chose the prediction's weights.
    mean_root : ndarray of shape (n_periods, n_periods)
        Of the period means' covariance.
    clusters : ndarray of shape (n_units,) or None
    n_controls : ndarray of shape (n_periods,)
        The untreated units, or clusters, in each period.
    """

    paths: Paths
    learned: PathCovariance
    maps: Array
    scales: Array
    root: Array
    optimism: Array
    mean_root: Array
    clusters: Indices | None
    n_controls: Array

    @classmethod
    def of(cls, paths: Paths, learned: PathCovariance, clusters: Indices | None) -> Self:
        """Measure the spread."""
        patterns, scales = paths.patterns, learned.scales**_SCALE_POWER
        moments = paths.moments(1 / scales)
        untreated = patterns.seen[patterns.of_unit]
        if clusters is not None:
            untreated = (
                Groups(clusters, np.ones(len(clusters)), clusters.max() + 1).matrix @ untreated > 0
            )
        # The ridge regression on a pattern's periods has spent this share of the units' freedom.
        spent = np.einsum("pst,st->p", paths.precisions, moments) / learned.n_units
        spread = patterns.total(
            paths.precisions @ moments @ paths.precisions, learned.weights**2 * scales
        )
        mean_root = paths.mean_covariance @ covariance_root(spread)
        optimism = 1 / (1 - spent.clip(max=0.8))
        return cls(
            paths,
            learned,
            paths.error_maps(),
            scales,
            covariance_root(moments),
            optimism,
            mean_root,
            clusters,
            untreated.sum(axis=0),
        )

    def contrasts(self, units: Indices, periods: Indices, groups: Groups) -> Contrasts:
        """Return the weights of some cells' averages."""
        (pairs, owners), n_periods = groups.split(units), len(self.root)
        require_memory(
            4 * pairs.n_groups * n_periods, f"{groups.n_groups:,} effects", "Ask for fewer"
        )
        maps = self.maps.reshape(-1, n_periods)
        places = self.paths.patterns.of_unit[units] * n_periods + periods
        on_maps = sparse.csr_array(
            (groups.weights, (pairs.codes, places)), (pairs.n_groups, len(maps))
        )
        of_pair = np.empty(pairs.n_groups, int)
        of_pair[pairs.codes] = units
        inverse_df = groups.matrix @ (1 / np.maximum(self.n_controls[periods] - 1, 1))
        return Contrasts(
            Groups(owners, np.ones(len(owners)), groups.n_groups),
            of_pair,
            on_maps @ maps,
            inverse_df,
        )

    def estimates(self, mean: Array, contrasts: Contrasts) -> JointEstimates:
        """Give the errors of these `contrasts` to their estimates."""
        groups, units, on_paths, inverse_df = contrasts
        optimism = self.optimism[self.paths.patterns.of_unit[units]]
        loadings = on_paths @ self.root * np.sqrt(optimism)[:, None]
        own, totals = loadings * np.sqrt(self.scales[units])[:, None], groups.matrix @ on_paths
        of_means = (
            totals
            @ self.mean_root
            * np.sqrt(groups.matrix @ optimism / np.bincount(groups.codes))[:, None]
        )
        parts = {"covariance": self._of_learning(groups, units, loadings)}
        if self.clusters is None:
            parts |= {"posterior": _by_source(own, groups, units), "period_means": Root(of_means)}
        else:
            share, size = self._share_within_clusters(self.clusters, totals)
            parts |= {
                "posterior": _by_source(own * np.sqrt(1 - share[groups.codes]), groups, units),
                "clusters": _by_source(
                    own * np.sqrt(share[groups.codes]), groups, self.clusters[units]
                ),
                "period_means": Root(of_means * np.sqrt(1 + share * (size - 1))),
            }
        df = np.maximum(_DF_PER_CONTROL / inverse_df, np.minimum(1 / inverse_df, 4))
        return JointEstimates(mean, parts, sandwich_df=df)

    def _of_learning(self, groups: Groups, units: Indices, loadings: Array) -> Covariance:
        """Return the error in the learned covariance, which grows as the treated are unusual."""
        pulls = self.paths.net(self.paths.pulls)[units] @ np.linalg.cholesky(self.learned.matrix)
        pulls /= np.sqrt(self.learned.n_units)
        width = pulls.shape[1] ** 2
        is_joint = groups.n_groups * width <= _MOST_JOINT_ENTRIES
        out = np.empty((groups.n_groups, width if is_joint else 1))
        for batch in equal_sized(groups.codes):
            for pairs in (batch[some] for some in chunks(len(batch), width + batch.shape[1])):
                products = (loadings[pairs].mT @ pulls[pairs]).reshape(len(pairs), -1)
                out[groups.codes[pairs[:, 0]]] = (
                    products if is_joint else row_norms(products)[:, None]
                )
        return Root(out) if is_joint else independent(out[:, 0])

    def _share_within_clusters(self, clusters: Indices, totals: Array) -> tuple[Array, float]:
        """Return the controls' errors' correlation within clusters, and the clusters' size."""
        counts = self.paths.patterns.seen.sum(axis=1)[self.paths.patterns.of_unit]
        whole = counts >= _NEARLY_WHOLE * counts.max()
        paths = self.paths.filled[whole] / np.sqrt(self.scales[whole])[:, None]
        sums = Groups(clusters[whole], np.ones(whole.sum()), clusters.max() + 1).matrix @ paths
        sizes = np.bincount(clusters[whole])
        size, n_clusters = float(sizes @ sizes / sizes.sum()), int(np.count_nonzero(sizes))
        alone, together = (row_norms(totals @ covariance_root(v.T @ v)) for v in (paths, sums))
        # The period means have taken one cluster's worth of variance.
        ratio = together / np.where(alone > 0, alone, 1.0) * n_clusters / max(n_clusters - 1, 1)
        share = (ratio - 1) / (size - 1) if size > 1 and n_clusters > 1 else np.ones(len(totals))
        return share.clip(0, 1)[:, None], size


def _by_source(loadings: Array, groups: Groups, sources: Indices) -> SparseRoot:
    """Return the errors of groups, if each pair has these `loadings` on its source's normals."""
    width = loadings.shape[1]
    places = np.repeat(groups.codes, width), (sources[:, None] * width + np.arange(width)).ravel()
    shape = groups.n_groups, (sources.max() + 1) * width
    return SparseRoot.of(sparse.csr_array((loadings.ravel(), places), shape))
