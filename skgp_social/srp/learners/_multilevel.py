"""The classical and the deep multilevel model."""

import numpy as np

from .._mixed_fit import MixedModelFitter, Prior
from .._mixed_model import MixedModel
from .._survey import Survey, Trained
from .._terms import Terms
from ._base import SurveyLearner

# By likelihood: scales are in log odds, or else in the outcome's standard deviations.
# Intervals need looser priors than predictions do, because a survey with few respondents per area
# hardly detects how much areas differ. benchmarks/calibrate_srp.py chose the binary prior for
# predictions, and benchmarks/srp_surveys.py checks the coverage of that for intervals.
_FOR_PREDICTION = {"bernoulli": Prior(0.7, 1.0, 0.1), "gaussian": Prior(0.35, 0.22, 0.042)}
_FOR_INTERVALS = {"bernoulli": Prior(1.0, 1.0, 0.4, 6.0), "gaussian": Prior(1.0, 0.6, 0.17, 6.0)}
# With an exponent of zero the scales only set where the search starts.
_CLASSICAL = Prior(0.0, 0.5, 0.2)


class MultilevelLearner(SurveyLearner):
    """Classical multilevel regression: the first stage of MRP.

    Each category and the area get random intercepts, and numbers get linear terms. The
    variances maximise the evidence.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids.
    cv : int or splitter, default=5
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grid in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
    random_state : int, RandomState or None, default=None

    See Also
    --------
    StackedRegressionPoststratifier : Combines learners. Its `area`, `cv` and `missing` then apply.

    References
    ----------
    Park, Gelman and Bafumi (2004), Bayesian Multilevel Estimation with Poststratification.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> MultilevelLearner("area", random_state=0).fit(X, y).predict(X).shape
    (500,)
    """

    def _train(self, survey: Survey) -> Trained:
        terms = Terms.of(survey.encoding, survey.values, deep=False)
        return _trained(MixedModelFitter(survey, terms, _CLASSICAL))


class DeepMultilevelLearner(SurveyLearner):
    """Multilevel regression with interactions and a smooth surface over the area covariates.

    A weak prior on each block's scale shrinks what the data does not support, without ever
    switching it off.

    Parameters
    ----------
    area : str or int, optional
        The column of area ids.
    cv : int or splitter, default=5
    tuning : {"fast", "paper"}, default="fast"
        "paper" searches the grid in Table 3 of Ornstein's supplement.
    missing : {"raise", "drop"}, default="raise"
    random_state : int, RandomState or None, default=None

    See Also
    --------
    StackedRegressionPoststratifier : Combines learners. Its `area`, `cv` and `missing` then apply.

    References
    ----------
    Ghitza and Gelman (2013), Deep Interactions with MRP.

    Examples
    --------
    >>> from skgp_social.datasets import make_survey
    >>> X, y, frame = make_survey(n=500, n_areas=10, area_size=200, random_state=0)
    >>> DeepMultilevelLearner("area", random_state=0).fit(X, y).predict(X).shape
    (500,)
    """

    def _train(self, survey: Survey) -> Trained:
        return _trained(_deep_fitter(survey, _FOR_PREDICTION))


def uncertainty_model(survey: Survey) -> MixedModel:
    """Return the deep model whose posterior gives a stack its intervals."""
    fitter = _deep_fitter(survey, _FOR_INTERVALS)
    return fitter.with_doubt(fitter.fit())


def _deep_fitter(survey: Survey, priors: dict[str, Prior]) -> MixedModelFitter:
    terms = Terms.of(survey.encoding, survey.values, deep=True, smooth=True)
    return MixedModelFitter(survey, terms, priors[survey.encoding.likelihood.name])


def _trained(fitter: MixedModelFitter) -> Trained:
    model = fitter.fit()
    spread = float(np.sqrt(model.variances[-1])) * model.encoding.scale
    return Trained(model, fitter.out_of_fold(model), {"area_sd": spread})
