"""Find the hyperparameters' posterior mode, starting on a subsample where steps are slow."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._resources import progress
from ..._typing import Array
from .accuracy import Accuracy
from .objective import LogPosterior
from .optimizers import BLIND_RADIUS, Point, lbfgs, newton
from .starts import finer_start, pilot_rows

OPTIMIZERS = {"auto": newton, "fmin_l_bfgs_b": lbfgs}


class _Pilot(NamedTuple):
    """From `fewest_rows` on, a search starts on one unit in every `thinning`."""

    fewest_rows: int
    thinning: int


# Measured: from these sizes a pilot saves more steps on all the rows than it costs.
_DENSE_PILOT, _STRUCTURED_PILOT = _Pilot(600, 3), _Pilot(3000, 4)
# Over so many inputs, the rank is seldom low.
_MANY_INPUTS = 10
# A pilot need only come near the mode, and exact steps on many rows are very slow. Both stop at
# this gain.
_ROUGH_GAIN = 1.0
# So many rows settle the hyperparameters. More would slow the search and change no estimate.
_MOST_SEARCH_ROWS = 10_000
# A subsample of that size stands for the data once it is this many times as large.
_LEAST_THINNING = 1.5
# A cap on the rank misleads a search once it misses this share of the noise's variance.
_MUCH_MISSED = 0.05
# The slope of the log evidence, per unit of a log hyperparameter, past which a bound distorts it.
_BINDING_SLOPE = 5.0


@dataclass
class Search:
    """One search, with its settings and its count of evaluations.

    `names` are those of the hyperparameters, if their bounds are the user's, who should hear when
    they bind.
    """

    optimizer: str
    names: Sequence[str]
    verbose: bool
    accuracy: Accuracy
    n_evaluations: int = field(default=0, init=False)

    def run(self, full: LogPosterior, typical: Array, near: Point | None = None) -> Point:
        """Search for the mode, which may be known to be `near` a point.

        `typical` is the theta that the data's scale suggests.
        """
        full = replace(full, factorise=self.accuracy.for_search(full.model, full.factorise.name))
        start = (full.start if near is None else near.theta).clip(*full.bounds.T)
        with progress(None, "Hyperparameters", self.verbose) as bar:

            def report(log_evidence: float) -> None:
                self.n_evaluations += 1
                bar.set_postfix_str(f"log evidence {log_evidence:.3f}", refresh=False)
                bar.update()

            point, converged = self._search(replace(full, report=report), start, warm=bool(near))
        self._warn_if_short(point, converged, full.bounds, typical)
        return point

    def polish(self, full: LogPosterior, mode: Point) -> Point:
        """Go on without the cap on the rank, if that has kept `mode` from its top."""
        missed_much = 2 * mode.error > _MUCH_MISSED * len(full.y)
        if not (missed_much and full.factorise.may_be_dense):
            return mode
        found = newton(full, mode.theta, full.bounds, _ROUGH_GAIN)[0]
        return found if np.linalg.norm(found.theta - mode.theta) > 2 * BLIND_RADIUS else mode

    def _search(
        self, objective: LogPosterior, start: Array, rough: bool = False, warm: bool = False
    ) -> tuple[Point, bool]:
        factorise, y, model = objective.factorise, objective.y, objective.model
        enough = len(y) > _LEAST_THINNING * _MOST_SEARCH_ROWS
        high_rank = factorise.dense or len(model.shared.columns) >= _MANY_INPUTS
        fewest_rows, thinning = _DENSE_PILOT if high_rank else _STRUCTURED_PILOT
        thinning = round(len(y) / _MOST_SEARCH_ROWS) if enough else thinning
        if enough or (len(y) >= fewest_rows and not warm):
            pilot, rows = model.subset(pilot_rows(model, y, thinning))
            smaller = objective.at_rows(self.accuracy.for_search(pilot, factorise.name), rows)
            found = self._search(smaller, start, rough or not enough, warm)
            if enough:
                return found
            start = found[0].theta
        least_gain = self.accuracy.least_gain(len(y))
        return self._climb(objective, start, _ROUGH_GAIN if rough else least_gain)

    def _climb(
        self, objective: LogPosterior, start: Array, least_gain: float
    ) -> tuple[Point, bool]:
        """Climb to a mode, and again from shorter length scales if its residuals ask for them."""
        optimise = OPTIMIZERS[self.optimizer]
        found = [optimise(objective, start, objective.bounds, least_gain)]
        if (finer := finer_start(objective, found[0][0])) is not None:
            found.append(optimise(objective, finer, objective.bounds, least_gain))
        return max(found, key=lambda result: result[0].value)

    def _warn_if_short(self, point: Point, converged: bool, bounds: Array, typical: Array) -> None:
        pinned = np.isclose(point.theta[:, None], bounds).any(axis=1)
        misplaced = typical != typical.clip(*bounds.T)
        binding = np.flatnonzero(pinned & (misplaced | (np.abs(point.gradient) > _BINDING_SLOPE)))
        if named := [self.names[i] for i in binding.tolist() if i < len(self.names)]:
            problem = (
                f"at the bounds of {', '.join(dict.fromkeys(named))}. Widen "
                "those bounds: the kernel is in the data's own units"
            )
        elif not converged:
            problem = "before it converged. Refit from there with kernel=model.kernel_, or simplify"
        else:
            return
        warnings.warn(f"The search stopped {problem}.", ConvergenceWarning, stacklevel=5)
