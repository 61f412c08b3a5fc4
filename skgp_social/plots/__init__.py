"""Figures, following scikit-learn's Display convention. They need the extra "plot"."""

from ._discontinuity import DiscontinuityDisplay, RobustnessDisplay
from ._effects import EffectsDisplay, ResponseCurveDisplay, ResponsePathDisplay
from ._panel import SpatialDisplay, UnitTrendsDisplay
from ._policy import CounterfactualDisplay, EventStudyDisplay, TreatmentDisplay
from ._survey import AreaEstimatesDisplay, StackWeightsDisplay

__all__ = [
    "AreaEstimatesDisplay",
    "CounterfactualDisplay",
    "DiscontinuityDisplay",
    "EffectsDisplay",
    "EventStudyDisplay",
    "ResponseCurveDisplay",
    "ResponsePathDisplay",
    "RobustnessDisplay",
    "SpatialDisplay",
    "StackWeightsDisplay",
    "TreatmentDisplay",
    "UnitTrendsDisplay",
]
