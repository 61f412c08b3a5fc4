"""Questions with several answers, as one stack.

Each learner predicts each answer against the rest, and one set of weights joins the learners. The
shares' errors come from a chain of deep models: the first answer, then the second among the rest,
and so on. The likelihood factorises along that chain, so their posteriors are independent.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, ndtri

from .._inference import Covariance, JointEstimates
from .._likelihoods import Gaussian
from .._likelihoods.bernoulli import LEAST_PROBABILITY, Bernoulli
from .._storage import stored
from .._threads import one_thread
from .._typing import Array, Sparse
from ._encoding import Encoding
from ._mixed_model import MixedModel
from ._survey import Fitted, Survey, Trained

# Weak enough to leave a slope alone, and strong enough to keep a perfect one finite.
_INVERSE_PENALTY = 100.0


@stored("answer_shares")
@dataclass(frozen=True)
class Shares:
    """One model for each answer."""

    encoding: Encoding
    models: tuple[Fitted, ...]

    def predict(self, values: Array) -> Array:
        """Return the answers' probabilities, with shape (n_answers, n_rows)."""
        return _normalised(np.array([model.predict(values) for model in self.models]))


def train_each(train: Callable[[Survey], Trained], survey: Survey) -> Trained:
    """Train a learner on a survey; or, if it has several answers, on each of those."""
    if not (n_answers := survey.encoding.n_answers):
        return train(survey)
    surveys = (replace(survey, y=1.0 * (survey.y == k)) for k in range(n_answers))
    models, held_out, settings = zip(*map(train, surveys), strict=True)
    typical = {
        name: np.median([s[name] for s in settings]) if isinstance(value, int | float) else value
        for name, value in settings[0].items()
    }
    return Trained(Shares(survey.encoding, models), _normalised(np.array(held_out)), typical)


@stored("ordered_shares")
@dataclass(frozen=True)
class OrderedShares:
    """A cumulative logit in one `index`, which all the answers inform."""

    encoding: Encoding
    index: Fitted
    slope: float
    intercepts: Array

    def predict(self, values: Array) -> Array:
        """Return the answers' probabilities, with shape (n_answers, n_rows)."""
        return self.at(self.index.predict(values))

    def at(self, index: Array) -> Array:
        """Return them for some values of the index."""
        above = expit(self.slope * index + self.intercepts[:, None])
        return _normalised(-np.diff(above, axis=0, prepend=1, append=0))


def train_ordered(train: Callable[[Survey], Trained], survey: Survey) -> Trained:
    """Train a learner on the answers' normal scores, and calibrate its out-of-fold predictions."""
    codes, n_cuts = survey.y.astype(int), survey.encoding.n_answers - 1
    shares = np.bincount(codes, survey.weights) / survey.weights.sum()
    scores = ndtri(np.cumsum(shares) - shares / 2)[codes]
    numeric = replace(survey.encoding, likelihood=Gaussian(), n_answers=0)
    index, held_out, settings = train(replace(survey, encoding=numeric, y=scores / scores.std()))
    cuts = np.repeat(np.eye(n_cuts), len(codes), axis=0)
    slope, *intercepts = _logit(
        np.column_stack([np.tile(held_out, n_cuts), cuts]),
        (codes > np.arange(n_cuts)[:, None]).ravel().astype(float),
        np.tile(survey.weights, n_cuts),
    )
    model = OrderedShares(survey.encoding, index, slope, np.array(intercepts))
    return Trained(model, model.at(held_out), settings)


@stored("answer_chain")
@dataclass(frozen=True)
class Chain:
    """For each answer but the last, a model of its chance among those who gave no earlier one."""

    links: tuple[MixedModel, ...]

    @classmethod
    def of(cls, fit: Callable[[Survey], MixedModel], survey: Survey) -> "Chain":
        """Fit each link to the respondents who reach it."""
        links = (
            fit(replace(survey, y=1.0 * (survey.y == k), weights=survey.weights * (survey.y >= k)))
            for k in range(survey.encoding.n_answers - 1)
        )
        return cls(tuple(links))

    def totals(self, values: Array, sums: Sparse) -> JointEstimates:
        """Estimate `sums` of the probabilities, which run through the rows for each answer."""
        chances = np.array([link.predict(values) for link in self.links])
        chances = chances.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        reached = np.cumprod(np.vstack([np.ones(len(values)), 1 - chances]), axis=0)
        shares = reached * np.vstack([chances, np.ones(len(values))])
        parts: dict[str, Covariance] = {}
        for k, link in enumerate(self.links):
            slopes = -shares / (1 - chances[k])
            slopes[:k], slopes[k] = 0, reached[k]
            found = link.totals(values, sums @ sparse.vstack(list(map(sparse.diags_array, slopes))))
            parts |= {f"{name} {k}" if k else name: part for name, part in found.parts.items()}
        return JointEstimates(sums @ shares.ravel(), parts)


def _normalised(chances: Array) -> Array:
    chances = chances.clip(LEAST_PROBABILITY)
    return chances / chances.sum(axis=0)


def _logit(X: Array, y: Array, weights: Array) -> Array:
    """Return the coefficients of a logistic regression with a slight penalty."""
    likelihood = Bernoulli()

    def loss(coefficients: Array) -> tuple[float, Array]:
        latent, pull = X @ coefficients, coefficients / _INVERSE_PENALTY
        value = pull @ coefficients / 2 - weights @ likelihood.log_density(y, latent)
        score, _, _ = likelihood.derivatives(y, latent)
        return float(value), pull - (weights * score) @ X

    with one_thread():
        return np.asarray(minimize(loss, np.zeros(X.shape[1]), jac=True).x)
