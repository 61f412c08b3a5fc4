"""A probability random forest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from ..._resources import chunks
from ..._typing import Array, Indices
from .._encoding import Encoding
from .._survey import Survey
from ._base import SurveyLearner, Trained

_N_TREES = {"fast": 40, "paper": 500}
_ROWS_PER_TREE = 0.5


class ForestLearner(SurveyLearner):
    """A random forest of regression trees with large leaves (Malley et al. 2012).

    One forest is grown, and cutting it back to each minimum node size tunes that size on the
    out-of-bag rows. The parameters are those of `SurveyLearner`.
    """

    def _train(self, survey: Survey) -> Trained:
        points, n = survey.encoding.compact(survey.values), len(survey.y)
        if self.tuning == "paper":
            sizes = np.unique(np.linspace(1, min(501, max(n / 5, 1)), 21).astype(int))
        else:
            sizes = np.unique(np.geomspace(n**0.5 / 2, n**0.75, 7).astype(int) + 1)
        forest = RandomForestRegressor(
            _N_TREES[self.tuning],
            min_samples_split=max(sizes[0], 2),
            min_samples_leaf=max(sizes[0] // 4, 1),
            max_features=1 / 3,
            max_samples=max(int(_ROWS_PER_TREE * n), 2),
            random_state=survey.seed,
        ).fit(points, survey.y.astype(np.float32), survey.weights)

        tables = [_cut_back(tree.tree_, sizes) for tree in forest.estimators_]
        sums, counts = np.zeros((n, len(sizes))), np.zeros((n, 1))
        for tree, table, bag in zip(
            forest.estimators_, tables, forest.estimators_samples_, strict=True
        ):
            out = np.flatnonzero(np.bincount(bag, minlength=n) == 0)
            sums[out] += table[tree.apply(points[out], check_input=False)]
            counts[out] += 1
        tried = np.where(counts > 0, sums / counts.clip(min=1), survey.mean).T
        best = survey.loss(tried).argmin()
        model = ForestModel(survey.encoding, forest, tuple(t[:, best].copy() for t in tables))
        return Trained(model, tried[best], {"min_node_size": int(sizes[best])})


@dataclass(frozen=True)
class ForestModel:
    """A forest, and each tree's prediction per node once it is cut back."""

    encoding: Encoding
    forest: RandomForestRegressor
    tables: tuple[Array, ...]

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        total = np.zeros(len(values))
        for rows in chunks(len(values), self.forest.n_features_in_):
            points = self.encoding.compact(values[rows])
            for tree, table in zip(self.forest.estimators_, self.tables, strict=True):
                total[rows] += table[tree.apply(points, check_input=False)]
        return total / len(self.tables)


def _cut_back(tree: Any, sizes: Indices) -> Array:
    """Return each node's prediction had no node smaller than each of `sizes` been split."""
    nodes = np.arange(tree.node_count)
    inner = np.flatnonzero(tree.children_left >= 0)
    parents = np.zeros_like(nodes)
    parents[tree.children_left[inner]] = parents[tree.children_right[inner]] = inner
    exists = tree.n_node_samples[parents, None] >= sizes
    ancestors = np.where(exists, nodes[:, None], parents[:, None])
    for _ in range(int(tree.max_depth).bit_length()):
        ancestors = ancestors[ancestors, np.arange(len(sizes))]
    return tree.value[:, 0, 0][ancestors]
