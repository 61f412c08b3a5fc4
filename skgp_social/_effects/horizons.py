"""One table from some changes, each at the horizons that are asked for."""

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._arrays.groups import Groups
from .._inference import Estimates, check_level
from .._threads import one_thread
from .._typing import Array
from .changes import Horizon, Identification
from .protocol import EffectModel, Lasting
from .rows import EvaluationRows

SAME_PERIOD, SUSTAINED = "same period", "sustained"


class Question(NamedTuple):
    """One change of one variable.

    Attributes
    ----------
    term, contrast
        Its labels.
    identification : Identification
    answer : callable
        It estimates the change under a model, in some groups.
    direction : ndarray or None
        The move in the model's expanded features; None if the model is not ours.
    target : ndarray or None
        The features that the move leads to, if they are the same for every row.
    """

    term: Any
    contrast: str
    identification: Identification
    answer: Callable[[Any, Groups | None], Estimates]
    direction: Array | None = None
    target: Array | None = None


def tabulate(
    model: EffectModel | None,
    questions: Sequence[Question],
    at: EvaluationRows,
    horizon: Any,
    level: float,
) -> pd.DataFrame:
    """Answer each question at each horizon."""
    check_level(level)
    asked = _read_horizons(horizon, model)
    head: dict[str, list[Any]] = {"term": [], "contrast": [], "horizon": []}
    found, notes = [], []
    for question in questions:
        carries = (
            model and question.direction is not None and model.carries_over(question.direction)
        )
        both = carries and at.groups is not None
        horizons = asked or ([SAME_PERIOD, SUSTAINED] if both else [SAME_PERIOD])
        views = _views(model, question, horizons, at, bool(carries))
        for label in horizons:
            with one_thread():
                estimates, note = _answer(question, next(views), at)
            for name, entry in zip(head, (question.term, question.contrast, label), strict=True):
                head[name].append(entry)
            found.append(estimates)
            notes.append(note)
    if set(head["horizon"]) <= {SAME_PERIOD}:
        del head["horizon"]
    return at.table(head, found, level, notes, model.outcomes if model else ())


def _read_horizons(horizon: Any, model: EffectModel | None) -> list[Horizon]:
    """Return the horizons that were asked for; or none, for the default."""
    if horizon is None:
        return []
    listed = list(horizon) if np.ndim(horizon) else [horizon]
    is_period = [
        isinstance(h, Integral) and not isinstance(h, bool) and int(h) >= 0 for h in listed
    ]
    horizons = [int(h) if whole else h for h, whole in zip(listed, is_period, strict=True)]
    if not listed or not all(
        p or h in (SAME_PERIOD, SUSTAINED) for h, p in zip(listed, is_period, strict=True)
    ):
        raise ValueError(
            f'horizon must be 0, "{SUSTAINED}" or a list of numbers of periods, not {horizon!r}.'
        )
    if horizons == [0] and not np.ndim(horizon):
        return [SAME_PERIOD]
    if not (model and model.has_horizons) and not set(horizons) <= {0, SAME_PERIOD}:
        raise ValueError(
            "This model knows only effects in the same period. Later horizons need a panel model "
            "with a time column and a linear or correlated mean, other than those of linear(). "
            "One that version 0.1.0 saved must be fitted again."
        )
    return horizons


def _views(
    model: EffectModel | None,
    question: Question,
    horizons: list[Horizon],
    at: EvaluationRows,
    carries: bool,
) -> Iterator[Lasting]:
    """Yield the model that answers at each horizon."""
    later = [horizon for horizon in horizons if horizon not in (0, SAME_PERIOD)]
    if model and carries and question.direction is not None:
        views = model.lasting(question.direction, question.target, later, at.rows.values)
    else:
        views = (Lasting(None, note="no unit is followed after a change in it") for _ in later)
    for horizon in horizons:
        is_later = horizon in later and question.identification.identified
        yield next(views) if is_later else Lasting(model)


def _answer(question: Question, view: Lasting, at: EvaluationRows) -> tuple[Estimates | None, Any]:
    """Return the estimates, and a note for all groups or for each."""
    identified, note = question.identification
    if not identified or view.note:
        return None, view.note or note
    if view.applies is None:
        return question.answer(view.model, at.groups), note
    groups, is_empty = at.groups, ~view.applies
    if groups is not None:
        is_empty = groups.matrix @ view.applies == 0
        groups = Groups.averaging(
            groups.codes, groups.weights * (view.applies | is_empty[groups.codes])
        )
    mean, variance, df = question.answer(view.model, groups)
    blank = np.resize(np.where(is_empty, np.nan, 1.0), len(mean))
    notes = note if groups is None else np.where(is_empty, "no row here has that value", note)
    return Estimates(blank * mean, blank * variance, df), notes
