"""The sandwich variance of linear estimates, from their clusters' scores."""

from typing import NamedTuple

import numpy as np

from .._typing import Array

# A cluster that is fitted exactly has no residual; this keeps its correction finite.
_LEAST_RESIDUAL_SHARE = 1e-4
# Caps the degrees of freedom of an estimate that no cluster moves.
_LEAST_INVERSE_DF = 1e-12


class ClusterScores(NamedTuple):
    """How much each cluster's errors move each of k estimates ``w'y``.

    Attributes
    ----------
    scores : ndarray of shape (n_clusters, k)
        Corrected for leverage, so that ``scores.T @ scores`` is the sandwich.
    df : ndarray of shape (k,)
        Satterthwaite's degrees of freedom for the sandwich.
    """

    scores: Array
    df: Array

    @classmethod
    def corrected(
        cls, scores: Array, variances: Array, expected: Array, variance_ratios: Array | float = 1.0
    ) -> "ClusterScores":
        """Correct the raw `scores`, which are ``w_g' r_g`` for the residuals r of cluster g.

        Under the model, `expected` is their variance, and `variances` what it would be with the
        true errors in the place of r. Scaling by the ratio makes the sandwich unbiased under the
        model, as CR2 does (Bell and McCaffrey 2002), and for single rows it is HC2. G equal
        clusters get G - 1 degrees of freedom.

        `variance_ratios` estimate how much noisier than the model each cluster is. They enter the
        degrees of freedom alone, which fall when a few noisy clusters carry the estimate.
        """
        share = np.divide(expected, variances, out=np.ones_like(expected), where=variances > 0)
        share = share.clip(_LEAST_RESIDUAL_SHARE, 1.0)
        parts = variances * variance_ratios
        totals = parts.sum(axis=0)
        parts /= np.where(totals > 0, totals, 1.0)
        df = 1 / (parts**2 / share).sum(axis=0).clip(_LEAST_INVERSE_DF, 1.0)
        return cls(scores / np.sqrt(share), df)
