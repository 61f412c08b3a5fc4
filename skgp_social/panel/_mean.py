"""The panel model's linear mean, as basis functions with standard normal coefficients."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from .._arrays.span import Span
from .._typing import Array, Indices
from ._decomposition import Decomposition, Factor

MEANS = ("correlated", "linear", "constant", "zero")


@dataclass(frozen=True)
class LinearMean:
    """An intercept, the covariates, and (Mundlak's device) their unit and period means.

    The prior is Zellner's: independent on the principal axes of those regressors, so that it
    does not depend on their units, their order or their correlation.

    Attributes
    ----------
    columns : ndarray
        The covariates' columns in the feature matrix.
    covariates, regressors : Span
        Of the covariates, and of the standardised covariates followed by their means.
    parts : Decomposition
        It has no factors unless the mean is ``"correlated"``.
    intercept : ndarray of shape (n_basis,)
    loadings : ndarray of shape (n_regressors, n_basis)
        The basis is ``intercept + regressors @ loadings``.
    """

    columns: Indices
    covariates: Span
    parts: Decomposition
    regressors: Span
    intercept: Array
    loadings: Array

    def basis(self, X: Array) -> Array:
        """Evaluate the basis functions at the rows of the feature matrix `X`."""
        return reduce(np.add, self.split_basis(X))

    def split_basis(self, X: Array) -> list[Array]:
        """Return the basis as a sum: the covariates' part, then that of each factor's means."""
        Z = (X[:, self.columns] - self.covariates.centre) / self.covariates.scale
        edges = Z.shape[1] + self.parts.within.axes.shape[1] * np.arange(len(self.parts.factors))
        pieces = (
            np.split(_regressors(Z, X, self.parts), edges, axis=1),
            np.split(self.loadings, edges),
        )
        first, *others = (columns @ loadings for columns, loadings in zip(*pieces, strict=True))
        return [self.intercept + first, *others]

    def shift(self, direction: Array) -> Array:
        """Return how the basis changes as the features move by `direction`; means stay fixed."""
        return (
            direction[..., self.columns]
            / self.covariates.scale
            @ self.loadings[: len(self.columns)]
        )

    def confounders(self, direction: Array) -> Indices | None:
        """Return the features that hide a move along `direction`, or None if nothing does.

        The result is empty when the unit or period means hide it.
        """
        if len(among := self.covariates.confounders(direction[self.columns])):
            return self.columns[among]
        return among if len(self.regressors.confounders(self._in_regressors(direction))) else None

    def needs_between(self, direction: Array) -> bool:
        """Return whether variation within units and periods leaves this move unidentified."""
        moved = direction[self.columns] / self.covariates.scale
        return bool(self.parts.factors) and len(self.parts.within.confounders(moved)) > 0

    def new_level_variances(self, X: Array, coefficients: Array) -> tuple[Array, Indices]:
        """Return the variance that new units' and periods' means add, and who shares it."""
        axes = self.parts.within.axes
        on_means = (self.loadings @ coefficients)[len(self.columns) :]
        slopes = on_means.reshape(len(self.parts.factors), axes.shape[1]) @ axes.T
        return self.parts.new_level_variances(X, list(slopes))

    def _in_regressors(self, direction: Array) -> Array:
        moved = direction[self.columns] / self.covariates.scale
        return np.pad(moved, (0, len(self.loadings) - len(moved)))


def fit_mean(
    kind: str,
    X: Array,
    columns: Indices,
    factors: list[Factor],
    weights: Array | None,
    width: float,
) -> LinearMean:
    """Build the mean of this `kind` with a prior standard deviation of `width` per direction."""
    covariates = Span.of(X[:, columns])
    Z = (X[:, columns] - covariates.centre) / covariates.scale
    parts = Decomposition.of(
        Z, X, factors if kind == "correlated" and len(columns) else [], weights
    )
    raw = _regressors(Z, X, parts)
    regressors = Span.of(raw, scale=np.ones(raw.shape[1]))
    slopes = regressors.whitener[:, : None if kind in ("correlated", "linear") else 0]
    constant = np.ones(0 if kind == "zero" else 1)
    intercept = np.append(constant, np.zeros(slopes.shape[1]))
    loadings = np.pad(slopes, ((0, 0), (len(constant), 0)))
    return LinearMean(columns, covariates, parts, regressors, width * intercept, width * loadings)


def _regressors(Z: Array, X: Array, parts: Decomposition) -> Array:
    # A combination of covariates with no variation within equals its own means. Leaving those
    # out lets differences between units identify it.
    return np.hstack([Z, *(means @ parts.within.axes for means in parts.means(Z, X))])
