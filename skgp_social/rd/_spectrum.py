"""The posterior of spline coefficients, for every amplitude of a prior at once."""

from dataclasses import dataclass

import numpy as np

from .._arrays.linalg import pivoted_root, whiten
from .._typing import Array

# The least pivot, after scaling to a unit diagonal. A discrete score leaves zeros.
_RANK_TOLERANCE = 1e-10
# Keeps the product of two sides' likelihoods above zero.
_LEAST_LOG_RATIO = -300.0


def gram_roots(gram: Array) -> tuple[Array, Array]:
    """Return R with ``R'R = gram``, and its right inverse; R has as few rows as the rank."""
    scale = np.sqrt(gram.diagonal())[:, None]
    scale[scale == 0] = 1.0
    root, pivots = pivoted_root(gram / (scale * scale.T), _RANK_TOLERANCE)
    inverse = np.zeros_like(root)
    inverse[pivots] = whiten(np.eye(len(pivots)), root[pivots])
    return (root * scale).T, inverse / scale


@dataclass(frozen=True)
class Reduced:
    """The data as ``z = root @ coefficients + unit noise``, with a flat mean projected out.

    Attributes
    ----------
    root : ndarray of shape (rank - n_flat, size)
    z : ndarray of shape (rank - n_flat,)
    flat : ndarray of shape (size, n_flat)
        ``flat @ flat.T`` is the covariance of the coefficients under the flat mean alone.
    remainder : ndarray of shape (size, size)
        It takes from a curve the part that the flat mean would fit.
    """

    root: Array
    z: Array
    flat: Array
    remainder: Array

    @classmethod
    def of(cls, gram: Array, moment: Array, mean: Array) -> "Reduced":
        """Reduce ``B'PB`` and ``B'Py``, given the coefficients of the `mean`'s functions."""
        root, inverse = gram_roots(gram)
        n_flat = mean.shape[1]
        Q, triangle = np.linalg.qr(root @ mean, mode="complete")
        flat = mean @ np.linalg.inv(triangle[:n_flat])
        remainder = np.eye(len(gram)) - flat @ Q[:, :n_flat].T @ root
        return cls(Q[:, n_flat:].T @ root, moment @ inverse @ Q[:, n_flat:], flat, remainder)


@dataclass(frozen=True)
class Spectrum:
    """Priors ``variance * L L'``, rotated so that the data sees independent directions.

    Attributes
    ----------
    information, pull : ndarray of shape (n_priors, size)
        In each direction, the data's precision and its precision-weighted estimate.
    curves : ndarray of shape (n_priors, size, size)
        The coefficients of each direction, in columns.
    """

    data: Reduced
    information: Array
    pull: Array
    curves: Array

    @classmethod
    def of(cls, data: Reduced, roots: Array) -> "Spectrum":
        """Rotate the priors whose `roots` L have shape (n_priors, size, size)."""
        seen = data.root @ roots
        # The SVD keeps the small directions, which squaring for an eigendecomposition would lose.
        _, lengths, rotation = np.linalg.svd(seen)
        information = np.zeros(roots.shape[::2])
        information[:, : lengths.shape[1]] = lengths**2
        pull = (rotation @ (data.z @ seen)[..., None])[..., 0]
        return cls(data, information, pull, data.remainder @ roots @ rotation.mT)

    def spreads(self, variances: Array) -> Array:
        """Return each direction's posterior variance, for each prior and variance."""
        return variances[:, None] / (1 + variances[:, None] * self.information[:, None, :])

    def fit_and_complexity(self, variances: Array) -> tuple[Array, Array]:
        """Return two arrays (n_priors, n_variances) whose difference is the log evidence."""
        spreads = self.spreads(variances)
        fit = (spreads @ self.pull[..., None] ** 2)[..., 0]
        return fit / 2, np.log(variances[:, None] / spreads).sum(axis=-1) / 2

    def likelihoods(self, variances: Array) -> Array:
        """Return the evidence for each prior and variance, over the largest."""
        logs = np.subtract(*self.fit_and_complexity(variances))
        return np.exp(np.maximum(logs - logs.max(), _LEAST_LOG_RATIO))

    def mix(self, variances: Array, weights: Array) -> tuple[Array, Array]:
        """Return the mean covariance within the cells of a mixture, and that between them.

        The first, times ``B'Py``, is the mixture's mean.
        """
        spreads = self.spreads(variances)
        pooled = np.einsum("kr,krd->kd", weights, spreads)
        within = ((self.curves * pooled[:, None, :]) @ self.curves.mT).sum(axis=0)
        means = ((spreads * self.pull[:, None, :]) @ self.curves.mT).reshape(weights.size, -1)
        means -= weights.ravel() @ means
        return within + self.data.flat @ self.data.flat.T, (means.T * weights.ravel()) @ means
