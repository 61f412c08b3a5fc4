"""Ways to hold the covariance of some estimates without forming it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .._arrays.linalg import covariance_root, row_norms
from .._typing import Array, Sparse


class Covariance(ABC):
    """The covariance of one source of error in k estimates."""

    @abstractmethod
    def variances(self) -> Array:
        """Return its diagonal."""

    @abstractmethod
    def matrix(self) -> Array:
        """Return it whole, with shape (k, k)."""

    @abstractmethod
    def combine(self, weights: Array | Sparse) -> "Covariance":
        """Return the covariance of ``weights @ estimates``."""

    def draw(self, n_draws: int, rng: np.random.RandomState) -> Array:
        """Return normal errors with this covariance, with shape (k, n_draws)."""
        return Root(covariance_root(self.matrix())).draw(n_draws, rng)

    def net_of(self, shares: Sparse) -> "Covariance":
        """Return the covariance of the first estimates minus `shares` times the others."""
        return self.combine(sparse.hstack([sparse.eye_array(shares.shape[0]), -shares], "csr"))


@dataclass(frozen=True)
class Root(Covariance):
    """Errors that are `loadings`, of shape (k, any), times independent standard normals."""

    loadings: Array

    def variances(self) -> Array:
        return row_norms(self.loadings)

    def matrix(self) -> Array:
        return self.loadings @ self.loadings.T

    def combine(self, weights: Array | Sparse) -> "Root":
        return Root(weights @ self.loadings)

    def draw(self, n_draws: int, rng: np.random.RandomState) -> Array:
        return self.loadings @ rng.standard_normal((self.loadings.shape[1], n_draws))


@dataclass(frozen=True)
class SparseRoot(Covariance):
    """As `Root`, for the loadings ``own - shares @ common``, whose product would be dense."""

    own: Sparse
    shares: Sparse
    common: Sparse

    @classmethod
    def of(cls, loadings: Sparse) -> Self:
        """Hold sparse `loadings`."""
        n_estimates, n_errors = loadings.shape
        none = sparse.csr_array((n_estimates, 0)), sparse.csr_array((0, n_errors))
        return cls(sparse.csr_array(loadings), *none)

    def variances(self) -> Array:
        if not self.shares.nnz:
            return row_norms(self.own)
        overlap = self.shares @ (self.common @ self.common.T) - 2 * (self.own @ self.common.T)
        return np.maximum(row_norms(self.own) + (self.shares * overlap).sum(axis=1), 0.0)

    def matrix(self) -> Array:
        loadings = self._loadings()
        return (loadings @ loadings.T).toarray()

    def combine(self, weights: Array | Sparse) -> "SparseRoot":
        weights = sparse.csr_array(weights)
        return SparseRoot(weights @ self.own, weights @ self.shares, self.common)

    def draw(self, n_draws: int, rng: np.random.RandomState) -> Array:
        normals = rng.standard_normal((self.own.shape[1], n_draws))
        return self.own @ normals - self.shares @ (self.common @ normals)

    def net_of(self, shares: Sparse) -> "SparseRoot":
        loadings, n_kept = self._loadings(), shares.shape[0]
        return SparseRoot(loadings[:n_kept], sparse.csr_array(shares), loadings[n_kept:])

    def _loadings(self) -> Sparse:
        return self.own - self.shares @ self.common


@dataclass(frozen=True)
class Deferred(Covariance):
    """A covariance whose `diagonal` is at hand, and which is computed whole only on request."""

    diagonal: Array
    compute: Callable[[], Array]

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """Hold a small `matrix` that is already known."""
        return cls(np.diag(matrix), lambda: matrix)

    def variances(self) -> Array:
        return self.diagonal

    def matrix(self) -> Array:
        return self.compute()

    def combine(self, weights: Array | Sparse) -> "Deferred":
        return Deferred.of(weights @ (weights @ self.matrix()).T)


def independent(variances: Array) -> Covariance:
    """Return the covariance of errors that are unrelated."""
    return Deferred(variances, lambda: np.diag(variances))
