"""Fetchers for studies of policies, counts and ordered answers."""

from typing import Any

import pandas as pd

from ._files import DataHome, PublicFile, bundle

_CALIFORNIA = PublicFile(
    "synth-inference/synthdid",
    "70c1ce3eac58e28c30b67435ca377bb48baa9b8a",
    "data/california_prop99.csv",
    "550d24c2f743507d097692d181bdbbf36c6168a39a0b6fc831cc89d98082f7de",
)
_MINIMUM_WAGE = PublicFile(
    "bcallaway11/did",
    "71ba8a564eada94d710d65ec0d4f64041351de96",
    "data/mpdta.rda",
    "0be3bc5eaaedaa50e047deaf45ad0e193e7210df1644103c63a6c1baa75965d4",
)
_TURNOUT = PublicFile(
    "xuyiqing/fect",
    "e4971957cbf32bf8f8d11b57085eb6bd366e187f",
    "data/turnout.rda",
    "f4a73077a45d0e1b81994a0b39a1770b9199930dba375ebe64e99a8ecbd48790",
)
_DEMOCRACY = PublicFile(
    "insongkim/PanelMatch",
    "20b1fb54f19ea76a7281d9671937fb7f095eace2",
    "data/dem.rda",
    "386e83c1ccb9dea8fb4fcbf50f40f4c757394715e1a7e9e3f37b92034a7178f5",
)
_RDATASETS = "vincentarelbundock/Rdatasets", "1dcc2bf5f955cc1224a3e1307256e1fe86b68dae"
_SEAT_BELTS = PublicFile(
    *_RDATASETS,
    "csv/datasets/Seatbelts.csv",
    "61f8faf2aba26fc848054e34e1abedbb292e01aa535cb2d3a9ecce8570b52567",
)
_PATENTS = PublicFile(
    *_RDATASETS,
    "csv/Ecdat/PatentsHGH.csv",
    "46241bb0cb885e761e12dd79e617125fb9c269a84c63426d39349458fba286fa",
)
_ARTHRITIS = PublicFile(
    *_RDATASETS,
    "csv/multgee/arthritis.csv",
    "ee8ca086a6d60079e509b68a61573549132742a141701404a00f793cf87d4c53",
)


def fetch_california(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch cigarette sales by state, around California's tobacco programme of 1989.

    The data is from Abadie, Diamond and Hainmueller (2010).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds ``State``, ``Year`` and ``treated``, and ``target`` is ``PacksPerCapita``.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences : The estimator for this data.

    References
    ----------
    Abadie, Diamond and Hainmueller (2010), Synthetic Control Methods for Comparative Case Studies.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences
    >>> X, y = fetch_california(return_X_y=True)  # doctest: +SKIP
    >>> model = GPDifferenceInDifferences("State", "Year", "treated")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_CALIFORNIA.fetch(data_home), sep=";")
    return bundle(
        frame,
        "State Year treated",
        "PacksPerCapita",
        "Abadie, Diamond and Hainmueller (2010).",
        return_X_y,
    )


