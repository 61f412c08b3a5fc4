"""Figures, following scikit-learn's Display convention. They need the extra "plot"."""

from ._discontinuity import DiscontinuityDisplay, RobustnessDisplay
from ._effects import EffectsDisplay, ResponseCurveDisplay
from ._panel import SpatialDisplay, UnitTrendsDisplay
from ._survey import AreaEstimatesDisplay, StackWeightsDisplay

__all__ = [
    "AreaEstimatesDisplay",
    "DiscontinuityDisplay",
    "EffectsDisplay",
    "ResponseCurveDisplay",
    "RobustnessDisplay",
    "SpatialDisplay",
    "StackWeightsDisplay",
    "UnitTrendsDisplay",
]
