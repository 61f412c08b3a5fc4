"""Find the hyperparameters' posterior mode, starting on a subsample where steps are dear."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from .._typing import Array, Indices
from .choice import Factoriser
from .evidence import LogPosterior
from .model import Model
from .restart import finer_start
from .search import Point, lbfgs, newton

OPTIMIZERS = {"auto": newton, "fmin_l_bfgs_b": lbfgs}

# From how many rows a search starts on a subsample, and that subsample's share of the units.
_DENSE_PILOT, _STRUCTURED_PILOT = (600, 3), (3000, 4)
_FEWEST_PILOT_BLOCKS = 4
# Over so many inputs, the rank is seldom low.
_MANY_INPUTS = 10
_ROUGH_GAIN = 0.05
# So many rows settle the hyperparameters. More would slow the search and change no estimate.
_MOST_SEARCH_ROWS = 10_000
# The slope of the log evidence, per unit of a log hyperparameter, past which a bound distorts it.
_BINDING_SLOPE = 5.0


@dataclass
class Tuner:
    """One search, with its settings and its count of evaluations.

    `check_bounds` says whether the bounds are the user's, who should hear when they bind.
    """

    optimizer: str
    check_bounds: bool
    verbose: bool
    n_evaluations: int = field(default=0, init=False)

    def run(self, full: LogPosterior, typical: Array) -> Point:
        """Search for the mode. `typical` is the theta that the data's scale suggests."""
        expression = full.factorise.model.expression
        start = np.log(expression.params[expression.free]).clip(*expression.bounds.T)
        with tqdm(desc="Hyperparameters", unit=" steps", disable=not self.verbose) as progress:

            def report(log_evidence: float) -> None:
                self.n_evaluations += 1
                progress.set_postfix_str(f"log evidence {log_evidence:.3f}", refresh=False)
                progress.update()

            point, converged = self._search(replace(full, report=report), start)
        self._warn_if_short(point, converged, expression.bounds, typical)
        return point

    def _search(
        self, objective: LogPosterior, start: Array, rough: bool = False
    ) -> tuple[Point, bool]:
        factorise, y = objective.factorise, objective.y
        model, enough = factorise.model, len(y) > 1.5 * _MOST_SEARCH_ROWS
        dear = factorise.dense or len(model.shared.columns) >= _MANY_INPUTS
        fewest_rows, thinning = _DENSE_PILOT if dear else _STRUCTURED_PILOT
        thinning = round(len(y) / _MOST_SEARCH_ROWS) if enough else thinning
        if len(y) >= fewest_rows:
            pilot, rows = model.subset(_pilot_rows(model, y, thinning))
            smaller = replace(objective, factorise=Factoriser(pilot, factorise.name), y=y[rows])
            found = self._search(smaller, start, rough=rough or not enough)
            if enough:
                return found
            start = found[0].theta
        # The more rows, the less a step of the same gain moves any estimate, and the more it costs.
        least_gain = _ROUGH_GAIN if rough else min(1e-4 * max(len(y) / 1000, 1) ** 4, _ROUGH_GAIN)
        return self._climb(objective, start, least_gain)

    def _climb(
        self, objective: LogPosterior, start: Array, least_gain: float
    ) -> tuple[Point, bool]:
        """Climb to a mode, and again from shorter length scales if its residuals ask for them."""
        model, optimise = objective.factorise.model, OPTIMIZERS[self.optimizer]
        found = [optimise(objective, start, model.expression.bounds, least_gain)]
        if (finer := finer_start(model, found[0][0])) is not None:
            found.append(optimise(objective, finer, model.expression.bounds, least_gain))
        return max(found, key=lambda result: result[0].value)

    def _warn_if_short(self, point: Point, converged: bool, bounds: Array, typical: Array) -> None:
        pinned = np.isclose(point.theta[:, None], bounds).any(axis=1)
        misplaced = typical != typical.clip(*bounds.T)
        binding = np.flatnonzero(pinned & (misplaced | (np.abs(point.gradient) > _BINDING_SLOPE)))
        if self.check_bounds and len(binding):
            problem = (
                f"at the bounds of the entries {binding.tolist()} of the kernel's theta. Widen "
                "those bounds: the kernel is in the data's own units"
            )
        elif not converged:
            problem = "before it converged. Refit from there with kernel=model.kernel_, or simplify"
        else:
            return
        warnings.warn(f"The search stopped {problem}.", ConvergenceWarning, stacklevel=5)


def _pilot_rows(model: Model, y: Array, thinning: int) -> Indices:
    """Return one block in every `thinning`, spread over how unusual their data is.

    Of a few long blocks, return that share of each one's rows.
    """
    if model.n_blocks < thinning * _FEWEST_PILOT_BLOCKS:
        places = np.concatenate([np.arange(size) for size in model.block_sizes])
        return np.flatnonzero(places % thinning == 0)
    oddness = (y - y.mean()) ** 2 / (y.var() or 1.0) + model.radii(model.X, model.shared)
    chosen = np.zeros(model.n_blocks, bool)
    order = np.argsort(model.block_sums(oddness, np.ones(len(y))))
    chosen[order[thinning // 2 :: thinning]] = True
    return np.flatnonzero(np.repeat(chosen, model.block_sizes))
