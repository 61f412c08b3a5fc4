"""Simulated policies."""

from typing import Any

import numpy as np
import pandas as pd

from .._data import check_choice

DID_DESIGNS = ("staggered", "block", "factors", "reversals")


def make_did(
    design: str = "staggered",
    *,
    n_units: int = 40,
    n_periods: int = 16,
    effect: float = 1.0,
    return_truth: bool = False,
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Simulate a balanced panel in which some units adopt a policy.

    Units drift as random walks, and those that adopt have higher levels to begin with.

    Parameters
    ----------
    design : str, default="staggered"
        - "staggered": three cohorts adopt, and the effect grows by half of `effect` each period.
        - "block": a fifth of the units adopt at once, with a constant effect.
        - "factors": the same, but those units also follow a common cycle more than most others.
        - "reversals": the cohorts adopt, and repeal after four periods. The effect is constant.
    n_units : int, default=40
    n_periods : int, default=16
    effect : float, default=1.0
        The effect in the first treated period.
    return_truth : bool, default=False
        Whether to return each row's true effect too.
    random_state : int, Generator or None, default=None

    Returns
    -------
    X : pandas.DataFrame
        ``unit``, ``time`` and ``treated``.
    y : pandas.Series
    effects : pandas.Series
        If `return_truth`.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences : The estimator for this data.

    Examples
    --------
    >>> X, y = make_did(random_state=0)
    >>> list(X)
    ['unit', 'time', 'treated']
    """
    check_choice("design", design, DID_DESIGNS)
    if min(n_units, n_periods) < 4:
        raise ValueError(
            f"n_units and n_periods must be at least 4, not {n_units} and {n_periods}."
        )
    rng, shape = np.random.default_rng(random_state), (n_units, n_periods)
    unit, time = np.indices(shape)
    shares = [0.25, 0.5, 0.75, 1, 1] if design in ("staggered", "reversals") else [0.75, 1, 1, 1, 1]
    age = time - (n_periods * np.array(shares)).astype(int)[unit % 5]
    treated = (age >= 0) & ((age < 4) | (design != "reversals"))
    adopts = treated.any(axis=1, keepdims=True)
    effects = effect * treated * (1 + age / 2 if design == "staggered" else 1)
    y = effects + rng.normal(adopts) + rng.normal(0.2, 0.3, n_periods).cumsum()
    y += rng.normal(0, 0.2, shape).cumsum(axis=1) + rng.normal(0, 0.3, shape)
    if design == "factors":
        y += 2 * rng.normal(adopts) * np.sin(3 * np.pi * time / n_periods)
    X = pd.DataFrame({"unit": unit.ravel(), "time": time.ravel(), "treated": 1 * treated.ravel()})
    data = X, pd.Series(y.ravel(), name="y")
    return (*data, pd.Series(effects.ravel(), name="effect")) if return_truth else data
