"""Effects through pipelines, searches and other people's models, in the units of the raw data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._data import plain
from .._data.tables import as_keys
from .._typing import Key, TableLike
from .changes import default_changes
from .horizons import tabulate
from .raw_data import RawData
from .unwrapping import Unwrapped


def marginal_effects(
    model: Any,
    X: TableLike | None = None,
    *,
    variables: Key | Sequence[Key] | None = None,
    by: Any = None,
    average: bool = True,
    level: float = 0.95,
    weights: Any = None,
    horizon: Any = None,
) -> pd.DataFrame:
    """Estimate marginal effects of any fitted model, in the units of the raw `X`.

    Parameters
    ----------
    model : estimator
        A pipeline, search or ``TransformedTargetRegressor`` around one of this package's
        estimators gives estimates with intervals. Any other regressor or binary classifier
        gives estimates alone.
    X : data frame or array
        Rows as ``model.predict`` takes them.
    variables, by, average, level, weights, horizon
        As in `PanelGPRegressor.marginal_effects`.

    Returns
    -------
    pandas.DataFrame

    See Also
    --------
    first_difference : The effect of a change between two values.
    effects_table : Prints several models' effects side by side.

    References
    ----------
    Arel-Bundock, Greifer and Heiss (2024), How to Interpret Statistical Models Using
    marginaleffects for R and Python.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skgp_social import PanelGPRegressor
    >>> X = np.arange(0.0, 500.0, 10.0)[:, None]
    >>> model = make_pipeline(StandardScaler(), PanelGPRegressor()).fit(X, 3 * X[:, 0])
    >>> marginal_effects(model, X)["estimate"].round(3).tolist()
    [3.0]
    """
    options = {"by": by, "average": average, "level": level, "weights": weights}
    options |= {} if horizon is None else {"horizon": horizon}
    if (parts := Unwrapped.of(model)).is_direct:
        return parts.final.marginal_effects(X, variables=variables, **options)
    data, questions = RawData(parts, X, by, average, weights), []
    for column in map(data.column, data.covariates() if variables is None else as_keys(variables)):
        for change, label in default_changes(column, 0, column.encode(data.table[column.name])):
            if change.low is None:
                questions.append(data.slope(column, label))
            else:
                questions.append(
                    data.difference(column, label, *column.decode(np.array(change[1:])))
                )
            if variables is not None:
                questions[-1].identification.require(column.name)
    return tabulate(parts.ours, questions, data.rows, horizon, level)


def first_difference(
    model: Any,
    variable: Key | None = None,
    low: Any = None,
    high: Any = None,
    X: TableLike | None = None,
    *,
    by: Any = None,
    average: bool = True,
    level: float = 0.95,
    weights: Any = None,
    horizon: Any = None,
) -> pd.DataFrame:
    """Estimate a first difference of any fitted model, in the units of the raw `X`.

    Parameters
    ----------
    model, X
        As in `marginal_effects`.
    variable, low, high, by, average, level, weights, horizon
        As in `PanelGPRegressor.first_difference`. For a discontinuity, leave out `variable` to
        get the effect at the cutoff; `X` then shows that the running variable is unaltered.

    Returns
    -------
    pandas.DataFrame

    See Also
    --------
    marginal_effects : Slopes, in place of a change between two values.

    References
    ----------
    Arel-Bundock, Greifer and Heiss (2024), How to Interpret Statistical Models Using
    marginaleffects for R and Python.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor, datasets
    >>> X, y = datasets.make_panel("confounded", random_state=0)
    >>> model = PanelGPRegressor("unit", "time").fit(X, y)
    >>> first_difference(model, "x0", 0, 1, X)["horizon"].tolist()
    ['same period', 'sustained']
    """
    options = {"by": by, "average": average, "level": level, "weights": weights}
    options |= {} if horizon is None else {"horizon": horizon}
    if (parts := Unwrapped.of(model)).is_direct:
        return parts.final.first_difference(variable, low, high, X, **options)
    data = RawData(parts, X, None if variable is None else by, average, weights)
    if variable is None:
        if parts.ours is None or not parts.ours.has_main_effect:
            raise TypeError("first_difference needs a variable, and its low and high values.")
        if not parts.target_scale > 0:
            raise ValueError(
                "This effect cannot be carried back through a target transformation that is not "
                "linear. Ask the inner regressor_ for the effect on the transformed outcome."
            )
        table = parts.final.first_difference(**options)
        return table.assign(
            **table[["estimate", "std_error", "conf_low", "conf_high"]] * parts.target_scale
        )
    column = data.column(variable)
    question = data.difference(column, f"{plain(high)} - {plain(low)}", low, high)
    question.identification.require(column.name)
    return tabulate(parts.ours, [question], data.rows, horizon, level)
