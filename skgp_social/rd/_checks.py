"""Refits that probe a discontinuity: the robustness appendix, and power by simulation."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .._resources import one_thread
from .._typing import Array
from ._curves import Curves
from ._effect import effect, obstacle
from ._fitting import fit_curves
from ._study import Settings, Study

_NUMBERS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]
_PLACEBO_QUANTILES = (0.33, 0.67)
_DONUT_QUANTILES = (0.01, 0.025, 0.05)
_UNDERSMOOTHS = (1.0, 2.0, 6.0, 12.0)


def refit(study: Study, settings: Settings, level: float) -> dict[str, Any]:
    """Return the effect's numbers and the rows used; or a note, if there is no effect to give."""
    if problem := obstacle(study):
        return dict.fromkeys(_NUMBERS, np.nan) | {"n_rows": len(study.y), "note": problem}
    with one_thread():
        return effect(fit_curves(study, settings), level) | {"n_rows": len(study.y)}


def robustness(
    curves: Curves,
    covariates: list[str],
    placebos: Array | None,
    donuts: Array | None,
    level: float,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Tabulate every check. `placebos` are scores, and `donuts` distances."""
    cases = list(_cases(curves.study, curves.settings, covariates, placebos, donuts))
    results = Parallel(n_jobs)(delayed(refit)(*case[2:], level) for case in cases)
    rows = [{"check": c[0], "detail": c[1]} | row for c, row in zip(cases, results, strict=True)]
    table = pd.DataFrame([*rows, _density(curves.study)])
    return table.fillna({"note": ""})


def _cases(
    study: Study, settings: Settings, names: list[str], placebos: Array | None, donuts: Array | None
) -> Iterator[tuple[str, str, Study, Settings]]:
    yield "main", "", study, settings
    sharp, bare = replace(study, take_up=None), study.covariates[:, :0]
    if study.take_up is not None:
        yield "first stage", "", replace(sharp, y=study.take_up), settings
        yield "reduced form", "", sharp, settings
    if names:
        yield "no covariates", "", replace(study, covariates=bare), settings
    for name, values in zip(names, study.covariates.T, strict=True):
        yield "balance", name, replace(sharp, y=values, covariates=bare), settings

    if placebos is None:
        sides = study.score[study.score < 0], study.score[study.score > 0]
        placebos = np.unique([np.quantile(side, _PLACEBO_QUANTILES) for side in sides])
    for placebo in placebos:
        # One side alone, so that the real jump cannot leak in.
        side = sharp[np.sign(study.score) == np.sign(placebo)]
        treated_above = study.treated[study.score.argmax()]
        moved = replace(
            side, score=side.score - placebo, treated=(side.score >= placebo) == treated_above
        )
        cutoff = settings.cutoff + placebo
        yield "placebo cutoff", f"{cutoff:.4g}", moved, replace(settings, cutoff=cutoff)

    distance = np.abs(study.score)
    if donuts is None:
        distinct = np.unique(distance)
        nearest = np.searchsorted(distinct, np.quantile(distance, _DONUT_QUANTILES), side="right")
        donuts = np.unique(distinct[nearest.clip(max=len(distinct) - 1)])
    for radius in donuts:
        yield "donut", f"{radius:.4g}", study[distance >= radius], settings
    for factor in _UNDERSMOOTHS:
        yield "undersmooth", f"{factor:g}", study, replace(settings, undersmooth=factor)


def _density(study: Study) -> dict[str, Any]:
    """Test for sorting around the cutoff (Cattaneo, Jansson and Ma 2020)."""
    row: dict[str, Any] = {"check": "density", "detail": "rddensity", "n_rows": len(study.y)}
    if find_spec("rddensity") is None:
        return row | {"note": 'needs the package rddensity (the extra "density")'}
    from rddensity import rddensity

    # rddensity puts rows at the cutoff on the right, so turn the score to keep them on their side.
    at_cutoff, above = study.treated[study.score == 0], study.treated[study.score.argmax()]
    turn = -1.0 if at_cutoff.size and at_cutoff[0] != above else 1.0
    try:
        result = rddensity(turn * study.score, c=0, bino_flag=False)
    except Exception as error:  # It raises bare Exceptions on too little data.
        return row | {"note": f"rddensity failed: {error}"}
    sign = turn if above else -turn
    return row | {
        "estimate": sign * float(result.hat["diff"]),
        "std_error": float(result.sd_jk["diff"]),
        "statistic": sign * float(result.test["t_jk"]),
        "p_value": float(result.test["p_jk"]),
        "note": "",
    }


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
            study, curves.settings, untreated - residuals + size * dose, residuals, seed, level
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
    study: Study, settings: Settings, mean: Array, residuals: Array, seed: int, level: float
) -> dict[str, Any]:
    """Refit with the residuals' signs flipped at random, a cluster at a time."""
    clusters = np.arange(len(mean)) if study.clusters is None else study.clusters
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], clusters.max() + 1)
    return refit(replace(study, y=mean + signs[clusters] * residuals), settings, level)
