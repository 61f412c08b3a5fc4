"""Fetchers for the papers' data. The files are not part of this package."""

from typing import Any

import pandas as pd

from ._files import DataHome, PublicFile, bundle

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
_COUNTRIES = PublicFile(
    "mledoze/countries",
    "5e9f370050f83ad2ba4cb885f75d66114badf72c",
    "dist/countries.csv",
    "a88af407ec37fdc7fa7652c08785aefd96f26a944b6653b942410d70ba29db2f",
)
_SENATE = PublicFile(
    "rdpackages/rdrobust",
    "34aac070469e13b82c53ac26d1f0aac2d597d54a",
    "Python/rdrobust_senate.csv",
    "def1fc6b8ae5af273f2140aa449c81b3ecfe1d0f325aa80ceccb0d9638a2ad44",
)
_HEAD_START = PublicFile(
    "rdpackages-replication/CTV_2017_JPAM",
    "16a9eb65829aeec7a29de6b7387420fcb0fc06c5",
    "headstart.csv",
    "2bd7d12aa4677db54b6983b63e85992d50d9602c90e96d58959579f1e343cd3e",
)
_TUITION = PublicFile(
    "rdpackages-replication/CIT_2024_CUP",
    "b38056357311bd3bccf49e8999663708d7e4323d",
    "CIT_2024_CUP_fuzzy.csv",
    "84c2ef47fae58cb6ec0db7f7fccf2f7120fed6d075d26b03c9b1d8539ff0f996",
)
_MRP_CHAPTER = "joeornstein/mrp-chapter", "6b3f158a1fc3d3fb13cd5b9a3af2852d7ac9ed4e"
_CES = PublicFile(
    *_MRP_CHAPTER,
    "data/CES-2020-All.RData",
    "400df0733c32475d1813fb84cf2f03141aa08f363abfdd5f89bb10631cf38522",
)
_CES_BIASED = PublicFile(
    *_MRP_CHAPTER,
    "data/CES-2020-Biased-Sample.RData",
    "ac1903daff32106c857b7c4e45d5883a90872c846fd1ab724f06cab308015020",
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

    See Also
    --------
    skgp_social.PanelGPRegressor : The estimator for this data.

    References
    ----------
    Hafner-Burton (2008), Sticks and Stones: Naming and Shaming the Human Rights Enforcement
    Problem.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor
    >>> X, y = fetch_shaming(return_X_y=True)  # doctest: +SKIP
    >>> model = PanelGPRegressor("country", "year")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_SHAMING.fetch(data_home), index_col=0)
    columns = "country year AIShame cat_rat ccpr_rat democratic log_gdppc log_pop Civilwar2 War"
    credit = "Hafner-Burton (2008); Strezhnev, Kelley and Simmons (2021)."
    frame = frame[~frame["country"].isin(["N-ZEAL", "NETHERL"])]
    return bundle(frame, columns, "PIRILead1", credit, return_X_y)


