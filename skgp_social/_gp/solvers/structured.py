"""The structured solver: unit blocks plus low rank, in time linear in the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from ..._arrays.groups import Groups
from ..._arrays.linalg import lower_inverse, row_norms, times_lower, whiten
from ..._resources import chunks
from ..._typing import Array
from ...kernels._nodes import sum_of
from ..functional import Functional
from .base import Conditioned, Derivatives, Projection, Solver, Woodbury
from .local import Cross, LocalCovariance
from .low_rank import LowRank

# An average's prior variance beyond the low-rank part is estimated from this many of its rows:
# first from a few, and from more until it, or its change, is a negligible share of the whole.
_THINNED_SIZES = (64, 384, 2048)
_NEGLIGIBLE_SHARE = 0.02
# Arrays of the size of a term's derivative that should share the cache.
_TEMPORARIES = 3


@dataclass(frozen=True)
class StructuredSolver(Solver):
    """B is the local part, and U holds a factor of each shared term.

    A term is ``K_nm K_mm^-1 K_mn`` at its pivots m. With ``P = K_nm K_mm^-1`` its derivative is
    ``dK_nm P' + P dK_mn - P dK_mm P'``, and dK_mm is just the pivots' rows of dK_nm.
    """

    terms: tuple[LowRank, ...]

    name = "structured"
    is_exact = False

    def _spans(self) -> Iterator[tuple[LowRank, slice]]:
        """Yield each term with its columns of U."""
        edges = accumulate((len(term.pivots) for term in self.terms), initial=0)
        spans = zip(self.terms, pairwise(edges), strict=True)
        return ((term, slice(*span)) for term, span in spans)

    def base_solve(self, right: Array) -> Array:
        return self.local.solve(right)

    def base_inverse_blocks(self) -> Sequence[Array]:
        return self.local.inverse_blocks()

    def for_keeping(self) -> Self:
        # The blocks of long units would take more memory than V, and save no time.
        small = np.sum(self.model.block_sizes**2) <= max(self.woodbury.V.size, len(self.model.X))
        return super().for_keeping() if small else self

    def with_local(self, local: LocalCovariance) -> Solver:
        return _joined(local, self.woodbury.U, self.terms)

    def block_quadratics(self, vectors: Array) -> Array:
        if self.kept_blocks:
            return super().block_quadratics(vectors)
        V, factor = self.woodbury.V, self.woodbury.factor
        loadings = (whiten(b.of(vectors).mT @ b.of(V), factor) for b in self.model.batches)
        fitted = np.concatenate([row_norms(part) for part in loadings])
        return self.model.block_sums(vectors, self.local.solve(vectors)) - fitted

    def inverse_diagonal(self) -> Array:
        if self.kept_blocks:
            return super().inverse_diagonal()
        V, factor = self.woodbury.V, self.woodbury.factor
        fitted = [row_norms(whiten(V[rows], factor)) for rows in chunks(*V.shape)]
        return self.local.inverse_diagonal() - np.concatenate(fitted)

    def derivatives(self, vector: Array) -> Derivatives:
        out = Derivatives.zero(len(vector), len(self.params))
        root = whiten(self.woodbury.V, self.woodbury.factor)  # K^-1 is B^-1 - root @ root.T.
        inverse = lower_inverse(self.woodbury.factor)
        for term, span in self._spans():
            later = slice(span.start, None)
            self._add_term(term, span, vector, root[:, later], inverse[later, span], out)
        self.local.add_products(vector, out.products)
        self.local.add_traces(root, out.traces)
        return out

    def _add_term(
        self, term: LowRank, span: slice, vector: Array, root: Array, own: Array, out: Derivatives
    ) -> None:
        """Add one term's derivatives, a few rows of dK_nm at a time. ``root @ own`` is K^-1 L."""
        X, L, corner = self.model.X, self.woodbury.U[:, span], lower_inverse(term.corner)
        at_pivots = whiten((vector @ L)[None], term.corner, transposed=True)[0]
        forward, back = np.zeros_like(out.products), np.zeros((len(corner), len(self.params)))
        # In the trace, the weights of dK_nm are 2 K^-1 P, less P' K^-1 P at the pivots.
        to_weights, learned = 2 * times_lower(own, corner), np.eye(len(corner)) - own.T @ own
        among_pivots = times_lower(times_lower(learned, corner).T, corner)
        for rows in chunks(len(X), _TEMPORARIES * len(corner)):
            weights = times_lower(root[rows], to_weights)
            here = (rows.start <= term.pivots) & (term.pivots < rows.stop)
            weights[term.pivots[here] - rows.start] -= among_pivots[here]
            for tangent in term.term.gram(self.params, X[rows], X[term.pivots], True).tangents:
                tangent.add_traces(weights, out.traces)
                tangent.add_products(at_pivots, forward[rows])
                tangent.transpose().add_products(vector[rows], back)
        out.products[:] += forward + L @ whiten((back - forward[term.pivots]).T, term.corner).T

    @property
    def n_anchors(self) -> int:
        return sum(len(term.pivots) for term in self.terms)

    def anchor_covariance(self, functional: Functional) -> Array:
        out = np.empty((len(functional), self.n_anchors))
        for term, span in self._spans():
            out[:, span] = functional.cross(
                sum_of(term.term), self.params, self.model.X[term.pivots]
            )
        return out

    def anchor_coefficients(self, fit: Conditioned) -> Array:
        out = np.empty(self.n_anchors)
        for term, span in self._spans():
            out[span] = whiten(fit.beta[span], term.corner, transposed=True)
        return out

    def _projection(self, anchored: Array, basis: Array, local: Cross) -> Projection:
        parts = ((anchored[:, span], term.corner) for term, span in self._spans())
        features = [whiten(part, corner) if part.any() else part for part, corner in parts]
        return Projection(np.hstack([*features, basis]), local)

    def explained(self, projection: Projection) -> tuple[Array, Array]:
        features = projection.features
        return features[:, : self.n_anchors], features[:, :0]

    def unexplained_variances(
        self, functional: Functional, groups: Groups, explained: Array, rest: Array
    ) -> Array:
        # This is the prior variance that the anchors miss, which matters when extrapolating.
        shared = functional.only(self.model.shared)
        node = shared.seen(self.model.shared)
        key = self.model.radii(functional.points[0], node)
        missed = np.zeros(groups.n_groups)
        for most in _THINNED_SIZES:
            rows, thinned = groups.thinned(most, key)
            covered = row_norms(self.explained(self.project(shared[rows], thinned))[0])
            prior = shared[rows].sum_variances(node, self.params, thinned)
            before, missed = missed, prior - covered
            doubt = np.minimum(missed, np.abs(missed - before))
            if len(rows) == len(functional) or np.all(doubt <= _NEGLIGIBLE_SHARE * rest):
                break
        return np.maximum(missed, 0.0)

    @property
    def low_ranks(self) -> tuple[LowRank, ...]:
        return self.terms

    def describe(self) -> str:
        error = self.evidence_error
        bound = f"with the log evidence within {error:.2g}" if error else "exact"
        chained = "" if self.model.chain_column is None else " with a Kalman filter"
        return f"{self.name}{chained}, rank {self.n_anchors}, {bound}"


def factor_structured(
    local: LocalCovariance, parts: Sequence[tuple[LowRank, Array]]
) -> StructuredSolver:
    """Join the blocks to each shared term's approximation and its factor L."""
    U = np.hstack([*(L for _, L in parts), local.model.basis])
    return _joined(local, U, tuple(term for term, _ in parts))


def _joined(local: LocalCovariance, U: Array, terms: tuple[LowRank, ...]) -> StructuredSolver:
    return StructuredSolver(local, Woodbury.build(U, local.solve(U)), local.log_determinant, terms)
