"""Tables of effects on the treated, and of paths."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._data import listing
from .._data.groups import averaging_weights, grouping_columns, number_groups
from .._inference import Estimates, JointEstimates
from .._reporting import labelled_table
from .._threads import one_thread
from .._typing import Indices
from ._controls import Controls
from ._model import PolicyModel

CONTRASTS = {
    "mean": "treated - untreated",
    "cumulative": "cumulative",
    "relative": "treated / untreated - 1",
}


@dataclass(frozen=True)
class Counterfactual:
    """What the treated would have been.

    Attributes
    ----------
    paths : pandas.DataFrame
        The ``observed`` mean outcome, and the ``estimate`` of the untreated one with its band.
    unit_weights, period_weights : pandas.Series
        What the untreated mean owes to each control unit, and to each of the treated units' own
        untreated periods. Some may be negative. The first sum to one; the second sum to less, as
        far as the units' levels revert to their mean. A series has neither.
    """

    paths: pd.DataFrame
    unit_weights: pd.Series
    period_weights: pd.Series


def grouped(model: PolicyModel, rows: Indices, by: Any) -> tuple[Indices, pd.DataFrame]:
    """Return the groups of some training rows, and their labels."""
    design, timing = model.design, model.timing
    is_names = isinstance(by, list | tuple) and len(by) != len(design.rows.kept)
    columns = []
    for key in by if is_names else [by]:
        if isinstance(key, str) and key == "event_time":
            columns.append(pd.DataFrame({key: timing.at_rows(timing.event_times)[rows]}))
        elif isinstance(key, str) and key == "cohort":
            columns.append(
                pd.DataFrame({key: model.labels("time", timing.at_rows(timing.onsets)[rows])})
            )
        elif key is None:
            columns.append(pd.DataFrame(index=range(len(rows))))
        else:
            found = grouping_columns(key, design.schema, design.rows, None)
            columns.append(found.iloc[rows].reset_index(drop=True))
    return number_groups(pd.concat(columns, axis=1) if len(columns) > 1 else columns[0])


def effects(model: PolicyModel, by: Any, scale: str, weights: Any, level: float) -> pd.DataFrame:
    """Tabulate the effects on treated rows."""
    rows, is_total = model.treated_rows(), scale == "cumulative" and by is None
    codes, labels = grouped(model, rows, "event_time" if is_total else by)
    groups = model.averaging(rows, codes)
    if weights is not None:
        sizes = averaging_weights(weights, model.design.rows, None)[rows]
        if not np.bincount(codes, sizes).all():
            raise ValueError("The weights are all zero on the treated rows of some group.")
        groups = Groups.averaging(codes, sizes)
    found = model.gaps(rows, groups)
    if scale == "cumulative":
        time = model.schema.role_name("time")
        if list(labels) not in (["event_time"], [time]):
            raise ValueError(
                f'Effects accumulate by "event_time" or by {time!r}, and nothing else.'
            )
        found = found.combine(np.tri(len(labels))[-1 if is_total else 0 :])
        labels = labels.iloc[:1, :0] if is_total else labels
    estimates = _relative(model, rows, groups, found) if scale == "relative" else found.marginal()
    head = {"term": [model.term], "contrast": [CONTRASTS[scale]]}
    return with_omissions(model, labelled_table(head, labels, estimates.columns(level)))


def row_effects(model: PolicyModel, level: float) -> pd.DataFrame:
    """Tabulate each row's effect, under the training index."""
    rows, training = model.treated_rows(), model.design.rows
    numbers = np.full((3, len(training.values)), np.nan)
    numbers[:, rows] = np.broadcast_arrays(*model.gaps(rows, Groups.each(len(rows))).marginal())
    is_treated = model.timing.at_rows(model.timing.treated)
    notes = np.full(len(training.kept), "not treated", object)
    notes[training.kept] = np.where(
        is_treated, np.where(np.isnan(numbers[0]), "no counterfactual", ""), "not treated"
    )
    notes[~training.kept] = "left out of the fit"
    head = {"term": model.term, "contrast": CONTRASTS["mean"]}
    columns = Estimates(*training.align(numbers, axis=1)).columns(level)
    return pd.DataFrame(head | columns | {"note": notes}, training.index)


def counterfactual(model: PolicyModel, units: Any, level: float) -> Counterfactual:
    """Return the paths of some treated `units`, by time if they share an onset."""
    timing, treated = model.timing, model.treated_rows()
    chosen = np.unique(timing.units[treated])
    if units is not None:
        names, wanted = model.labels("unit", chosen), np.atleast_1d(np.array(units, object))
        if not set(wanted) <= set(names):
            raise ValueError(f"units must be among the treated ones: {listing(names)}.")
        chosen = chosen[pd.Index(names).isin(wanted)]
    is_chosen = np.isin(np.arange(len(timing.observed)), chosen)[:, None]
    rows = model.rows_in(is_chosen & (timing.treated | timing.before_treatment))
    time = model.schema.role_name("time")
    shares_onset = np.ptp(timing.at_rows(timing.onsets)[rows]) == 0
    codes, labels = grouped(model, rows, time if shares_onset else "event_time")
    groups = model.averaging(rows, codes)
    observed, gaps = groups.matrix @ model.design.y[rows], model.gaps(rows, groups).marginal()
    columns = gaps._replace(mean=observed - gaps.mean).columns(level)
    is_treated = groups.matrix @ timing.at_rows(timing.treated)[rows] > 0
    paths = labels.assign(treated=is_treated, observed=observed, **columns)
    paths = paths.drop(columns=["statistic", "p_value"])
    return Counterfactual(paths, *weights_behind(model, model.rows_in(is_chosen & timing.treated)))


def weights_behind(model: PolicyModel, rows: Indices) -> tuple[pd.Series, pd.Series]:
    """Return the weights on control units, largest first, and on periods."""
    if not isinstance(model.engine, Controls):
        return pd.Series(name="weight", dtype=float), pd.Series(name="weight", dtype=float)
    with one_thread():
        found = model.engine.weights(rows, model.averaging(rows))
    units, periods = (
        pd.Series(w[w != 0], model.labels(role, np.flatnonzero(w)), name="weight").rename_axis(
            model.schema.role_name(role)
        )
        for role, w in zip(("unit", "time"), found, strict=True)
    )
    return units.sort_values(ascending=False), periods


def with_omissions(model: PolicyModel, table: pd.DataFrame) -> pd.DataFrame:
    """Add a note on the treated rows that are left out, if any are."""
    return table.assign(note=note) if (note := model.omissions()) else table


def _relative(
    model: PolicyModel, rows: Indices, groups: Groups, found: JointEstimates
) -> Estimates:
    """Divide the effects by the untreated means, by the delta method."""
    observed, (effect, variance, df) = groups.matrix @ model.design.y[rows], found.marginal()
    if np.any((untreated := observed - effect) <= 0):
        raise ValueError("A relative effect needs an outcome whose untreated mean is positive.")
    return Estimates(effect / untreated, variance * observed**2 / untreated**4, df)
