"""The sandwich variance of a linear estimate, from its clusters' scores."""

from typing import NamedTuple

import numpy as np

from .._typing import Array

# A cluster that is fitted exactly has no residual; this keeps its correction finite.
_LEAST_RESIDUAL_SHARE = 1e-4


class Influence(NamedTuple):
    """The sampling variance of estimates ``w'y``, with one entry per estimate.

    Attributes
    ----------
    observed : ndarray
        The sandwich, corrected for leverage.
    modelled : ndarray
        The same variance if the model's covariance of the errors is true.
    df : ndarray
        Satterthwaite's degrees of freedom for `observed`.
    n_clusters : ndarray
    """

    observed: Array
    modelled: Array
    df: Array
    n_clusters: Array

    @classmethod
    def of_clusters(
        cls, scores: Array, variances: Array, expected: Array, loudness: Array | float = 1.0
    ) -> "Influence":
        """Sum over clusters g, the first axis.

        `scores` are ``w_g' r_g`` for residuals r. Under the model, `expected` is their variance,
        and `variances` what it would be with the true errors in the place of r. Scaling by the
        ratio makes the sandwich unbiased under the model, as CR2 does (Bell and McCaffrey
        2002), and for single rows it is HC2. G equal clusters get G - 1 degrees of freedom.

        `loudness` estimates how much noisier than the model each cluster is. It enters the
        degrees of freedom alone, which fall when a few noisy clusters carry the estimate.
        """
        modelled = variances.sum(axis=0)
        share = np.divide(expected, variances, out=np.ones_like(expected), where=variances > 0)
        share = share.clip(_LEAST_RESIDUAL_SHARE, 1.0)
        parts = variances * loudness
        parts /= np.where(modelled > 0, parts.sum(axis=0), 1.0)
        df = 1 / (parts**2 / share).sum(axis=0).clip(1e-12, 1.0)
        return cls((scores**2 / share).sum(axis=0), modelled, df, np.full_like(df, len(scores)))
