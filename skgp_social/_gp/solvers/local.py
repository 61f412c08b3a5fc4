"""The part A of the covariance that is factorised exactly: the local terms, plus noise."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..._arrays.groups import Groups
from ..._typing import Array, Indices, Sparse
from ..functional import Functional
from ..model import Model


class Cross(ABC):
    """The covariance c of some functionals with the observations, through the local terms."""

    @property
    @abstractmethod
    def support(self) -> Sparse:
        """A matrix like c, with an entry in each unit that a functional depends on."""

    @abstractmethod
    def of(self, rows: slice | Indices) -> Self:
        """Return that of some of the functionals."""

    @abstractmethod
    def times(self, right: Array) -> Array:
        """Return ``c @ right`` for a matrix `right`."""

    @abstractmethod
    def toarray(self) -> Array:
        """Return c."""

    @abstractmethod
    def explained(self) -> Array | Sparse:
        """Return F such that the observations alone would take ``F F'`` off the local terms.

        A unit's sampling weight says how much it tells about shared terms, not about its own
        trend, so it has no part in this.
        """

    @abstractmethod
    def explained_variances(self) -> Array:
        """Return the diagonal of ``F F'``."""


@dataclass(frozen=True)
class LocalCovariance(ABC):
    """A, factorised. `scale` is what sampling weights have multiplied each row's unit by."""

    model: Model
    params: Array
    log_determinant: float
    scale: Array

    @property
    def errors(self) -> "LocalCovariance":
        """The part of A that lies within the model's blocks, which a sandwich counts as error."""
        return self

    @abstractmethod
    def solve(self, right: Array) -> Array:
        """Return ``A^-1 @ right`` for a matrix `right`."""

    @abstractmethod
    def multiply(self, right: Array) -> Array:
        """Return ``A @ right`` for a matrix `right`."""

    @abstractmethod
    def innovations(self, right: Array) -> Array:
        """Return ``L^-1 @ right``: what each row adds to the earlier rows of its unit."""

    @abstractmethod
    def inverse_diagonal(self) -> Array:
        """Return the diagonal of A^-1."""

    @abstractmethod
    def inverse_blocks(self) -> Sequence[Array]:
        """Return the diagonal blocks of A^-1, batch by batch."""

    @abstractmethod
    def add_traces(self, root: Array, out: Array) -> None:
        """Add ``trace((A^-1 - root @ root.T) dA)`` to each hyperparameter's entry of `out`."""

    @abstractmethod
    def add_products(self, vector: Array, out: Array) -> None:
        """Add ``dA @ vector`` to each hyperparameter's column of `out`."""

    @abstractmethod
    def cross(self, functional: Functional, groups: Groups | None) -> Cross:
        """Return the covariance with the observations of each row, or of each group's sum."""

    @abstractmethod
    def prior_variances(self, functional: Functional, groups: Groups) -> Array:
        """Return the local terms' prior variance of each group's sum."""

    @abstractmethod
    def split(self, functional: Functional, width: int) -> list[Functional]:
        """Split the rows into pieces that suit `cross`, given `width` more floats for each."""
