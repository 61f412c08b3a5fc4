"""How an outcome depends on a latent value: its density, its mean and their derivatives."""

from .base import Family, Likelihood
from .bernoulli import Bernoulli
from .gaussian import Gaussian
from .negative_binomial import NegativeBinomial
from .ordinal import Ordinal

__all__ = ["Bernoulli", "Family", "Gaussian", "Likelihood", "NegativeBinomial", "Ordinal"]
