"""Fit the curves: place the knots, estimate the noise, and apply a prior."""

from ._basis import Basis
from ._curves import Curves
from ._mixture import MixturePrior
from ._noise import Pilot
from ._plug_in import PlugInPrior
from ._prior import Prior, Regression
from ._spline import Piece, Splines
from ._study import FEWEST_DISTINCT, Settings, Study


def fit_curves(study: Study, settings: Settings) -> Curves:
    """Fit both sides; or one curve through everything, if a side has too few scores."""
    prior = PlugInPrior(settings) if settings.plug_in else MixturePrior(settings.undersmooth)
    splines = place_knots(study, prior)
    basis = Basis.of(splines, study)
    pilot = Pilot.of(study, basis)
    adjusted, level, slopes = study.adjusted(study.y, pilot.slope_weights)
    found = prior.smooth(Regression(study, splines, basis, pilot, adjusted))
    return Curves(
        study=study,
        settings=settings,
        splines=splines,
        basis=basis,
        rule=found.rule,
        precision=found.precision,
        smoother=found.smoother,
        covariance=found.covariance,
        noise_covariance=found.smoother @ found.gram @ found.smoother,
        coefficients=level + found.smoother @ found.moment,
        slopes=slopes,
        span=pilot.span,
        slope_weights=pilot.slope_weights,
        kernels=found.kernels,
        dependence=found.noise.dependence if found.noise else 1.0,
        kurtosis=found.noise.kurtosis if found.noise else 3.0,
    )


def place_knots(study: Study, prior: Prior) -> Splines:
    """Give each side its spline."""
    if min(study.n_distinct) < FEWEST_DISTINCT:
        origin, sides = float(study.score[0]), [slice(None)]
    else:
        origin, sides = 0.0, study.sides
    counts = (prior.n_intervals(study.count_clusters(rows)) for rows in sides)
    pairs = zip(sides, counts, strict=True)
    return Splines(tuple(Piece.over(study.score[rows], origin, n) for rows, n in pairs))
