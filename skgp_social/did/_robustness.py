"""The checks of a robustness appendix."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data import plain
from .._resources import progress
from .._typing import Mask
from ._controls import Controls, controls_per_period
from ._effects import weights_behind
from ._model import PolicyModel

# A placebo date hides these shares of each treated unit's earlier periods.
_PLACEBO_SHARES = (0.25, 0.5)
# So many placebo assignments can show a p-value of 0.025.
_N_PLACEBOS = 39
_N_LEFT_OUT = 3

Row = dict[str, Any]


def robustness(model: PolicyModel, level: float) -> pd.DataFrame:
    """Run every check that the design allows."""
    model.treated_rows()
    timing = model.timing
    rows = [_row("main", "", model, timing.treated, level)]
    earlier = timing.untreated & timing.before_treatment
    for share in _PLACEBO_SHARES:
        n_kept = np.ceil((1 - share) * earlier.sum(axis=1, keepdims=True))
        hidden = earlier & (earlier.cumsum(axis=1) > n_kept)
        detail = f"the last {share:.0%} of the earlier periods"
        rows.append(_row("placebo date", detail, _without(model, hidden), hidden, level))
    if isinstance(model.engine, Controls):
        rows += _with_controls(model, model.engine, rows[0]["estimate"], level)
    table = pd.DataFrame(rows)
    return table.fillna({"note": ""})


def _with_controls(
    model: PolicyModel, engine: Controls, effect: float, level: float
) -> Iterator[Row]:
    timing = model.timing
    yield {"check": "placebo units"} | _placebo_units(model, effect, level)
    names = model.labels("unit", np.arange(len(timing.observed)))
    for name in weights_behind(model, model.treated_rows())[0].index[:_N_LEFT_OUT]:
        fewer = _without(model, (names == name)[:, None])
        yield _row("without a control", str(plain(name)), fewer, timing.treated, level)
    # With independent errors, the prediction is that of two-way fixed effects.
    identity = np.eye(len(timing.times)) * np.diag(engine.learned.matrix).mean()
    fixed = replace(
        engine.learned,
        matrix=identity,
        weights=engine.cells.unit_weights,
        n_units=np.inf,
        level_variance=np.inf,
    )
    plain_model = replace(model, engine=replace(engine, learned=fixed))
    yield _row("imputation", "two-way fixed effects", plain_model, timing.treated, level)


def _placebo_units(model: PolicyModel, effect: float, level: float) -> Row:
    """Give the treated units' dates to units that are never treated, and rank the real effect."""
    timing, rng = model.timing, np.random.default_rng(0)
    real, never = (
        np.unique(timing.units[model.treated_rows()]),
        np.flatnonzero(timing.onsets[:, 0] < 0),
    )
    size = min(len(real), len(never) // 2)
    if len(never) < 3:
        return {"detail": "", "note": "fewer than 3 units are never treated"}
    draws = rng.permutation(never)[:_N_PLACEBOS, None]
    if size > 1:
        draws = np.array([rng.choice(never, size, replace=False) for _ in range(_N_PLACEBOS)])
    found = []
    for units in progress(draws, "Placebo units"):
        donors, (hidden, cells) = (
            rng.choice(real, size, replace=False),
            np.zeros((2, *timing.observed.shape), bool),
        )
        hidden[units], cells[units] = (
            timing.observed[donors] & ~timing.untreated[donors],
            timing.treated[donors],
        )
        if (placebo := _without(model, hidden | (timing.onsets >= 0))) and len(
            rows := placebo.rows_in(cells)
        ):
            found.append(placebo.gaps(rows).mean[0])
    if len(found) < 2:
        return {"detail": "", "note": "too few untreated rows would be left"}
    low, high = np.quantile(found, [(1 - level) / 2, (1 + level) / 2])
    return {
        "detail": f"{len(found)} draws of {size:,} unit(s)",
        "estimate": np.mean(found),
        "std_error": np.std(found, ddof=1),
        "p_value": (1 + np.sum(np.abs(found) >= abs(effect))) / (1 + len(found)),
        "conf_low": low,
        "conf_high": high,
        "note": "the placebos' spread, and the real effect's rank among them",
    }


def _without(model: PolicyModel, cells: Mask) -> PolicyModel | None:
    """Fit without some cells, if enough are left."""
    untreated = model.timing.untreated & ~cells
    enough = controls_per_period(untreated).max() if len(untreated) > 1 else untreated.sum()
    return model.refit(untreated=untreated) if enough >= 2 else None


def _row(check: str, detail: str, model: PolicyModel | None, cells: Mask, level: float) -> Row:
    head = {"check": check, "detail": detail}
    if model is None or not len(rows := model.rows_in(cells)):
        return head | {"note": "too few untreated rows would be left"}
    return head | model.gaps(rows).marginal().row(level)
