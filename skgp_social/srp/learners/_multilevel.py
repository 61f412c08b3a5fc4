"""The classical and the deep multilevel model."""

import numpy as np

from .._mixed_model import Fitter, MixedModel
from .._survey import Survey
from .._terms import Terms
from ._base import SurveyLearner, Trained

# The prior's firmness for predictions, and the firmer one that intervals need in order to cover.
_FOR_PREDICTION, _FOR_INTERVALS = 0.25, 1.0


class MultilevelLearner(SurveyLearner):
    """Classical multilevel regression: the first stage of MRP.

    Each category and the area get random intercepts, and numbers get linear terms. The
    variances maximise the evidence. The parameters are those of `SurveyLearner`.
    """

    def _train(self, survey: Survey) -> Trained:
        fitter = Fitter(survey, Terms.of(survey.encoding, survey.values, deep=False))
        return _trained(fitter, fitter.fit(0.0))


class DeepMultilevelLearner(SurveyLearner):
    """Multilevel regression with interactions and a smooth surface over the area covariates.

    A weak prior on each block's scale shrinks what the data does not support, without ever
    switching it off. The parameters are those of `SurveyLearner`.
    """

    def _train(self, survey: Survey) -> Trained:
        fitter = _deep_fitter(survey)
        return _trained(fitter, fitter.fit(_FOR_PREDICTION))


def uncertainty_model(survey: Survey) -> MixedModel:
    """Return the deep model whose posterior gives a stack its intervals."""
    return _deep_fitter(survey).fit(_FOR_INTERVALS)


def _deep_fitter(survey: Survey) -> Fitter:
    return Fitter(survey, Terms.of(survey.encoding, survey.values, deep=True, smooth=True))


def _trained(fitter: Fitter, model: MixedModel) -> Trained:
    spread = float(np.sqrt(model.variances[-1])) * model.encoding.scale
    return Trained(model, fitter.out_of_fold(model), {"area_sd": spread})
