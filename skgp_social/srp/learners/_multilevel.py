"""The classical and the deep multilevel model."""

import numpy as np

from .._mixed_model import Fitter, MixedModel
from .._survey import Survey
from .._terms import Terms
from ._base import SurveyLearner, Trained

# The prior's firmness, and the scale of the areas' intercepts. Intervals need more of both than
# predictions do, because a survey with few respondents per area hardly detects those intercepts.
_FOR_PREDICTION, _FOR_INTERVALS = (0.35, 0.1), (1.0, 0.3)


class MultilevelLearner(SurveyLearner):
    """Classical multilevel regression: the first stage of MRP.

    Each category and the area get random intercepts, and numbers get linear terms. The
    variances maximise the evidence. The parameters are those of `SurveyLearner`.
    """

    def _train(self, survey: Survey) -> Trained:
        fitter = Fitter(survey, Terms.of(survey.encoding, survey.values, deep=False), 0.25)
        return _trained(fitter, fitter.fit(0.0))


class DeepMultilevelLearner(SurveyLearner):
    """Multilevel regression with interactions and a smooth surface over the area covariates.

    A weak prior on each block's scale shrinks what the data does not support, without ever
    switching it off. The parameters are those of `SurveyLearner`.
    """

    def _train(self, survey: Survey) -> Trained:
        return _trained(*_fit_deep(survey, *_FOR_PREDICTION))


def uncertainty_model(survey: Survey) -> MixedModel:
    """Return the deep model whose posterior gives a stack its intervals."""
    return _fit_deep(survey, *_FOR_INTERVALS)[1]


def _fit_deep(survey: Survey, firmness: float, area_scale: float) -> tuple[Fitter, MixedModel]:
    terms = Terms.of(survey.encoding, survey.values, deep=True, smooth=True)
    fitter = Fitter(survey, terms, area_scale)
    return fitter, fitter.fit(firmness)


def _trained(fitter: Fitter, model: MixedModel) -> Trained:
    spread = float(np.sqrt(model.variances[-1])) * model.encoding.scale
    return Trained(model, fitter.out_of_fold(model), {"area_sd": spread})
