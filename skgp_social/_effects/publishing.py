"""Several models' effects side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._data import check_choice
from .._data.tables import as_keys
from .._reporting.publishing import Table, side_by_side
from .unwrapping import Unwrapped

# pyfixest's names for the columns of a table of effects.
_TIDY_COLUMNS = {
    "Estimate": "estimate",
    "Std. Error": "std_error",
    "Pr(>|t|)": "p_value",
    "2.5%": "conf_low",
    "97.5%": "conf_high",
}


def effects_table(
    models: Any,
    *,
    terms: Any = None,
    below: str = "std_error",
    stars: bool = False,
    digits: int = 3,
) -> Table:
    """Set the effects of one or several models side by side.

    Parameters
    ----------
    models : fitted estimator or table of effects, or a list or dict of them
        An estimator gives its average effects; a discontinuity or a policy, its main effect. A
        fitted model of pyfixest or statsmodels gives its coefficients. For anything else, such as
        a pipeline, pass the table that `marginal_effects` returns.
    terms : list or dict, optional
        The terms to show, in order. A dict also renames them.
    below : {"std_error", "interval"}, default="std_error"
        What stands under each estimate. An interval that is not symmetric is always shown whole.
    stars : bool, default=False
        Whether to mark p-values below 0.05, 0.01 and 0.001.
    digits : int, default=3
        Decimal places. Small effects get more, to show two digits of their standard error.

    Returns
    -------
    Table
        With the methods ``to_text``, ``to_markdown``, ``to_html`` and ``to_latex``. The effects'
        notes become footnotes.

    See Also
    --------
    marginal_effects : The table of one model.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor
    >>> from skgp_social.datasets import make_panel
    >>> fixed = PanelGPRegressor.linear("fixed", 2, 3).fit(*make_panel(random_state=0))
    >>> list(effects_table(fixed, terms={"x1": "Income"}).frame.index)
    ['Income', '', 'Rows', 'Units', 'Periods']
    """
    check_choice("below", below, ("std_error", "interval"))
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, Sequence) else [models]
        models = {f"({i})": model for i, model in enumerate(listed, 1)}
    tables, sizes = dict(models), {}
    for name, model in models.items():
        if not isinstance(model, BaseEstimator):
            tables[name] = _as_effects(model, name)
            sizes[name] = {"Rows": int(model.nobs)} if hasattr(model, "nobs") else {}
            continue
        parts = Unwrapped.of(model)
        if parts.ours is None or not parts.is_direct:
            raise TypeError(f"For the model {name!r}, pass marginal_effects(model, X) instead.")
        main = parts.ours.has_main_effect
        tables[name] = parts.final.first_difference() if main else parts.final.marginal_effects()
        sizes[name] = parts.ours.sizes
    if terms is not None and not isinstance(terms, Mapping):
        terms = {term: term for term in as_keys(terms)}
    return side_by_side(tables, sizes, terms, below, stars, digits)


def _as_effects(result: Any, name: Any) -> pd.DataFrame:
    """Return a table of effects as it is, and another library's results as one."""
    if hasattr(type(result), "tidy"):
        result = result.tidy()
    elif hasattr(result, "bse") and hasattr(result, "conf_int"):
        numbers = np.column_stack([result.params, result.bse, result.pvalues, result.conf_int()])
        result = pd.DataFrame(numbers, pd.Series(result.params).index, list(_TIDY_COLUMNS))
    if isinstance(result, pd.DataFrame) and set(_TIDY_COLUMNS) <= set(result):
        table = result[list(_TIDY_COLUMNS)].rename(columns=_TIDY_COLUMNS)
        return table.reset_index(names="term")
    if not {"estimate", "std_error", "conf_low", "conf_high"} <= set(
        getattr(result, "columns", ())
    ):
        raise TypeError(
            f"The model {name!r} must be a fitted model of this package, pyfixest or statsmodels; "
            "or a table with term, estimate, std_error, p_value, conf_low and conf_high."
        )
    return result
