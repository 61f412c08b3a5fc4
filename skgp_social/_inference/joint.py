"""Estimates that can be combined and tested together."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, fdtrc, stdtrit

from .._resources import require_memory
from .._typing import Array, Indices, Sparse
from .covariance import Covariance, Deferred
from .estimates import Estimates
from .rule import VarianceRule, satterthwaite

# An eigenvalue of the correlation matrix below this marks estimates that repeat the others.
_REDUNDANT = 1e-9


class WaldTest(NamedTuple):
    """A test that some estimates are all zero. The `statistic` is an F ratio."""

    statistic: float
    numerator_df: int
    denominator_df: float
    p_value: float


@dataclass(frozen=True)
class JointEstimates:
    """k estimates, and the named `parts` of their covariance, which the `rule` joins.

    Attributes
    ----------
    mean : ndarray of shape (k,)
    parts : dict of str to Covariance
        See the module `rule` for the names.
    rule : VarianceRule
    sandwich_df : ndarray of shape (k,) or float
        The degrees of freedom of the sandwich; or, without one, of the whole variance.
    n_clusters : float
    """

    mean: Array
    parts: Mapping[str, Covariance]
    rule: VarianceRule = field(default_factory=VarianceRule)
    sandwich_df: Array | float = np.inf
    n_clusters: float = np.inf

    @staticmethod
    def in_chunks(
        estimate: Callable[[slice], "JointEstimates"], slices: Iterable[slice]
    ) -> "JointEstimates":
        """Estimate a few at a time, in bounded memory; and all at once, if they are combined."""
        slices = list(slices)
        if len(slices) == 1:
            return estimate(slices[0])
        means, dfs, variances = [], [], []
        for some in map(estimate, slices):
            means.append(some.mean)
            dfs.append(np.broadcast_to(some.sandwich_df, some.mean.shape))
            variances.append(some.variance_parts())
        whole = cache(lambda: estimate(slice(None)))
        parts = {
            name: Deferred(
                np.concatenate([chunk[name] for chunk in variances]),
                partial(lambda name: whole().parts[name].matrix(), name),
            )
            for name in some.parts
        }
        return replace(
            some, mean=np.concatenate(means), parts=parts, sandwich_df=np.concatenate(dfs)
        )

    def variance_parts(self) -> dict[str, Array]:
        """Return each part's variances."""
        return {name: part.variances() for name, part in self.parts.items()}

    def marginal(self) -> Estimates:
        """Return each estimate on its own."""
        parts = self.variance_parts()
        variance = self.rule.variances(parts)
        if "sandwich" not in parts:
            return Estimates(self.mean, variance, self.sandwich_df)
        df = satterthwaite(variance, parts["sandwich"], self.sandwich_df, self.n_clusters)
        return Estimates(self.mean, variance, df)

    def covariance(self) -> Array:
        """Return the covariance, with shape (k, k)."""
        k = len(self.mean)
        job = f"The covariance of {k:,} estimates"
        require_memory((len(self.parts) + 2) * k**2, job, "Ask for fewer")
        return self.rule.covariance({name: part.matrix() for name, part in self.parts.items()})

    def with_part(self, name: str, part: Covariance) -> Self:
        """Return these estimates with one more source of error."""
        return replace(self, parts={**self.parts, name: part})

    def with_mean(self, mean: Array) -> Self:
        """Return other estimates that have the same errors."""
        return replace(self, mean=mean)

    def take(self, which: Indices) -> Self:
        """Return some of the estimates, with any repeats."""

        def taken(part: Covariance) -> Covariance:
            return Deferred(part.variances()[which], lambda: part.matrix()[np.ix_(which, which)])

        df = np.broadcast_to(self.sandwich_df, self.mean.shape)[which]
        return self._mapped(self.mean[which], taken, df)

    def combine(self, weights: Array | Sparse) -> Self:
        """Return ``weights @ estimates``. Each has the fewest degrees of freedom of its terms."""
        involved = sparse.csr_array(weights) != 0
        inverse_df = (involved * (1 / np.atleast_1d(self.sandwich_df))).max(axis=1).toarray()
        with np.errstate(divide="ignore"):
            df = 1 / inverse_df.ravel()
        return self._mapped(weights @ self.mean, lambda part: part.combine(weights), df)

    def net_of(self, shares: Sparse) -> Self:
        """Return the first estimates minus `shares` times the others, keeping sparse parts so."""
        first, others = np.split(self.mean, [shares.shape[0]])
        df = float(np.min(self.sandwich_df))
        return self._mapped(first - shares @ others, lambda part: part.net_of(shares), df)

    def _mapped(self, mean: Array, change: Callable[[Covariance], Covariance], df: Any) -> Self:
        parts = {name: change(part) for name, part in self.parts.items()}
        return replace(self, mean=mean, parts=parts, sandwich_df=df)

    def draw_errors(self, n_draws: int, rng: np.random.RandomState) -> Array:
        """Return joint normal draws around zero, with shape (k, n_draws)."""
        if "sandwich" in self.parts or self.rule != VarianceRule():
            return Deferred.of(self.covariance()).draw(n_draws, rng)
        added = (part for name, part in self.parts.items() if name != "noise")
        return np.sum([part.draw(n_draws, rng) for part in added], axis=0)

    def wald_test(self) -> WaldTest:
        """Test that all the estimates are zero, with Hotelling's correction for few clusters."""
        _, variance, dfs = self.marginal()
        errors = np.sqrt(np.where(variance > 0, variance, 1.0))
        values, vectors = np.linalg.eigh(self.covariance() / np.outer(errors, errors))
        kept = values > _REDUNDANT
        rank, df = int(kept.sum()), float(np.min(dfs))
        squares = float(np.sum((self.mean / errors @ vectors[:, kept]) ** 2 / values[kept]))
        if np.isinf(df):
            return WaldTest(squares / rank, rank, df, float(chdtrc(rank, squares)))
        left = df - rank + 1
        statistic = squares / rank * left / df if left > 0 else np.nan
        return WaldTest(statistic, rank, left, float(fdtrc(rank, left, statistic)))

    def ratio(self, level: float) -> dict[str, float]:
        """Return a table's numbers for the first of two estimates over the second.

        The interval holds every b for which ``first - b * second`` is not significant (Fieller
        1954; Anderson and Rubin 1949), so it stays valid however small the second is. The standard
        error is the delta method's.
        """
        (top, bottom), ((of_top, cross), (_, of_bottom)) = self.mean, self.covariance()
        df = np.broadcast_to(self.marginal().df, 2)[0]
        critical = stdtrit(df, (1 + level) / 2) ** 2
        # The interval lies between the roots of a * b**2 - 2 * half * b + c.
        a, half = bottom**2 - critical * of_bottom, top * bottom - critical * cross
        c = top**2 - critical * of_top
        low, high = -np.inf, np.inf
        if a > 0:
            low, high = (half + np.array([-1, 1]) * np.sqrt(max(half**2 - a * c, 0.0))) / a
        ratio = top / bottom if bottom else np.nan
        variance = max(of_top - 2 * ratio * cross + ratio**2 * of_bottom, 0.0)
        at_zero = Estimates(np.array([top * np.sign(bottom)]), np.array([of_top]), df)
        return at_zero.row(level) | {
            "estimate": float(ratio),
            "std_error": float(np.sqrt(variance) / abs(bottom or 1.0)),
            "conf_low": float(low),
            "conf_high": float(high),
        }
