"""What all solvers share: the covariance K = B + U U', inverted by Woodbury's identity.

B is whatever a solver factorises directly. U has few columns, and ends with the mean's basis,
whose wide prior would otherwise ruin the conditioning of B.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..._arrays.groups import Groups, sum_rows
from ..._arrays.joined import Joined
from ..._arrays.linalg import cholesky, cholesky_solve, log_determinant, upper_product, whiten
from ..._resources import chunks
from ..._typing import Array, Indices, Sparse
from ..functional import Functional
from ..model import Model
from .local import Cross, LocalCovariance
from .low_rank import LowRank


class Conditioned(NamedTuple):
    """The result of observing y: ``alpha = K^-1 y``, ``beta = U' alpha`` and the log evidence."""

    alpha: Array
    beta: Array
    log_evidence: float


class Derivatives(NamedTuple):
    """``dK @ vector`` and ``trace(K^-1 dK)``, with the hyperparameters along the last axis."""

    products: Array
    traces: Array

    @classmethod
    def zero(cls, n_rows: int, n_params: int) -> Self:
        """Return sums that each term can add to."""
        return cls(np.zeros((n_rows, n_params)), np.zeros(n_params))


class Projection(NamedTuple):
    """Functionals whose covariance with the observations is ``features @ U.T + cross``.

    The cross-covariance is that of the `local` terms, plus that of any `shared` ones that B holds.
    """

    features: Array
    local: Cross
    shared: Array | None = None

    def of(self, rows: slice | Indices) -> "Projection":
        """Return some of the functionals."""
        if len(self.features) == 1:
            return self
        shared = None if self.shared is None else self.shared[rows]
        return Projection(self.features[rows], self.local.of(rows), shared)

    def cross_times(self, right: Array | Joined) -> Array:
        """Return ``cross @ right`` for a matrix `right`."""
        if isinstance(right, Joined):
            return np.hstack([self.cross_times(part) for part in (right.left, right.right)])
        product = self.local.times(right)
        return product if self.shared is None else product + self.shared @ right

    def cross(self) -> Array | None:
        """Return the cross-covariance; or None, if it is zero."""
        if not self.local.support.nnz:
            return self.shared
        return self.local.toarray() + (0.0 if self.shared is None else self.shared)


@dataclass(frozen=True)
class Woodbury:
    """U, ``V = B^-1 U`` and the lower Cholesky factor of ``C = I + U' V``.

    U and V are arrays, or `Joined` ones in a solver that only answers questions.
    """

    U: Any
    V: Any
    factor: Array

    @classmethod
    def build(cls, U: Array, V: Array) -> "Woodbury":
        """Factorise C."""
        capacitance = upper_product(U, V) + np.eye(U.shape[1])
        return cls(U, V, cholesky(capacitance) if U.size else capacitance)


