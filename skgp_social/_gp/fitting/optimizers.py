"""Maximise a function of bounded hyperparameters by Newton steps in a trust region."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..._typing import Array

# Newton's method usually ends within 15 steps. After this many it has stalled.
_MAX_NEWTON_STEPS = 60
_MAX_LBFGS_STEPS = 500
# How many earlier short steps correct the curvature, besides the last.
_MEMORY, _SHORT_STEP = 4, 1.5
# In log hyperparameters. Below the smallest radius, the search has stalled.
_FIRST_RADIUS, _LARGEST_RADIUS, _SMALLEST_RADIUS = 2.0, 6.0, 1e-4
# The trust region shrinks after a step that gains less than the first share of what was expected,
# and grows after one that gains more than the second (Nocedal and Wright 2006, algorithm 4.1).
_POOR_STEP, _GOOD_STEP = 0.25, 0.6
# The last step is taken without an evaluation, and is no longer than this.
BLIND_RADIUS = 0.3
# How far the log evidence may err at the start.
_COARSEST = 30.0
#: A search ends when a step would add less than this to the log evidence. Effects then lie within
#: about a hundredth of a standard error of those at the maximum.
LEAST_GAIN = 1e-4
# An evaluation may err by these multiples of the gain expected of it, and of that gain's root.
_ERROR_PER_GAIN, _ERROR_PER_ROOT = 0.05, 0.5
# An evaluation within this multiple of the finest tolerance is not worth repeating.
_NEARLY_FINEST = 2.0
# Where a cap on the rank leaves a large error, gains below this share of it mean nothing.
_GAIN_PER_ERROR = 0.005
# L-BFGS is told that a singular covariance is this much worse than anything it has seen.
_SINGULAR_PENALTY = 1e3
# L-BFGS, whose steps are shorter than Newton's, ends at this share of the least gain.
_LBFGS_GAIN_SHARE = 0.01
# If it gives up where a step this long would gain less than this much, it is at the maximum.
_NEAR_ENOUGH = 0.1
# The dampings that are tried fall by this ratio, over twelve orders of magnitude.
_DAMPINGS = 0.8 ** np.arange(120)[:, None]
# A curvature below this is rounding error.
_FLAT = 1e-10
_TINY = np.finfo(float).tiny
# An update keeps this share of the curvature along a step (Nocedal and Wright, procedure 18.2).
_LEAST_CURVATURE_KEPT = 0.2


class Point(NamedTuple):
    """The objective at `theta`. `curvature` is a positive stand-in for minus the Hessian.

    A point that is not `exact` is only as good as the tolerance that was asked for. The search
    hands any `residuals` back to its caller. `error` bounds the error that the value really has.
    """

    theta: Array
    value: float
    gradient: Array
    curvature: Array
    exact: bool = True
    residuals: Array | None = None
    error: float = 0.0


#: Evaluates theta to within a tolerance. It raises LinAlgError where the covariance is singular.
Objective = Callable[[Array, float], Point]


def newton(
    objective: Objective, theta: Array, bounds: Array, least_gain: float = LEAST_GAIN
) -> tuple[Point, bool]:
    """Return the maximum and whether it was reached. L-BFGS takes over if Newton stalls.

    The search ends when a full step would add less than `least_gain`.
    """
    error, finest, radius = _COARSEST, _tolerance(least_gain), _FIRST_RADIUS
    point = objective(theta, error)
    curvature = point.curvature
    recent: list[tuple[Array, Array]] = []
    for _ in range(_MAX_NEWTON_STEPS):
        enough = max(least_gain, _GAIN_PER_ERROR * point.error)
        model = _Quadratic(point, curvature, bounds)
        if model.step(_LARGEST_RADIUS)[1] < enough:
            is_fine = point.exact or min(error / _NEARLY_FINEST, point.error) <= finest
            if is_fine or point.error > error:
                last = model.step(min(radius, BLIND_RADIUS))[0]
                return point._replace(theta=point.theta + last), True
            error = finest
            point = objective(point.theta, error)
            continue
        step, expected = model.step(radius)
        trial_error = min(max(_tolerance(max(expected, 0.0)), finest), error)
        length = float(np.linalg.norm(step))
        try:
            trial = objective(point.theta + step, trial_error)
        except np.linalg.LinAlgError:
            radius = length / 4
            continue
        gain = trial.value - point.value
        if expected < error and not (point.exact and trial.exact):
            # So small a change is lost in the error of the values, but not of the gradients.
            by_gradients = 0.5 * float((point.gradient + trial.gradient) @ step)
            gain = min(max(by_gradients, gain), gain + error)
        if gain < _POOR_STEP * expected:
            radius = length / 2 if gain > 0 else length / 4
        elif gain > _GOOD_STEP * expected:
            radius = min(max(radius, 2 * length), _LARGEST_RADIUS)
        recent = [*recent[-_MEMORY:], (step, point.gradient - trial.gradient)]
        if length >= _SHORT_STEP:
            recent = []
        if gain > 0:
            point, error = trial, trial_error
        curvature = point.curvature
        for pair in recent:
            curvature = _secant_update(curvature, *pair)
        if radius < _SMALLEST_RADIUS:
            break
    return lbfgs(objective, point.theta, bounds, least_gain)


def lbfgs(
    objective: Objective, theta: Array, bounds: Array, least_gain: float = LEAST_GAIN
) -> tuple[Point, bool]:
    """Return the maximum by L-BFGS-B, and whether it was reached."""
    finest = _tolerance(min(least_gain, LEAST_GAIN))
    best = objective(theta, finest)

    def loss(theta: Array) -> tuple[float, Array]:
        nonlocal best
        try:
            point = objective(theta.copy(), finest)
        except np.linalg.LinAlgError:
            return -best.value + abs(best.value) + _SINGULAR_PENALTY, np.zeros_like(theta)
        best = max(best, point, key=lambda p: p.value)
        return -point.value, -point.gradient

    result = minimize(
        loss,
        theta,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={
            "maxiter": _MAX_LBFGS_STEPS,
            "ftol": _LBFGS_GAIN_SHARE * least_gain / max(abs(best.value), 1.0),
        },
    )
    # A line search also gives up at the maximum itself, once rounding hides what is left.
    left = _Quadratic(best, best.curvature, bounds).step(_NEAR_ENOUGH)[1]
    return best, result.success or left < _NEAR_ENOUGH


def _tolerance(gain: float) -> float:
    """Return how much an evaluation may err, if we expect this `gain` from it.

    A gain is quadratic in the gradient, whose error is in proportion to the tolerance.
    """
    return _ERROR_PER_GAIN * gain + _ERROR_PER_ROOT * gain**0.5


class _Quadratic:
    """The model of the objective around a `point`, within the `bounds`."""

    def __init__(self, point: Point, curvature: Array, bounds: Array) -> None:
        self.gradient, self.curvature = point.gradient, curvature
        self.lower, self.upper = bounds.T - point.theta
        self.spectrum = np.linalg.eigh(curvature)

    def step(self, radius: float) -> tuple[Array, float]:
        """Return the best step within `radius`, and its gain."""
        step = _damped_newton(*self.spectrum, self.gradient, radius)
        free = np.ones(len(step), bool)
        while (outside := (step < self.lower) | (step > self.upper)).any():
            # Pin the bound that the step meets first, and let the others adapt to that.
            inside = step.clip(self.lower, self.upper)
            first = np.divide(inside, step, out=np.ones_like(step), where=outside).argmin()
            step[first], free[first] = inside[first], False
            pull = (self.gradient - self.curvature @ (step * ~free))[free]
            step[free] = _damped_newton(
                *np.linalg.eigh(self.curvature[free][:, free]), pull, radius
            )
        return step, float(step @ (self.gradient - 0.5 * self.curvature @ step))


def _damped_newton(values: Array, vectors: Array, gradient: Array, radius: float) -> Array:
    """Solve ``(curvature + damping I) step = gradient``, damped just enough to fit `radius`."""
    dampings = (math.sqrt(gradient @ gradient) / radius + _TINY) * _DAMPINGS
    steps = gradient @ vectors / (np.maximum(values, _FLAT) + dampings)
    return vectors @ steps[max(np.count_nonzero(np.vecdot(steps, steps) <= radius**2) - 1, 0)]


def _secant_update(curvature: Array, step: Array, change: Array) -> Array:
    """Make `curvature` agree with the observed `change` of gradient along `step` (damped BFGS).

    Average information leaves out terms that vanish only if the model is true. Without them,
    Newton's method crawls along the directions about which the data say little.
    """
    expected = curvature @ step
    assumed, observed = step @ expected, step @ change
    if assumed <= _FLAT * (step @ step):
        return curvature
    if observed < _LEAST_CURVATURE_KEPT * assumed:
        share = (1 - _LEAST_CURVATURE_KEPT) * assumed / (assumed - observed)
        change = expected + share * (change - expected)
    removed = np.outer(expected, expected) / assumed
    return curvature - removed + np.outer(change, change) / (step @ change)
