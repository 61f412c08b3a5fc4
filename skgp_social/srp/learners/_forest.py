"""A probability random forest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from ..._arrays.groups import distinct_rows
from ..._resources import chunks
from ..._storage import stored
from ..._typing import Array, Indices
from .._encoding import Encoding
from .._survey import Survey, Trained
from ._base import SurveyLearner

# In a stack, more trees than the fast setting's no longer change the areas' estimates.
_N_TREES = {"fast": 40, "paper": 500}
# Small samples leave more rows out of bag, which steadies the tuning and the stack's weights.
_ROWS_PER_TREE = 0.5
# The usual share of predictors to try at each split of a regression tree (Breiman 2001).
_FEATURES_PER_SPLIT = 1 / 3
# The paper's grid of node sizes ends here, or where a tree would have only this many leaves.
_LARGEST_NODE, _FEWEST_LEAVES, _PAPER_STEPS = 501, 5, 21
# The fast grid runs from half the root of the respondents to this power of them.
_LARGEST_POWER, _FAST_STEPS = 0.75, 7
# A leaf holds at least this share of the smallest node that is split, so that no split is lopsided.
_LEAF_SHARE = 0.25
# Prediction takes rows in pieces that keep this many arrays per tree in the fastest caches.
_FLOATS_PER_TREE = 32
# Setting aside the rows that have reached a leaf costs as much as descending one level.
_LEVELS_PER_CHECK = 3


class ForestLearner(SurveyLearner):
    """A random forest of regression trees with large leaves (Malley et al. 2012).

    One forest is grown, and cutting it back to each minimum node size tunes that size on the
    out-of-bag rows.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids.
    cv : int or splitter, default=5
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grid in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
    random_state : int, RandomState or None, default=None

    See Also
    --------
    StackedRegressionPoststratifier : Combines learners. Its `area`, `cv` and `missing` then apply.

    References
    ----------
    Malley, Kruppa, Dasgupta, Malley and Ziegler (2012), Probability Machines.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> ForestLearner("area", random_state=0).fit(X, y).predict(X).shape
    (500,)
    """

    def _train(self, survey: Survey) -> Trained:
        points, n = survey.encoding.compact(survey.values), len(survey.y)
        if self.tuning == "paper":
            largest = np.clip(n / _FEWEST_LEAVES, 1, _LARGEST_NODE)
            sizes = np.unique(np.linspace(1, largest, _PAPER_STEPS).astype(int))
        else:
            sizes = np.unique(
                np.geomspace(n**0.5 / 2, n**_LARGEST_POWER, _FAST_STEPS).astype(int) + 1
            )
        # Single precision drops the rounding that would break ties between splits.
        y = survey.y.astype(np.float32)
        rng, trees = np.random.RandomState(survey.seed), []
        drawn = np.arange(n) if survey.clusters is None else survey.clusters
        sums, counts = np.zeros((n, len(sizes))), np.zeros((n, 1))
        for _ in range(_N_TREES[self.tuning]):
            # Whole clusters are drawn, with equal chances, so that heavy rows are out of bag too.
            draws = rng.randint(
                drawn.max() + 1, size=max(int(_ROWS_PER_TREE * (drawn.max() + 1)), 2)
            )
            copies = np.bincount(draws, minlength=n)[drawn]
            tree = DecisionTreeRegressor(
                min_samples_split=max(sizes[0], 2),
                min_samples_leaf=max(int(_LEAF_SHARE * sizes[0]), 1),
                max_features=_FEATURES_PER_SPLIT,
                random_state=rng,
            )
            with config_context(skip_parameter_validation=True):
                trees.append(tree.fit(points, y, copies * survey.weights, check_input=False).tree_)
            out = np.flatnonzero(copies == 0)
            sums[out] += _cut_back(trees[-1], sizes)[trees[-1].apply(points[out])]
            counts[out] += 1
        tried = np.where(counts > 0, sums / counts.clip(min=1), survey.mean).T
        best = survey.loss(tried).argmin()
        model = ForestModel.of(survey.encoding, trees, sizes[best])
        return Trained(model, tried[best], {"min_node_size": int(sizes[best])})


@stored("forest")
@dataclass(frozen=True)
class ForestModel:
    """All the trees' nodes, as plain arrays that outlive any version of scikit-learn.

    Attributes
    ----------
    roots : ndarray of shape (n_trees,)
    features, thresholds, means : ndarray of shape (n_nodes,)
    children : ndarray of shape (n_nodes, 2)
        Where a row goes if its feature is at most the threshold, and if not. A leaf is its own.
    """

    encoding: Encoding
    roots: Indices
    features: Indices
    thresholds: Array
    children: Indices
    means: Array

    @classmethod
    def of(cls, encoding: Encoding, trees: list[Any], size: int) -> "ForestModel":
        """Take scikit-learn's `trees`, with no split of a node smaller than `size`."""
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        parts = []
        for root, tree in zip(roots, trees, strict=True):
            splits = (tree.children_left >= 0) & (tree.n_node_samples >= size)
            children = np.where(
                splits, [tree.children_left, tree.children_right], np.arange(len(splits))
            )
            parts.append(
                (tree.feature * splits, tree.threshold, root + children.T, tree.value[:, 0, 0])
            )
        return cls(encoding, roots, *map(np.concatenate, zip(*parts, strict=True)))

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        points = self.encoding.compact(values)
        first, places = distinct_rows(points)
        parts = chunks(len(first), _FLOATS_PER_TREE * len(self.roots))
        return np.concatenate([self._descend(points[first[rows]]) for rows in parts])[places]

    def _descend(self, points: Array) -> Array:
        """Move every row down every tree, a level at a time, and average the leaves' means."""
        is_split = self.children[:, 0] != np.arange(len(self.children))
        leaves = np.repeat(self.roots, len(points))
        starts = np.tile(points.shape[1] * np.arange(len(points)), len(self.roots))
        nodes, moving = leaves, np.arange(len(leaves))
        while len(moving):
            for _ in range(_LEVELS_PER_CHECK):
                inputs = points.take(starts + self.features.take(nodes))
                nodes = self.children.take(2 * nodes + (inputs > self.thresholds.take(nodes)))
            leaves[moving] = nodes
            left = np.flatnonzero(is_split.take(nodes))
            nodes, starts, moving = nodes.take(left), starts.take(left), moving.take(left)
        return self.means.take(leaves).reshape(len(self.roots), -1).mean(axis=0)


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
