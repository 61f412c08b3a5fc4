"""Gradient boosting with xgboost, which is imported only when it is used."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.utils.parallel import Parallel, delayed

from ..._resources import chunks, progress
from ..._typing import Array
from .._encoding import Encoding
from .._survey import CERTAINTY, Survey
from ._base import SurveyLearner, Trained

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
_STRIDE = 4
_PATIENCE = {"fast": 8, "paper": 20}


class BoostingLearner(SurveyLearner):
    """Shallow boosted trees, with the number of rounds chosen by early stopping.

    The parameters are those of `SurveyLearner`.
    """

    def _train(self, survey: Survey) -> Trained:
        import xgboost

        binary = survey.encoding.binary
        common = {
            "objective": "binary:logistic" if binary else "reg:squarederror",
            "base_score": float(np.clip(survey.mean, CERTAINTY, 1 - CERTAINTY)) if binary else 0.0,
            "max_bin": 64,
            "nthread": 1,
            "seed": survey.seed,
            "seed_per_iteration": True,
        }

        grid = list(ParameterGrid(_GRIDS[self.tuning]))
        results = Parallel()(
            delayed(_stop_early)(survey, common | point, self.tuning)
            for point in progress(grid, "Boosting")
        )
        (_, n_rounds, out_of_fold), point = min(
            zip(results, grid, strict=True), key=lambda r: r[0][0]
        )
        booster = xgboost.train(common | point, _matrices(survey, [slice(None)])[0], n_rounds)
        model = BoostingModel(survey.encoding, np.frombuffer(booster.save_raw(), np.uint8))
        return Trained(model, out_of_fold, point | {"n_rounds": n_rounds})


def _matrices(survey: Survey, subsets: list[Any]) -> list[Any]:
    import xgboost

    points, weights = survey.encoding.compact(survey.values), survey.weights / survey.weights.mean()
    return [xgboost.DMatrix(points[s], survey.y[s], weight=weights[s], nthread=1) for s in subsets]


def _stop_early(survey: Survey, params: dict[str, Any], tuning: str) -> tuple[float, int, Array]:
    """Boost all folds in step; return the lowest loss, its rounds and its predictions."""
    import xgboost

    held_out = survey.held_out
    trains, tests = _matrices(survey, [~rows for rows in held_out]), _matrices(survey, held_out)
    boosters = [xgboost.Booster(params, pair) for pair in zip(trains, tests, strict=True)]
    best = (np.inf, 0, survey.y)
    for done in range(_STRIDE, _MOST_ROUNDS[tuning] + 1, _STRIDE):
        predictions = np.empty(len(survey.y))
        for booster, rows, train, test in zip(boosters, held_out, trains, tests, strict=True):
            for step in range(done - _STRIDE, done):
                booster.update(train, step)
            predictions[rows] = booster.predict(test, validate_features=False)
        if (loss := survey.loss(predictions)) < best[0]:
            best = loss, done, predictions
        elif done - best[1] >= _PATIENCE[tuning]:
            break
    return best


@dataclass(frozen=True)
class BoostingModel:
    """A booster in xgboost's own format, which stays readable across its versions."""

    encoding: Encoding
    saved: Any

    def predict(self, values: Array) -> Array:
        """Return the mean of the standardised outcome."""
        import xgboost

        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.saved))
        parts = (values[rows] for rows in chunks(len(values), booster.num_features()))
        return np.concatenate(
            [booster.inplace_predict(self.encoding.compact(p)) for p in parts], dtype=float
        )
