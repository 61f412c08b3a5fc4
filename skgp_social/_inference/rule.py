"""The rule that joins the named parts of an estimate's variance.

Three names are special:

``"posterior"``
    The model's own variance.
``"noise"``
    The part of that which is due to the outcomes' errors. The rest is what the data leave open
    about the function's shape.
``"sandwich"``
    The same part, estimated from the residuals. If it is given, it takes the place of "noise".

Any other part, such as ``"bias"``, ``"new_levels"`` or ``"extrapolation"``, is added.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .._storage import stored
from .._typing import Array

_SPECIAL = ("posterior", "noise", "sandwich")
# Where the sandwich is a smaller share of the variance, it no longer limits the degrees of freedom.
_NEGLIGIBLE_SHARE = 1e-6


@stored("variance_rule")
@dataclass(frozen=True)
class VarianceRule:
    """How far an engine trusts its posterior and its sandwich.

    Attributes
    ----------
    floor : float
        A sandwich can be small by chance, so it never takes the variance below this share of the
        posterior's.
    shape_factor : float
        What multiplies the part of the posterior variance that is not noise.
    """

    floor: float = 1.0
    shape_factor: float = 1.0

    def variances(self, parts: Mapping[str, Array]) -> Array:
        """Join the parts' variances."""
        shape = np.maximum(self._shape(parts), 0.0)
        variance = self._modelled(parts, shape)
        if "sandwich" in parts:
            robust = parts["sandwich"] + self.shape_factor * shape
            variance = np.maximum(robust, self.floor * variance)
        return variance + _added(parts)

    def covariance(self, parts: Mapping[str, Array]) -> Array:
        """Join the parts' covariance matrices. The floor lifts the diagonal alone."""
        shape = self._shape(parts)
        covariance: Array
        if "sandwich" in parts:
            covariance = parts["sandwich"] + self.shape_factor * shape + _added(parts)
        else:
            covariance = self._modelled(parts, shape) + _added(parts)
        diagonals = {name: np.diag(part) for name, part in parts.items()}
        np.fill_diagonal(covariance, self.variances(diagonals))
        return covariance

    def _shape(self, parts: Mapping[str, Array]) -> Array:
        return parts["posterior"] - parts.get("noise", 0.0)

    def _modelled(self, parts: Mapping[str, Array], shape: Array) -> Array:
        return parts["posterior"] + (self.shape_factor - 1) * shape


def _added(parts: Mapping[str, Array]) -> Array | float:
    return sum((part for name, part in parts.items() if name not in _SPECIAL), 0.0)


def satterthwaite(total: Array, sandwich: Array, df: Array | float, n_clusters: float) -> Array:
    """Return the degrees of freedom of a `total` variance, given those of the `sandwich` in it.

    No other part is as noisy as the sandwich, so they add degrees of freedom, up to one fewer than
    there are clusters.
    """
    share = np.divide(sandwich, total, out=np.ones_like(total), where=total > 0)
    return np.minimum(df / np.maximum(share, _NEGLIGIBLE_SHARE) ** 2, n_clusters - 1)
