"""Counterfactuals for one series, from its own past, its seasons and any control series."""

from dataclasses import dataclass, replace
from typing import Self
from warnings import catch_warnings

import numpy as np
from scipy.signal import correlate
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import (
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Kernel,
    Matern,
    WhiteKernel,
)

from .._arrays.groups import Groups
from .._arrays.span import Span
from .._data import Design
from .._effects import fitted_model
from .._inference import Deferred, JointEstimates, independent
from .._storage import stored
from .._typing import Array, Indices, Mask
from ..kernels import Columns
from ..panel import PanelGPRegressor
from ._engine import Engine
from ._timing import Timing

# A season must have come round this often, and its autocorrelation be this many standard errors.
_FEWEST_CYCLES, _SEASON_Z = 2.5, 3.5
# A multiple of the season is as good a candidate, so the shortest with this share of the best wins.
_NEARLY_BEST = 0.7
# Hyperparameters may move this far from the data's own scale.
_RANGE = np.array([1e-7, 1e4])
# One series shows little of how it behaves over long spans. So an average over m periods, after n
# untreated ones, gets as many degrees of freedom as n / m stretches would give, and at least these.
_FEWEST_DF = 4.0


@stored("series_fit")
@dataclass(frozen=True)
class SeriesFit:
    """A Gaussian `process` over time and the covariates, which their `span` standardises."""

    process: PanelGPRegressor
    span: Span
    season: int | None


@dataclass(frozen=True)
class Series(Engine):
    """A smooth and a rough trend, any season, and a ridge regression on the control series."""

    design: Design
    timing: Timing
    learned: SeriesFit

    @classmethod
    def fit(cls, design: Design, timing: Timing, season: int | str | None) -> Self:
        """Fit the untreated rows."""
        rows = timing.at_rows(timing.untreated)
        if rows.sum() < 2:
            raise ValueError("A series needs at least 2 untreated rows, from before the treatment.")
        features = design.schema.expand(design.rows.values)[rows]
        span, y = Span.of(features[:, design.schema.covariate_features]), design.y[rows]
        inputs = _inputs(design, timing, span, design.rows.values[rows])
        cycle = _find_season(inputs[:, 0], y) if isinstance(season, str) else season
        process = PanelGPRegressor(kernel=_kernel(inputs, y, cycle), mean="constant")
        with catch_warnings(action="ignore", category=ConvergenceWarning):
            # A term that the series does not need ends at its lower bound, which is harmless.
            process.fit(inputs, y, None if design.weights is None else design.weights[rows])
        return cls(design, timing, SeriesFit(process, span, cycle))

    @property
    def predictable(self) -> Mask:
        return self.timing.observed

    def gaps(self, rows: Indices, groups: Groups) -> JointEstimates:
        model, inputs = (
            fitted_model(self.learned.process),
            self._inputs(self.design.rows.values[rows]),
        )
        smooth = model.posterior.averages(model.space.values(inputs), groups, None)
        noise = groups.matrix * model.posterior.noise_variances(inputs) @ groups.matrix.T
        found = smooth.with_mean(groups.matrix @ self.design.y[rows] - model.offset - smooth.mean)
        untreated = self.timing.times[self.timing.untreated[0]]
        ahead = np.abs(self.timing.times[self.timing.periods[rows]] - untreated.max())
        df = np.maximum(
            len(untreated) / (1 + groups.matrix @ ahead / self.timing.step) / 2, _FEWEST_DF
        )
        return replace(
            found.with_part("new_observation", independent(noise.diagonal())), sandwich_df=df
        )

    def predict(self, values: Array) -> Array:
        return np.asarray(self.learned.process.predict(self._inputs(values)))

    def slopes(self) -> JointEstimates:
        scale = self.learned.span.scale
        corners = np.pad(np.eye(len(scale) + 1, len(scale), -1) / scale, ((0, 0), (1, 0)))
        mean, covariance = self.learned.process.predict(corners, return_cov=True)
        differences = np.hstack([-np.ones((len(scale), 1)), np.eye(len(scale))])
        return JointEstimates(mean, {"posterior": Deferred.of(covariance)}).combine(differences)

    def identifies(self, direction: Array) -> bool:
        return not len(self.learned.span.confounders(direction))

    def _inputs(self, values: Array) -> Array:
        return _inputs(self.design, self.timing, self.learned.span, values)


def _inputs(design: Design, timing: Timing, span: Span, values: Array) -> Array:
    """Return the periods since the first, followed by the standardised covariates."""
    schema = design.schema
    times = values[:, schema.roles["time"]] if "time" in schema.roles else np.zeros(len(values))
    covariates = (schema.expand(values)[:, schema.covariate_features] - span.centre) / span.scale
    return np.column_stack([(times - timing.times[0]) / timing.step, covariates])


def _kernel(inputs: Array, y: Array, season: int | None) -> Kernel:
    variance, length = y.var() or 1.0, np.ptp(inputs[:, 0])
    size = ConstantKernel(variance / 4, tuple(variance * _RANGE))
    kernel = WhiteKernel(variance / 4, tuple(variance * _RANGE))
    for nu in (1.5, 0.5) if length else ():
        kernel += size * Columns(0, Matern(length / 2, tuple(length * _RANGE), nu))
    if season:
        kernel += size * Columns(0, ExpSineSquared(1.0, season, (0.05, 10.0), "fixed"))
    if inputs.shape[1] > 1:
        kernel += size * Columns(list(range(1, inputs.shape[1])), DotProduct(0.0, "fixed"))
    return kernel


def _find_season(periods: Array, y: Array) -> int | None:
    """Return the number of periods after which the series' steps repeat, if they clearly do."""
    order = np.argsort(periods)
    steps = np.diff(
        np.interp(np.arange(min(periods.max(), 10 * len(y)) + 1), periods[order], y[order])
    )
    lags = np.arange(2, int(len(steps) / _FEWEST_CYCLES) + 1)
    if not len(lags) or not steps.std():
        return None
    steps = (steps - steps.mean()) / steps.std()
    correlations = correlate(steps, steps)[len(steps) - 1 :] / len(steps)
    # A season is a peak, where smooth growth would give a slow decline.
    peaks = correlations[lags] * (correlations[lags] > correlations[lags - 1])
    if peaks.max() < _SEASON_Z / np.sqrt(len(steps)):
        return None
    return int(lags[np.argmax(peaks >= _NEARLY_BEST * peaks.max())])
