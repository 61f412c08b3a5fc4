"""What the observations say about any linear functional of f."""

from .conditional import Observations, Posterior
from .mixture import Mixture
from .roughness import Roughness

__all__ = ["Mixture", "Observations", "Posterior", "Roughness"]
