"""Effects as linear functionals of a posterior, their variance, and the tables that show them."""

from .estimates import Estimates
from .methods import Change, EffectsMixin, Verdict
from .summary import Summary

__all__ = ["Change", "EffectsMixin", "Estimates", "Summary", "Verdict"]
