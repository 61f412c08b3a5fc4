"""Simulated surveys."""

from typing import Any

import numpy as np
import pandas as pd


def make_survey(
    *,
    n: int = 3000,
    theta: float = 3.0,
    rho: float = 0.4,
    area_sd: float = 0.0,
    n_areas: int = 200,
    area_size: int = 15_000,
    return_truth: bool = False,
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Simulate a population and a survey of it: the Monte Carlo of Ornstein (2019, appendix C).

    Four correlated traits describe each person. The fourth sorts people into areas. The survey
    sees the first two in four classes each, and the third through its area's mean. The
    supplement does not print its outcome equation; this one is inferred from the simulated data
    in the author's R package.

    Parameters
    ----------
    n : int, default=3000
        The number of respondents.
    theta : float, default=3.0
        The strength of the interactions between traits and location.
    rho : float, default=0.4
        The correlation between traits.
    area_sd : float, default=0.0
        The standard deviation of area effects that no predictor explains.
    n_areas, area_size : int, default=200 and 15,000
    return_truth : bool, default=False
        Whether to return the true area means too.
    random_state : int, Generator or None, default=None

    Returns
    -------
    X : pandas.DataFrame
        ``area``, ``x1``, ``x2``, and the area covariates ``area_x3``, ``lat`` and ``lon``.
    y : pandas.Series
    frame : pandas.DataFrame
        The population's cells, with their sizes in ``count``.
    means : pandas.Series
        If `return_truth`: each area's true mean.

    See Also
    --------
    skgp_social.StackedRegressionPoststratifier : The estimator for this data.

    References
    ----------
    Ornstein (2019), Stacked Regression and Poststratification.

    Examples
    --------
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> len(X)
    500
    """
    rng, shape = np.random.default_rng(random_state), (n_areas, area_size)
    traits = np.sqrt(1 - rho) * rng.standard_normal((4, n_areas * area_size))
    traits += np.sqrt(rho) * rng.standard_normal(traits.shape[1])
    z1, z2, z3 = traits[:3, traits[3].argsort()].reshape(3, *shape)
    x1, x2, x3 = (1 + (z > -1).astype(int) + (z > 0) + (z > 1) for z in (z1, z2, z3))

    lat, lon = rng.random((2, n_areas))
    distance = np.hypot(lat, lon)[:, None]
    interaction = z1 * ((np.sqrt(2) - distance) * z2 - distance * z3 / 2)
    mean = z1 + z2 + z3 + theta * interaction + rng.normal(0, area_sd, (n_areas, 1))

    places = pd.DataFrame({"area_x3": x3.mean(axis=1), "lat": lat, "lon": lon})
    cell_of = np.ravel_multi_index((np.arange(n_areas)[:, None], x1, x2), (n_areas, 5, 5)).ravel()

    def describe(cells: Any) -> pd.DataFrame:
        codes = dict(
            zip(("area", "x1", "x2"), np.unravel_index(cells, (n_areas, 5, 5)), strict=True)
        )
        return pd.DataFrame(codes).join(places, on="area")

    sizes, sampled = np.bincount(cell_of), rng.choice(mean.size, n, replace=False)
    y = pd.Series(mean.ravel()[sampled] + rng.normal(0, 5, n), name="y")
    data = (
        describe(cell_of[sampled]),
        y,
        describe(np.flatnonzero(sizes)).assign(count=sizes[sizes > 0]),
    )
    return (*data, pd.Series(mean.mean(axis=1)).rename_axis("area")) if return_truth else data
