"""Several models' effects side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .._data import check_choice
from .._reporting.publishing import Table, side_by_side
from .unwrapping import Unwrapped


def effects_table(models: Any, *, below: str = "std_error", digits: int = 3) -> Table:
    """Set the effects of one or several models side by side.

    Parameters
    ----------
    models : fitted estimator or table of effects, or a list or dict of them
        An estimator gives its average effects; a discontinuity, its effect at the cutoff. For
        anything else, such as a pipeline, pass the table that `marginal_effects` returns.
    below : {"std_error", "interval"}, default="std_error"
        What stands under each estimate. An interval that is not symmetric is always shown whole.
    digits : int, default=3
        Decimal places. Small effects get more, to show two digits of their standard error.

    Returns
    -------
    Table
        With the methods ``to_text``, ``to_markdown``, ``to_html`` and ``to_latex``.
    """
    check_choice("below", below, ("std_error", "interval"))
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, Sequence) else [models]
        models = {f"({i})": model for i, model in enumerate(listed, 1)}
    tables, sizes = dict(models), {}
    for name, model in models.items():
        if isinstance(model, pd.DataFrame):
            continue
        parts = Unwrapped.of(model)
        if parts.ours is None or not parts.is_direct:
            raise TypeError(f"For the model {name!r}, pass marginal_effects(model, X) instead.")
        main = parts.ours.has_main_effect
        tables[name] = parts.final.first_difference() if main else parts.final.marginal_effects()
        sizes[name] = f"{parts.ours.n_rows:,}"
    return side_by_side(tables, sizes, below, digits)
