"""What the observations say about any linear functional of f."""

from .conditional import Observations, Posterior
from .kinks import Kinks
from .mixture import Mixture

__all__ = ["Kinks", "Mixture", "Observations", "Posterior"]