def fetch_mpdta(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch teenage employment in 500 counties, as their states raised the minimum wage.

    The data is from Callaway and Sant'Anna (2021). It needs the extra "data".

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds ``countyreal``, its ``state``, ``year`` and ``treated``, and ``target`` is
        the log of employment, ``lemp``.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences : The estimator for this data.

    References
    ----------
    Callaway and Sant'Anna (2021), Difference-in-Differences with Multiple Time Periods.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences
    >>> X, y = fetch_mpdta(return_X_y=True)  # doctest: +SKIP
    >>> model = GPDifferenceInDifferences("countyreal", "year", "treated", cluster="state")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = _MINIMUM_WAGE.read_r(data_home)
    frame["state"] = frame["countyreal"].astype(int) // 1000
    frame["treated"] = 1 * frame["first.treat"].between(1, frame["year"])
    return bundle(
        frame, "countyreal state year treated", "lemp", "Callaway and Sant'Anna (2021).", return_X_y
    )


def fetch_turnout(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch turnout by state, as some states allowed registration on election day.

    The data is from Xu (2017). It needs the extra "data".

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds the state ``abb``, ``year`` and the treatment ``policy_edr``, and ``target``
        is ``turnout``.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences : The estimator for this data.

    References
    ----------
    Xu (2017), Generalized Synthetic Control Method.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences
    >>> X, y = fetch_turnout(return_X_y=True)  # doctest: +SKIP
    >>> model = GPDifferenceInDifferences("abb", "year", "policy_edr")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = _TURNOUT.read_r(data_home)
    return bundle(frame, "abb year policy_edr", "turnout", "Xu (2017).", return_X_y)


def fetch_democracy(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch democracy and income by country, with many reversals and missing years.

    The data is from Acemoglu, Naidu, Restrepo and Robinson (2019). It needs the extra "data".

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds the country ``wbcode2``, ``year`` and ``dem``, and ``target`` is ``y``, 100
        times the log of income per head.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences : The estimator for this data.

    References
    ----------
    Acemoglu, Naidu, Restrepo and Robinson (2019), Democracy Does Cause Growth.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences
    >>> X, y = fetch_democracy(return_X_y=True)  # doctest: +SKIP
    >>> model = GPDifferenceInDifferences("wbcode2", "year", "dem")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = _DEMOCRACY.read_r(data_home)
    return bundle(
        frame, "wbcode2 year dem", "y", "Acemoglu, Naidu, Restrepo and Robinson (2019).", return_X_y
    )


def fetch_seat_belts(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch British road casualties by month, around the seat belt law of 1983.

    The data is from Harvey and Durbin (1986).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds ``month``, the ``law``, and the casualties in ``rear`` seats, to which it did
        not apply. ``target`` is those in ``front`` seats.

    See Also
    --------
    skgp_social.GPDifferenceInDifferences : The estimator for this data.

    References
    ----------
    Harvey and Durbin (1986), The Effects of Seat Belt Legislation on British Road Casualties.

    Examples
    --------
    >>> from skgp_social import GPDifferenceInDifferences
    >>> X, y = fetch_seat_belts(return_X_y=True)  # doctest: +SKIP
    >>> model = GPDifferenceInDifferences(time="month", treatment="law")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_SEAT_BELTS.fetch(data_home), index_col=0)
    frame["month"] = pd.date_range("1969-01", periods=len(frame), freq="MS")
    return bundle(frame, "month law rear", "front", "Harvey and Durbin (1986).", return_X_y)


def fetch_patents(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch firms' patents and research spending, from Hall, Griliches and Hausman (1986).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds the firm ``obsno``, ``year`` and the log of research spending, ``logr``.
        ``target`` is the number of patents, ``pat``.

    See Also
    --------
    skgp_social.PanelGPCountRegressor : The estimator for this data.

    References
    ----------
    Hall, Griliches and Hausman (1986), Patents and R and D: Is There a Lag?

    Examples
    --------
    >>> from skgp_social import PanelGPCountRegressor
    >>> X, y = fetch_patents(return_X_y=True)  # doctest: +SKIP
    >>> model = PanelGPCountRegressor("obsno", "year")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_PATENTS.fetch(data_home), index_col=0)
    # The file's header puts the six columns of spending first, but its rows have the patents there.
    spending, patents = (list(frame.filter(regex=f"^{stem}")) for stem in ("logr", "pat"))
    frame = frame.rename(columns=dict(zip(spending + patents, patents + spending, strict=True)))
    return bundle(
        frame, "obsno year logr", "pat", "Hall, Griliches and Hausman (1986).", return_X_y
    )


def fetch_arthritis(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch a trial of a drug for arthritis, from Lipsitz, Kim and Zhao (1994).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds the patient's ``id``, the month ``time``, the ``drug``, ``age`` and the
        ``baseline`` answer. ``target`` is ``y``, from 1 (very poor) to 5.

    See Also
    --------
    skgp_social.PanelGPOrdinalClassifier : The estimator for this data.

    References
    ----------
    Lipsitz, Kim and Zhao (1994), Analysis of Repeated Categorical Data Using Generalized Estimating
    Equations.

    Examples
    --------
    >>> from skgp_social import PanelGPOrdinalClassifier
    >>> X, y = fetch_arthritis(return_X_y=True)  # doctest: +SKIP
    >>> model = PanelGPOrdinalClassifier("id", "time")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_ARTHRITIS.fetch(data_home), index_col=0)
    frame["drug"] = frame["trt"] - 1
    return bundle(
        frame, "id time drug age baseline", "y", "Lipsitz, Kim and Zhao (1994).", return_X_y
    )