def fetch_infant_mortality(
    *, coords: bool = False, data_home: DataHome = None, return_X_y: bool = False
) -> Any:
    """Fetch government accountability and infant mortality, by country and year.

    The data is from Lührmann, Marquardt and Mechkova (2020): its 4,354 complete rows.

    Parameters
    ----------
    coords : bool, default=False
        Whether to add each country's ``latitude`` and ``longitude``, from the data set
        mledoze/countries (Open Database Licence).
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds ``country_name``, ``year`` and twelve covariates, and ``target`` is
        ``infant``.

    See Also
    --------
    skgp_social.PanelGPRegressor : The estimator for this data.

    References
    ----------
    Lührmann, Marquardt and Mechkova (2020), Constraining Governments.

    Examples
    --------
    >>> from skgp_social import PanelGPRegressor
    >>> X, y = fetch_infant_mortality(return_X_y=True)  # doctest: +SKIP
    >>> model = PanelGPRegressor("country_name", "year")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    columns = (
        "country_name year Accountability aid loggdp gdp_grow resourcesdep_hm gini2 lnpop "
        "urban_cow violence_domestic communist rx_infant v2x_corr"
    )
    frame = pd.read_csv(_ACCOUNTABILITY.fetch(data_home))
    if coords:
        places = pd.read_csv(_COUNTRIES.fetch(data_home), index_col="cca3")["latlng"]
        places = places.rename({"UNK": "XKX"}).str.split(",", expand=True).astype(float)
        frame = frame.join(places.set_axis(["latitude", "longitude"], axis=1), "country_text_id")
        columns += " latitude longitude"
    return bundle(frame, columns, "infant", "Lührmann, Marquardt and Mechkova (2020).", return_X_y)


def fetch_senate(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch US Senate elections, from Cattaneo, Frandsen and Titiunik (2015).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` is the Democrats' ``margin``, with a cutoff at 0, and ``target`` their ``vote`` at
        the seat's next election.

    See Also
    --------
    skgp_social.GPRegressionDiscontinuity : The estimator for this data.

    References
    ----------
    Cattaneo, Frandsen and Titiunik (2015), Randomization Inference in the Regression Discontinuity
    Design.

    Examples
    --------
    >>> from skgp_social import GPRegressionDiscontinuity
    >>> X, y = fetch_senate(return_X_y=True)  # doctest: +SKIP
    >>> model = GPRegressionDiscontinuity("margin")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_SENATE.fetch(data_home))
    credit = "Cattaneo, Frandsen and Titiunik (2015)."
    return bundle(frame, "margin", "vote", credit, return_X_y)


def fetch_head_start(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch Head Start and child mortality by county, from Ludwig and Miller (2007).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` is the poverty rate ``povrate60``, with a cutoff at 59.1984, and ``target`` the
        mortality at ages 5 to 9 from causes that it addressed.

    See Also
    --------
    skgp_social.GPRegressionDiscontinuity : The estimator for this data.

    References
    ----------
    Ludwig and Miller (2007), Does Head Start Improve Children's Life Chances?

    Examples
    --------
    >>> from skgp_social import GPRegressionDiscontinuity
    >>> X, y = fetch_head_start(return_X_y=True)  # doctest: +SKIP
    >>> model = GPRegressionDiscontinuity("povrate60", 59.1984)
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_HEAD_START.fetch(data_home))
    credit = "Ludwig and Miller (2007)."
    return bundle(frame, "povrate60", "mort_age59_related_postHS", credit, return_X_y)


def fetch_tuition_subsidy(*, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch a fuzzy discontinuity in a tuition subsidy, from Cattaneo, Idrobo and Titiunik (2024).

    Parameters
    ----------
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds the score ``X1``, with a cutoff at 0, and the treatment received, ``D``.
        ``target`` is ``Y``.

    See Also
    --------
    skgp_social.GPRegressionDiscontinuity : The estimator for this data.

    References
    ----------
    Cattaneo, Idrobo and Titiunik (2024), A Practical Introduction to Regression Discontinuity
    Designs: Extensions.

    Examples
    --------
    >>> from skgp_social import GPRegressionDiscontinuity
    >>> X, y = fetch_tuition_subsidy(return_X_y=True)  # doctest: +SKIP
    >>> model = GPRegressionDiscontinuity("X1", treatment="D")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = pd.read_csv(_TUITION.fetch(data_home))
    credit = "Cattaneo, Idrobo and Titiunik (2024), and the study that they reanalyse."
    return bundle(frame, "X1 D", "Y", credit, return_X_y)


def fetch_ces(*, biased: bool = False, data_home: DataHome = None, return_X_y: bool = False) -> Any:
    """Fetch the 2020 Cooperative Election Study, as Ornstein prepared it. Needs the extra "data".

    Parameters
    ----------
    biased : bool, default=False
        Whether to fetch his unrepresentative sample of 5,000 rather than all 60,283 respondents.
    data_home : str or path, optional
        Where the file is kept: by default in ``$SKGP_SOCIAL_DATA``, or scikit-learn's data home.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    Bunch
        ``data`` holds the state ``abb``, four demographics and three state covariates, and
        ``target`` is ``defund_police``.

    See Also
    --------
    skgp_social.StackedRegressionPoststratifier : The estimator for this data.

    References
    ----------
    Schaffner, Ansolabehere and Luks (2021), Cooperative Election Study Common Content, 2020.

    Examples
    --------
    >>> from skgp_social import StackedRegressionPoststratifier
    >>> X, y = fetch_ces(return_X_y=True)  # doctest: +SKIP
    >>> model = StackedRegressionPoststratifier("abb")
    >>> model = model.fit(X, y)  # doctest: +SKIP
    """
    frame = (_CES_BIASED if biased else _CES).read_r(data_home)
    columns = "abb gender educ race age_cat division biden_vote_share homicide_rate"
    credit = "The Cooperative Election Study 2020, prepared by Joseph T. Ornstein."
    return bundle(frame, columns, "defund_police", credit, return_X_y)
