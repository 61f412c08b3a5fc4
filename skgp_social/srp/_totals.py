"""Weighted sums of the stack's predictions, with their joint uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .._arrays.groups import Groups
from .._arrays.linalg import row_norms
from .._effects import Change, Estimates
from .._effects.estimates import check_level
from .._resources import chunks
from .._typing import Array, Sparse
from ._encoding import Encoding
from ._link import inverse_link, link, link_slope
from ._stack import Stack

# Trees and neighbours are step functions, so a slope is a difference over this many standard
# deviations to either side.
_SLOPE_STEP = 0.25
_TYPICAL_TERMS = 256


@dataclass(frozen=True)
class Totals:
    """Sums on the standardised scale, as linear functions of independent standard normals.

    The spread is the deep multilevel model's posterior, and the centre is the stack's. `gap` is
    the distance between the two centres: adding its square to the variance gives the stack's
    posterior mean squared error, so that a poor choice of learners widens the intervals.
    """

    mean: Array
    on_terms: Array
    on_areas: Sparse
    gap: Array

    @classmethod
    def of(cls, stack: Stack, values: Array, predictions: Array, sums: Sparse) -> Self:
        """Return `sums` of the stack's `predictions` at the rows `values`."""
        mean = sums @ predictions
        centre, on_terms, on_areas = stack.uncertainty.linearise(values, sums)
        return cls(mean, on_terms, on_areas, mean - centre)

    def combine(self, matrix: Sparse) -> "Totals":
        """Return linear combinations of these sums."""
        return Totals(
            *(matrix @ part for part in (self.mean, self.on_terms, self.on_areas, self.gap))
        )

    def estimates(self, encoding: Encoding) -> Estimates:
        """Return differences of means in the outcome's units."""
        variance = row_norms(self.on_terms) + row_norms(self.on_areas) + self.gap**2
        return Estimates(encoding.scale * self.mean, encoding.scale**2 * variance)

    def columns(self, encoding: Encoding, level: float) -> dict[str, Array]:
        """Return the columns of a table of means. A proportion's interval stays in (0, 1)."""
        check_level(level)
        error = np.sqrt(self.estimates(encoding).variance)
        margin = ndtri((1 + level) / 2) * error / encoding.scale
        low, high = self._moved(np.array([-margin, margin]), encoding)
        estimate = encoding.restore(self.mean)
        return {"estimate": estimate, "std_error": error, "conf_low": low, "conf_high": high}

    def sample(self, encoding: Encoding, n_samples: int, rng: np.random.RandomState) -> Array:
        """Return joint draws of the means, with shape (n_samples, n_sums)."""
        roots = self.on_terms, self.on_areas, self.gap[:, None]
        errors = sum(root @ rng.standard_normal((root.shape[1], n_samples)) for root in roots)
        return self._moved(np.transpose(errors), encoding)

    def _moved(self, errors: Array, encoding: Encoding) -> Array:
        binary = encoding.binary
        linear = link(self.mean, binary) + errors / link_slope(self.mean, binary)
        return encoding.restore(inverse_link(linear, binary))


def contrast(
    stack: Stack, variants: Sequence[Array], signs: Array, groups: Groups | None
) -> Estimates:
    """Estimate the sum of predictions at some `variants` of the rows, with one sign per row."""
    if groups is not None:
        sums = sparse.hstack([groups.matrix * column for column in signs.T])
        values = np.vstack(variants)
        return Totals.of(stack, values, stack.predict(values), sums).estimates(stack.encoding)
    found = []
    for rows in chunks(len(signs), _TYPICAL_TERMS):
        each = Groups.each(len(signs[rows]))
        some = [variant[rows] for variant in variants]
        found.append(contrast(stack, some, signs[rows], each)[:2])
    return Estimates(*np.hstack(found))


def slope(
    stack: Stack, seen: Array, position: int, values: Array, groups: Groups | None
) -> Estimates:
    """Estimate the slope in the column whose training values are `seen`."""
    # A number with few values moves at least halfway to the next.
    step = max(_SLOPE_STEP * seen.std(), float(np.median(np.diff(np.unique(seen)))) / 2)
    at = values[:, position]
    # A step that starts within the data ends there too, because trees are flat beyond it.
    inside = (seen.min() <= at) & (at <= seen.max())
    low, high = (
        np.where(inside, end.clip(seen.min(), seen.max()), end) for end in (at - step, at + step)
    )
    signs = np.outer(1 / (high - low), [1, -1])
    return contrast(stack, Change(position, low, high).ends(values), signs, groups)


def calibrated(
    stack: Stack, values: Array, groups: Groups, known: Groups, targets: Array
) -> Totals:
    """Shift predictions on the link scale until the `known` groups' means meet their `targets`.

    A target of NaN leaves its group alone. Each shift is a function of the predictions, so the
    means of `groups` lose the part of their uncertainty that the targets settle.
    """
    binary, sums, free = stack.encoding.binary, known.matrix, np.isnan(targets)
    unshifted = stack.predict(values)
    linear, shifts = link(unshifted, binary), np.zeros(len(targets))
    for _ in range(200):
        predictions = inverse_link(linear + shifts[known.codes], binary)
        slopes = link_slope(predictions, binary)
        step = np.where(free, 0.0, targets - sums @ predictions) / (sums @ slopes)
        shifts += step.clip(-1, 1) if binary else step
        if np.abs(step).max() < 1e-10:
            break
    exposure = sparse.csr_array(
        (groups.weights * slopes, (groups.codes, known.codes)), (groups.n_groups, known.n_groups)
    )
    settled = exposure * (~free / (sums @ slopes))
    # The deep model's errors are on the link scale too, so the shift rescales their effect.
    rescale = slopes / link_slope(inverse_link(linear, binary), binary)
    both = Totals.of(stack, values, unshifted, sparse.vstack([groups.matrix, sums]) * rescale)
    net = both.combine(sparse.hstack([sparse.eye_array(groups.n_groups), -settled]).tocsr())
    return Totals(groups.matrix @ predictions, net.on_terms, net.on_areas, net.gap)
