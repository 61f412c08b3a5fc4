"""Model comparison by the evidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from .._effects import fitted_model
from ._estimator import PanelGP


def compare(models: Mapping[str, PanelGP] | Sequence[PanelGP]) -> pd.DataFrame:
    """Compare panel models that were fitted to the same outcomes.

    The evidence depends on the wide prior of the mean, which costs each regressor about
    ``log(100 * sqrt(n))``. Bayes factors are surest between models with the same mean.

    Parameters
    ----------
    models : dict or list of fitted panel models of one class

    Returns
    -------
    pandas.DataFrame
        Per ``model``: ``log_evidence``, ``bic``, the ``log_bayes_factor`` and ``bayes_factor``
        against the best, and the ``probability`` if all were equally likely beforehand.

    See Also
    --------
    PanelGPRegressor.linear : The classical models to compare with.

    References
    ----------
    Kass and Raftery (1995), Bayes Factors.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> kinds = ["pooled", "random"]
    >>> fits = {k: PanelGPRegressor.linear(k, unit="unit", time="time").fit(X, y) for k in kinds}
    >>> compare(fits).set_index("model")["probability"].idxmax()
    'random'
    """
    named: dict[Any, PanelGP] = (
        dict(models) if isinstance(models, Mapping) else dict(enumerate(models))
    )
    if not named or not all(isinstance(model, PanelGP) for model in named.values()):
        raise TypeError("compare takes a dict or a list of fitted panel models.")
    (first, reference), *others = (
        (name, fitted_model(model).design) for name, model in named.items()
    )
    for name, design in others:
        if type(named[name]) is not type(named[first]):
            kinds = " and a ".join(type(named[key]).__name__ for key in (first, name))
            raise ValueError(f"The evidence of a {kinds} cannot be compared.")
        # Binary outcomes can agree by chance, so then the rows' labels must too.
        same = np.array_equal(np.sort(design.y), np.sort(reference.y))
        labels = (set(d.rows.index[d.rows.kept]) for d in (design, reference))
        if not same or (
            len(np.unique(design.y)) < len(design.y) / 2 and next(labels) != next(labels)
        ):
            raise ValueError(
                f"The models {first!r} and {name!r} were fitted to different rows or outcomes "
                f"({len(reference.y):,} and {len(design.y):,} rows). Drop incomplete rows first, "
                "and fit both to what is left."
            )
    evidence = np.array([model.log_marginal_likelihood_value_ for model in named.values()])
    return pd.DataFrame(
        {
            "model": list(named),
            "log_evidence": evidence,
            "bic": [model.bic_ for model in named.values()],
            "log_bayes_factor": evidence - evidence.max(),
            "bayes_factor": np.exp(evidence - evidence.max()),
            "probability": softmax(evidence),
        }
    )
