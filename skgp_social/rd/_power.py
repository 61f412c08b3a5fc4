"""Power and exaggeration, by simulating a study on its own rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .._typing import Array
from ._curves import Curves
from ._effect import effect, refit
from ._study import Settings, Study


def power(
    curves: Curves, effects: Array, level: float, seeds: Array, n_jobs: int | None
) -> pd.DataFrame:
    """Simulate the study once per seed under each true effect, and summarise the estimates."""
    study = curves.study
    dose = study.treated.astype(float) if study.take_up is None else study.take_up
    untreated = study.y - effect(curves, level)["estimate"] * dose
    residuals = curves.residuals(untreated)
    draws = Parallel(n_jobs)(
        delayed(_draw)(
            study, curves.settings, untreated - residuals, residuals, size * dose, seed, level
        )
        for size in effects
        for seed in seeds
    )
    rows = []
    for size, table in pd.DataFrame(draws).groupby(np.repeat(effects, len(seeds)), sort=False):
        ratios = table["estimate"][table["p_value"] < 1 - level] / (size or np.nan)
        rows.append(
            {
                "effect": size,
                "power": len(ratios) / len(table),
                "exaggeration": ratios.abs().mean(),
                "wrong_sign": np.sign(ratios).clip(upper=0).abs().mean(),
                "coverage": ((table["conf_low"] <= size) & (size <= table["conf_high"])).mean(),
            }
        )
    return pd.DataFrame(rows)


def _draw(
    study: Study,
    settings: Settings,
    curve: Array,
    residuals: Array,
    effects: Array,
    seed: int,
    level: float,
) -> dict[str, Any]:
    """Refit with the residuals' signs flipped at random, a cluster at a time.

    The whole curve is flipped at random too, because the direction of its bias is unknown.
    """
    clusters = study.places if study.clusters is None else study.clusters
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], clusters.max() + 2)
    y = signs[-1] * curve + signs[clusters] * residuals + effects
    return refit(replace(study, y=y), settings, level)
