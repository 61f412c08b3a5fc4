"""What a fit may give up for speed. benchmarks/search_accuracy.py shows the cost in effects."""

from typing import NamedTuple

from ..model import Model
from ..solvers import MOST_DENSE_ROWS, Factoriser
from .optimizers import LEAST_GAIN

# The low-rank error of a posterior. Its square root bounds the error of an estimate, as a share of
# its standard error. The bound is very loose for averages.
_TOLERANCE, _EXACT_TOLERANCE = 1e-4, 1e-9
# The more rows, the less a step of the same gain moves any estimate, and the more it costs. So the
# least gain grows with this power of the rows, up to a limit.
_LOOSENING_POWER, _LOOSEST_GAIN = 4, 0.1


class Accuracy(NamedTuple):
    """How closely a kind of model is fitted.

    Attributes
    ----------
    looser_from_rows : int
        From so many rows, the search ends at a larger gain.
    most_small_rows : int
        A panel with more rows is large.
    small_tolerance, large_tolerance : float
        The low-rank error that the posterior aims for.
    tolerable_share : float
        A large panel turns to the dense solver only if its low rank misses this share of the
        noise's variance. If that is not zero, its search starts under a cap on the rank.
    """

    looser_from_rows: int = 1000
    most_small_rows: int = 5000
    small_tolerance: float = _TOLERANCE
    large_tolerance: float = _TOLERANCE
    tolerable_share: float = 0.0

    def least_gain(self, n_rows: int) -> float:
        """Return the gain in the log evidence below which a search ends."""
        size = max(n_rows / self.looser_from_rows, 1)
        return min(LEAST_GAIN * size**_LOOSENING_POWER, _LOOSEST_GAIN)

    def tolerance(self, n_rows: int) -> float:
        """Return the low-rank error that the posterior aims for."""
        return self.large_tolerance if n_rows > self.most_small_rows else self.small_tolerance

    def for_posterior(self, model: Model, solver: str) -> Factoriser:
        """Return what factorises the posterior."""
        is_large = len(model.X) > self.most_small_rows
        return Factoriser(
            model, solver, MOST_DENSE_ROWS, is_large * self.tolerable_share * len(model.X)
        )

    def for_search(self, model: Model, solver: str) -> Factoriser:
        """Return what factorises the steps of the search."""
        caps = self.tolerable_share and solver == "auto"
        return Factoriser(model, solver, self.most_small_rows if caps else MOST_DENSE_ROWS)


# For the default kernel. These move effects by up to about a tenth of their standard errors, and
# make the fit and every later question several times faster.
_QUICK = Accuracy(400, 1500, large_tolerance=0.1, tolerable_share=0.02)


def choose_accuracy(has_default_form: bool, is_users_kernel: bool) -> Accuracy:
    """Hold a user's own kernel to scikit-learn's digits, on as many rows as that could check."""
    accuracy = _QUICK if has_default_form else Accuracy()
    return accuracy._replace(small_tolerance=_EXACT_TOLERANCE) if is_users_kernel else accuracy
