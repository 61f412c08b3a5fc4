"""Figures, following scikit-learn's Display convention. They need the extra "plot"."""

from ._discontinuity import DiscontinuityDisplay, RobustnessDisplay
from ._effects import EffectsDisplay, ResponseCurveDisplay, ResponsePathDisplay
from ._panel import SpatialDisplay, UnitTrendsDisplay
from ._survey import AreaEstimatesDisplay, StackWeightsDisplay

__all__ = [
    "AreaEstimatesDisplay",
    "DiscontinuityDisplay",
    "EffectsDisplay",
    "ResponseCurveDisplay",
    "ResponsePathDisplay",
    "RobustnessDisplay",
    "SpatialDisplay",
    "StackWeightsDisplay",
    "UnitTrendsDisplay",
]
