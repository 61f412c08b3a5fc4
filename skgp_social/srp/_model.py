"""A fitted stack: its estimates of means and of effects."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from .._arrays.groups import Groups
from .._data import Design, Schema, listing
from .._data.tables import as_table
from .._effects import Change, Contrast, EffectModel, Identification
from .._inference import JointEstimates, check_level
from .._reporting import labelled_table
from .._resources import chunks
from .._storage import stored
from .._typing import Array, Key, TableLike
from ._calibration import calibrated, calibrated_shares
from ._population import Population
from ._stack import Stack

# Trees and neighbours are step functions, so a slope is a difference over this many standard
# deviations to either side.
_SLOPE_STEP = 0.25
# About as many floats as a row's loadings on the deep model's terms take.
_TYPICAL_TERMS = 256


@stored("stacked_model")
@dataclass(frozen=True)
class StackModel(EffectModel):
    """The survey, the `stack`, and the default seed for draws."""

    design: Design
    stack: Stack
    random_state: Any

    counted_roles: ClassVar = {"area": "Areas", "cluster": "Clusters"}

    @property
    def schema(self) -> Schema:
        return self.stack.encoding.schema

    def default_weights(self, X: TableLike | None) -> Any:
        # A frame's cells differ in size, so a plain average over its rows would mislead.
        if X is None:
            return super().default_weights(X)
        table, names = as_table(X), self.schema.names
        others = table.select_dtypes("number").drop(columns=names, errors="ignore")
        if "count" in others:
            return "count"
        sizes = [name for name in others if (others[name] >= 0).all() and others[name].max() > 1]
        is_frame = len(table) > 1 and not table.duplicated(table.columns.intersection(names)).any()
        if sizes and is_frame and len(table) != len(self.design.rows.kept):
            raise ValueError(
                f"X looks like a frame of cells, whose sizes may be in {listing(sizes)}. Name that "
                "column with weights=, or leave it out to count each row once."
            )
        return None

    def identify(self, position: int, direction: Array) -> Identification:
        schema, encoding = self.design.schema, self.stack.encoding
        features = np.array(schema.covariate_features, int)
        if len(hidden_by := encoding.span.confounders(direction[features])):
            return Identification.collinear(schema, position, features[hidden_by])
        if any(p.of_area and p.position == position for p in encoding.predictors):
            return Identification(
                note="never varies within an area: only differences between areas inform it"
            )
        return Identification()

    def contrast(self, contrast: Contrast, groups: Groups | None) -> JointEstimates:
        if groups is None:

            def at_rows(rows: slice) -> JointEstimates:
                some = contrast.at(rows)
                return self.contrast(some, Groups.each(len(some.values)))

            n_rows, n_outcomes = len(contrast.values), max(self.stack.encoding.n_answers, 1)
            pieces = list(chunks(n_rows, n_outcomes * _TYPICAL_TERMS))
            found = JointEstimates.in_chunks(at_rows, pieces)
            if n_outcomes == 1:
                return found
            places = np.arange(n_outcomes * n_rows).reshape(n_outcomes, n_rows)
            return found.take(
                np.argsort(np.concatenate([places[:, rows] for rows in pieces], axis=None))
            )
        scaled = self.stack.encoding.scale * contrast.signs
        sums = sparse.hstack([groups.matrix * signs for signs in scaled.T], "csr")
        values = np.vstack(contrast.variants)
        return self.stack.totals(
            values, self.stack.predict(values), self.stack.for_each_answer(sums)
        )

    def slope(self, position: int, values: Array, groups: Groups | None) -> JointEstimates:
        seen, at = self.design.rows.values[:, position], values[:, position]
        # A number with few values moves at least halfway to the next.
        step = max(_SLOPE_STEP * seen.std(), float(np.median(np.diff(np.unique(seen)))) / 2)
        # A step that starts within the data ends there too, because trees are flat beyond it.
        inside = (seen.min() <= at) & (at <= seen.max())
        low, high = (
            np.where(inside, end.clip(seen.min(), seen.max()), end)
            for end in (at - step, at + step)
        )
        return self.contrast(Change(position, low, high).finite_slope(values), groups)

    def population(self, frame: TableLike, count: Key) -> Population:
        """Read a census frame."""
        self.require_variation()
        return Population.of(frame, count, self.design, self.stack.encoding)

    def means(self, population: Population, groups: Groups, calibrate_to: Any) -> JointEstimates:
        """Estimate the groups' means of the standardised outcome."""
        stack, values = self.stack, population.rows.values
        if calibrate_to is None:
            return stack.totals(values, stack.predict(values), stack.for_each_answer(groups.matrix))
        if stack.encoding.n_answers:
            return calibrated_shares(stack, values, groups, *population.known_shares(calibrate_to))
        return calibrated(stack, values, groups, *population.targets(calibrate_to))

    def mean_columns(self, means: JointEstimates, level: float) -> dict[str, Array]:
        """Return the columns of a table of `means`. A proportion's interval stays in (0, 1)."""
        check_level(level)
        encoding, error = self.stack.encoding, np.sqrt(means.marginal().variance)
        margin = ndtri((1 + level) / 2) * error
        low, high = self.with_errors(means.mean, np.array([-margin, margin]))
        return {
            "estimate": encoding.restore(means.mean),
            "std_error": encoding.scale * error,
            "conf_low": low,
            "conf_high": high,
        }

    def by_group(self, labels: pd.DataFrame, numbers: dict[str, Any]) -> pd.DataFrame:
        """Lay out `numbers`, which run through the groups for each answer, a group at a time."""
        if not self.outcomes:
            return labelled_table({}, labels, numbers)
        table = labelled_table({"outcome": self.outcomes}, labels, numbers)
        table.insert(labels.shape[1], "outcome", table.pop("outcome"))
        return table.iloc[np.argsort(table.index % len(labels), kind="stable")].reset_index(
            drop=True
        )

    def with_errors(self, means: Array, errors: Array) -> Array:
        """Add `errors` to standardised `means` on the link scale, in the outcome's units."""
        likelihood = self.stack.encoding.likelihood
        latent = likelihood.link(means) + errors / likelihood.mean_slope(means)
        return self.stack.encoding.restore(likelihood.mean(latent))
