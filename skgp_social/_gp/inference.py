"""From the hyperparameters' mode to the posterior that a fitted model keeps."""

from dataclasses import dataclass, replace

from .._arrays.groups import Groups
from .._resources import require_memory
from .._typing import Array
from .evidence import LogPosterior
from .importance import N_MEMBERS, sample_hyperparameters
from .mixture import Mixture
from .posterior import Posterior
from .search import Point


@dataclass(frozen=True)
class Inference:
    """How to condition on the data. Any sampling `weights` are in the model's row order."""

    objective: LogPosterior
    tolerance: float
    weights: Array | None
    clusters: Groups | None

    def run(self, mode: Point | None, integrate: bool) -> tuple[Mixture, float]:
        """Return the posterior, and the unweighted log evidence at the `mode`.

        Without a mode, the hyperparameters stay as the kernel has them.
        """
        model = self.objective.factorise.model
        expression = model.expression
        params = expression.params if mode is None else expression.params_at(mode.theta)
        if self.weights is None:
            at_mode = self._condition(params)
            log_evidence = at_mode.fit.log_evidence
        else:
            log_evidence = self.objective.posterior(params, self.tolerance).fit.log_evidence
            at_mode = self._condition(params)
        if mode is None or not integrate:
            return Mixture(at_mode, (at_mode,)), log_evidence
        size = 2 * len(model.X) * (at_mode.solver.n_anchors + model.basis.shape[1])
        require_memory(N_MEMBERS * size, "integrate=True", "Set it to False")
        draws = map(expression.params_at, sample_hyperparameters(self.objective, mode))
        return Mixture(at_mode, tuple(map(self._condition, draws))), log_evidence

    def _condition(self, params: Array) -> Posterior:
        posterior = self.objective.posterior(params, self.tolerance, self.weights)
        return replace(posterior, solver=posterior.solver.for_keeping(), clusters=self.clusters)
