"""How an outcome depends on a latent value: its density, its mean and their derivatives."""

from .base import Likelihood
from .bernoulli import Bernoulli
from .gaussian import Gaussian

__all__ = ["Bernoulli", "Gaussian", "Likelihood"]
