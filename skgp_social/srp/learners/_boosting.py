"""Gradient boosting with xgboost, which is imported only when it is used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.utils.parallel import Parallel, delayed

from ..._likelihoods.bernoulli import LEAST_PROBABILITY
from ..._resources import chunks, progress
from ..._storage import stored
from ..._typing import Array
from .._encoding import Encoding
from .._survey import Survey, Trained
from .._xgboost import require_xgboost
from ._base import SurveyLearner

_OBJECTIVES = {"gaussian": "reg:squarederror", "bernoulli": "binary:logistic"}
# Survey predictors have few values, so finer histograms only cost time.
_MOST_BINS = 64
# xgboost's binary format ends with the major and minor version that wrote it.
_WRITTEN_BY = re.compile(rb"version\[#L\0{7}\x03i(.)i(.)i.\}$", re.DOTALL)
# The grid of Ornstein's supplement, Table 3; and its middle, at a faster rate of learning.
_GRIDS: dict[str, dict[str, list[float]]] = {
    "fast": {"eta": [0.2], "max_depth": [3], "min_child_weight": [5]},
    "paper": {
        "eta": [0.1],
        "max_depth": [1, 2, 3, 4, 6],
        "min_child_weight": [1, 3, 5, 7, 9],
        "subsample": [0.8, 1],
        "colsample_bytree": [0.8, 1],
    },
}
_MOST_ROUNDS = {"fast": 300, "paper": 10_000}
# The loss is checked every few rounds, and the search stops after this many without progress.
_STRIDE, _FIRST_ROUNDS = 4, 24
_PATIENCE = {"fast": 8, "paper": 20}


class BoostingLearner(SurveyLearner):
    """Shallow boosted trees, with the number of rounds chosen by early stopping.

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
    Chen and Guestrin (2016), XGBoost: A Scalable Tree Boosting System.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> BoostingLearner("area", random_state=0).fit(X, y).predict(X).shape
    (500,)
    """

    def _train(self, survey: Survey) -> Trained:
        import xgboost

        likelihood = survey.encoding.likelihood
        start = float(likelihood.clip_mean(survey.mean, LEAST_PROBABILITY))
        common = {
            "objective": _OBJECTIVES[likelihood.name],
            "base_score": 0.0 if likelihood.is_linear else start,
            "max_bin": _MOST_BINS,
            "nthread": 1,
            "seed": survey.seed,
            "seed_per_iteration": True,
        }

        grid = list(ParameterGrid(_GRIDS[self.tuning]))
        results = Parallel()(
            delayed(_stop_early)(survey, common | point, self.tuning)
            for point in progress(grid, "Boosting")
        )
        best = int(np.argmin([loss for loss, *_ in results]))
        (_, n_rounds, out_of_fold), point = results[best], grid[best]
        booster = xgboost.train(common | point, _matrices(survey, [slice(None)])[0], n_rounds)
        model = BoostingModel(survey.encoding, np.frombuffer(booster.save_raw(), np.uint8))
        return Trained(model, out_of_fold, point | {"n_rounds": n_rounds})


def _matrices(survey: Survey, subsets: list[Any]) -> list[Any]:
    import xgboost

    points, weights = survey.encoding.compact(survey.values), survey.weights / survey.weights.mean()
    return [xgboost.DMatrix(points[s], survey.y[s], weight=weights[s], nthread=1) for s in subsets]


def _stop_early(survey: Survey, params: dict[str, Any], tuning: str) -> tuple[float, int, Array]:
    """Boost all folds in step; return the lowest loss, its rounds and its predictions."""
    held_out = survey.held_out
    matrices = _matrices(survey, [~rows for rows in held_out]), _matrices(survey, held_out)
    folds = [_predictions(params, *pair) for pair in zip(*matrices, strict=True)]
    best = (np.inf, 0, survey.y)
    for done in range(_STRIDE, _MOST_ROUNDS[tuning] + 1, _STRIDE):
        predictions = np.empty(len(survey.y))
        for rows, fold in zip(held_out, folds, strict=True):
            predictions[rows] = next(fold)
        if (loss := survey.loss(predictions)) < best[0]:
            best = loss, done, predictions
        elif done - best[1] >= _PATIENCE[tuning]:
            break
    return best


def _predictions(params: dict[str, Any], train: Any, test: Any) -> Iterator[Array]:
    """Yield the predictions for `test` after every `_STRIDE` rounds, without end.

    Each call to ``train`` copies the booster, so the calls add ever more rounds.
    """
    import xgboost

    found: list[Array] = []

    class Predict(xgboost.callback.TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            if (epoch + 1) % _STRIDE == 0:
                found.append(model.predict(test, validate_features=False))
            return False

    booster, n_rounds = None, _FIRST_ROUNDS
    while True:
        booster = xgboost.train(
            params, train, n_rounds, xgb_model=booster, callbacks=[Predict()], verbose_eval=False
        )
        yield from found
        found.clear()
        n_rounds = _STRIDE * (2 + booster.num_boosted_rounds() // (4 * _STRIDE))


@stored("boosted_trees")
@dataclass(frozen=True)
class BoostingModel:
    """A booster in xgboost's own format, which its later versions read."""

    encoding: Encoding
    saved: Any

    @classmethod
    def from_record(cls, encoding: Encoding, saved: Any) -> "BoostingModel":
        """Refuse trees that the installed xgboost is too old to read."""
        if written := _WRITTEN_BY.search(saved.tobytes()):
            require_xgboost(tuple(map(ord, written.groups())))
        return cls(encoding, saved)

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        import xgboost

        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.saved))
        parts = (values[rows] for rows in chunks(len(values), booster.num_features()))
        return np.concatenate(
            [booster.inplace_predict(self.encoding.compact(p)) for p in parts], dtype=float
        )