@dataclass(frozen=True)
class Solver(ABC):
    """The factorised covariance of the observations, at one setting of the hyperparameters.

    `kept_blocks` are the diagonal blocks of K^-1, if they were worked out in advance.
    """

    name: ClassVar[str]
    #: Whether its results are exact at any tolerance.
    is_exact: ClassVar[bool]

    local: LocalCovariance
    woodbury: Woodbury
    base_log_determinant: float
    kept_blocks: tuple[Array, ...] = field(default=(), kw_only=True)

    @property
    def model(self) -> Model:
        """The inputs and the kernel."""
        return self.local.model

    @property
    def params(self) -> Array:
        """The hyperparameters."""
        return self.local.params

    @property
    def log_determinant(self) -> float:
        """The log determinant of K."""
        return self.base_log_determinant + log_determinant(self.woodbury.factor)

    @property
    def evidence_error(self) -> float:
        """A bound on what any low ranks cost in the log evidence."""
        return sum(term.error for term in self.low_ranks or ()) / 2

    def solve(self, right: Array) -> Array:
        """Return ``K^-1 @ right`` for a matrix `right`."""
        return self.regress(right)[0]

    def information(self, columns: Array) -> Array:
        """Return ``columns.T @ K^-1 @ columns``."""
        through_beta = whiten(columns.T @ self.woodbury.V, self.woodbury.factor)
        return columns.T @ self.base_solve(columns) - through_beta @ through_beta.T

    def regress(self, right: Array) -> tuple[Array, Array]:
        """Return `Conditioned`'s alpha and beta for each column of `right`."""
        V = self.woodbury.V
        beta = cholesky_solve(self.woodbury.factor, (right.T @ V).T)
        return self.base_solve(right) - V @ beta, beta

    def condition(self, y: Array) -> Conditioned:
        """Observe `y`."""
        beta = cholesky_solve(self.woodbury.factor, y @ self.woodbury.V)
        residual = y - self.woodbury.U @ beta
        alpha = self.base_solve(residual[:, None])[:, 0]
        # Equal to y' K^-1 y, but a sum of positive terms that is stationary in beta.
        misfit = residual @ alpha + beta @ beta
        evidence = -0.5 * float(misfit + self.log_determinant + len(y) * np.log(2 * np.pi))
        return Conditioned(alpha, beta, evidence)

    def block_quadratics(self, vectors: Array) -> Array:
        """Return ``v_g' [K^-1]_gg v_g`` for each block g and each column v of `vectors`."""
        products = np.empty(vectors.shape)
        for batch, blocks in zip(self.model.batches, self.inverse_blocks(), strict=True):
            batch.multiply(blocks, vectors, products)
        return self.model.block_sums(vectors, products)

    def inverse_blocks(self) -> Iterator[Array]:
        """Yield the diagonal blocks of K^-1, batch by batch."""
        if self.kept_blocks:
            yield from self.kept_blocks
            return
        for batch, inverse in zip(self.model.batches, self.base_inverse_blocks(), strict=True):
            V = batch.of(self.woodbury.V)
            blocks = np.broadcast_to(inverse, (*V.shape[:2], batch.size)).copy()
            for some in chunks(len(V), V[0].size):
                Z = whiten(V[some], self.woodbury.factor)
                blocks[some] -= Z @ Z.mT
            yield blocks

    def inverse_diagonal(self) -> Array:
        """Return the diagonal of K^-1."""
        return np.concatenate(
            [np.einsum("gii->gi", part).ravel() for part in self.inverse_blocks()]
        )

    def project(self, functional: Functional, groups: Groups | None = None) -> Projection:
        """Return the covariance with the observations of each row, or of each group's sum."""
        if groups is None:
            anchored, basis = self.anchor_covariance(functional), functional.basis
        else:
            sums = groups.matrix
            basis = sums @ functional.basis
            anchored = sum_rows(
                sums, lambda rows: self.anchor_covariance(functional[rows]), self.n_anchors
            )
        return self._projection(anchored, basis, self.local.cross(functional, groups))

    def means(self, functional: Functional, fit: Conditioned) -> Array:
        """Return each row's posterior mean, which takes far less than its projection."""
        of_basis = fit.beta[len(fit.beta) - functional.basis.shape[1] :]
        shared = self.anchor_covariance(functional) @ self.anchor_coefficients(fit)
        own = self.local.cross(functional, None).times(fit.alpha[:, None])[:, 0]
        return functional.basis @ of_basis + shared + own

    def for_keeping(self) -> Self:
        """Return this solver with whatever repeated questions need worked out in advance."""
        return replace(self, kept_blocks=tuple(self.inverse_blocks()))

    def with_basis(self, basis: Array) -> Self:
        """Return this solver with more `basis` functions in the mean, and the rest as it is.

        It shares this one's large arrays, and answers questions but cannot be searched from.
        """
        old, solved = self.woodbury, self.base_solve(basis)
        below = whiten(solved.T @ old.U, old.factor)
        corner = cholesky(np.eye(basis.shape[1]) + basis.T @ solved - below @ below.T)
        factor = np.block([[old.factor, np.zeros(below.T.shape)], [below, corner]])
        kept = []
        if self.kept_blocks:
            gained = whiten(solved - old.V @ whiten(below, old.factor, transposed=True).T, corner)
            pairs = zip(self.model.batches, self.kept_blocks, strict=True)
            kept = [blocks - batch.of(gained) @ batch.of(gained).mT for batch, blocks in pairs]
        model = replace(self.model, basis=Joined(self.model.basis, basis))
        return replace(
            self,
            local=replace(self.local, model=model),
            woodbury=Woodbury(Joined(old.U, basis), Joined(old.V, solved), factor),
            kept_blocks=tuple(kept),
        )

    @abstractmethod
    def with_local(self, local: LocalCovariance) -> "Solver":
        """Factorise the same shared terms with another local part."""

    @abstractmethod
    def base_solve(self, right: Array) -> Array:
        """Return ``B^-1 @ right`` for a matrix `right`."""

    @abstractmethod
    def base_inverse_blocks(self) -> Sequence[Array]:
        """Return the diagonal blocks of B^-1, batch by batch."""

    @abstractmethod
    def derivatives(self, vector: Array) -> Derivatives:
        """Differentiate K in each hyperparameter."""

    @property
    @abstractmethod
    def n_anchors(self) -> int:
        """The number of training rows through which the shared terms are represented."""

    @abstractmethod
    def anchor_covariance(self, functional: Functional) -> Array:
        """Return the shared terms' covariance between `functional` and the anchors."""

    @abstractmethod
    def anchor_coefficients(self, fit: Conditioned) -> Array:
        """Return what `anchor_covariance` is multiplied by in the posterior mean."""

    @abstractmethod
    def _projection(self, anchored: Array, basis: Array, local: Cross) -> Projection:
        """Combine some functionals' covariance with the shared terms, the mean and the blocks."""

    @abstractmethod
    def explained(self, projection: Projection) -> tuple[Array, Array | Sparse]:
        """Return E and G such that knowing beta leaves ``prior - E E' + G G'`` to shared terms."""

    @abstractmethod
    def unexplained_variances(
        self, functional: Functional, groups: Groups, explained: Array, rest: Array
    ) -> Array:
        """Return the diagonal of ``prior - E E'`` for some averages, given their E.

        It need only be accurate beside the `rest` of their posterior variance.
        """

    @property
    @abstractmethod
    def low_ranks(self) -> tuple[LowRank, ...] | None:
        """The approximation of each shared term, if they are approximated."""

    @abstractmethod
    def describe(self) -> str:
        """Name the solver, with the size of any approximation's error."""
