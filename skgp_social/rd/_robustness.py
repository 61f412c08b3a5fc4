"""The refits and tests of a robustness appendix."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .._typing import Array, Mask
from ._curves import Curves
from ._effect import effect, refit
from ._study import Settings, Study

# Each side's tertiles keep a third of its rows beyond a false cutoff. Donuts go from the few rows
# that could have sorted to a sizeable hole, and the factors lie on both sides of the default.
_PLACEBO_QUANTILES = (0.33, 0.67)
_DONUT_QUANTILES = (0.01, 0.025, 0.05)
_UNDERSMOOTHS = (1.0, 2.0, 6.0, 12.0)


def robustness(
    curves: Curves,
    everyone: tuple[Array, Mask],
    covariates: list[str],
    placebos: Array | None,
    donuts: Array | None,
    level: float,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Tabulate every check. `placebos` are scores, and `donuts` distances.

    `everyone` has the scores and the sides of all rows, those in any donut included.
    """
    cases = list(_cases(curves.study, curves.settings, covariates, placebos, donuts))
    results = Parallel(n_jobs)(delayed(refit)(*case[2:], level) for case in cases)
    rows = [{"check": c[0], "detail": c[1]} | row for c, row in zip(cases, results, strict=True)]
    main = {"check": "main", "detail": ""} | effect(curves, level) | {"n_rows": len(curves.study.y)}
    table = pd.DataFrame([main, *rows, _density(*everyone)])
    return table.fillna({"note": ""})


def _cases(
    study: Study, settings: Settings, names: list[str], placebos: Array | None, donuts: Array | None
) -> Iterator[tuple[str, str, Study, Settings]]:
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


def _density(score: Array, treated: Mask) -> dict[str, Any]:
    """Test for sorting around the cutoff (Cattaneo, Jansson and Ma 2020)."""
    row: dict[str, Any] = {"check": "density", "detail": "rddensity", "n_rows": len(score)}
    if find_spec("rddensity") is None:
        return row | {"note": 'needs the package rddensity (the extra "density")'}
    with warnings.catch_warnings():  # Importing it would silence warnings for the whole process.
        from rddensity import rddensity

    # rddensity puts rows at the cutoff on the right, so turn the score to keep them on their side.
    at_cutoff, above = treated[score == 0], treated[score.argmax()]
    turn = -1.0 if at_cutoff.size and at_cutoff[0] != above else 1.0
    try:
        with warnings.catch_warnings():
            result = rddensity(turn * score, c=0, bino_flag=False)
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
