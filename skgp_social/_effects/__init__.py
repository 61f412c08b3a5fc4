"""Effects as linear functionals of a posterior, their variance, and the tables that show them."""

from .changes import Change, Verdict
from .estimates import Estimates
from .methods import EffectsMixin
from .summary import Summary

__all__ = ["Change", "EffectsMixin", "Estimates", "Summary", "Verdict"]
