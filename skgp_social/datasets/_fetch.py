"""Fetchers for the papers' data. The files are not part of this package."""

from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from ._files import DataHome, PublicFile

_GP_GRADIENT = "yahoochen97/GP_gradient", "a7d032807fd4cc1ea9bbfb5d25439a7023e906dc"
_SHAMING = PublicFile(
    *_GP_GRADIENT,
    "PIRI/hb_data_complete.csv",
    "5de3b16f2408ef21f4c3ff4a51849e2174fddcf499668b714587b1b3a80460e0",
)
_ACCOUNTABILITY = PublicFile(
    *_GP_GRADIENT,
    "PIRI/accountability_data_regressions.csv",
    "af776745ba2f6fb2f49594b52fc0bc200eaf2883a0621f3491bba139cf55efd2",
)


def fetch_shaming(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch Amnesty International's shaming and next year's rights abuses, by country and year.

    The data is from Hafner-Burton (2008), as corrected by Strezhnev, Kelley and Simmons (2021).
    Following Prati et al., New Zealand and the Netherlands are left out, which leaves 2,137 rows.

    Parameters
    ----------
    data_home : path, optional
        Where the file is kept. By default, the folder that the environment variable
        ``SKGP_SOCIAL_DATA`` names, or else scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` alone.

    Returns
    -------
    Bunch
        ``data`` holds ``country``, ``year`` and eight covariates, ``target`` is ``PIRILead1``,
        ``frame`` has every column for the same rows, and ``DESCR`` credits the authors.
    """
    frame = pd.read_csv(_SHAMING.fetch(data_home), index_col=0)
    columns = "country year AIShame cat_rat ccpr_rat democratic log_gdppc log_pop Civilwar2 War"
    credit = "Hafner-Burton (2008); Strezhnev, Kelley and Simmons (2021)."
    frame = frame[~frame["country"].isin(["N-ZEAL", "NETHERL"])]
    return _bundle(frame, columns, "PIRILead1", credit, return_X_y)


def fetch_infant_mortality(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch government accountability and infant mortality, by country and year.

    The data is from Lührmann, Marquardt and Mechkova (2020): its 4,354 complete rows.

    Parameters
    ----------
    data_home, return_X_y
        As in `fetch_shaming`.

    Returns
    -------
    Bunch
        As from `fetch_shaming`. ``data`` holds ``country_name``, ``year`` and twelve
        covariates, and ``target`` is ``infant``.
    """
    columns = (
        "country_name year Accountability aid loggdp gdp_grow resourcesdep_hm gini2 lnpop "
        "urban_cow violence_domestic communist rx_infant v2x_corr"
    )
    frame = pd.read_csv(_ACCOUNTABILITY.fetch(data_home))
    return _bundle(frame, columns, "infant", "Lührmann, Marquardt and Mechkova (2020).", return_X_y)


def _bundle(frame: pd.DataFrame, columns: str, target: str, credit: str, return_X_y: bool) -> Any:
    frame = frame.dropna(subset=[*columns.split(), target]).reset_index(drop=True)
    X, y = frame[columns.split()], frame[target]
    return (X, y) if return_X_y else Bunch(data=X, target=y, frame=frame, DESCR=credit)
