"""Ways to read a fitted panel model, beyond its average effects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._arrays.groups import distinct_rows
from .._design import plain
from .._effects import Change, Estimates, Summary
from .._threads import one_thread
from .._typing import Key, TableLike
from ..kernels._nodes import Product, sum_of
from ._base import PanelGP
from ._report import describe_solver, panel_facts

_TESTS = ["statistic", "p_value"]


class ReadablePanelGP(PanelGP):
    """Adds components, response curves, second differences and the facts of a summary."""

    def components(self, X: TableLike | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """Split f into its additive parts, each with a pointwise band.

        Parameters
        ----------
        X : data frame or array, optional
            By default, the training rows.
        level : float, default=0.95

        Returns
        -------
        pandas.DataFrame
            Under the index of `X`, once per ``component``: "covariates" (with the overall
            level), "unit" (intercepts and trends), "period" and "space". The estimates add up
            to f, which for the classifier is the log odds.
        """
        check_is_fitted(self)
        audience, space = self._audience(X, None, False, None), self.space_
        values, model = audience.rows.values, self.posterior_.mode.solver.model
        by_column = {space.place("unit"): "unit", space.place("time"): "period"}
        names = ["covariates", *(by_column[factor.column] for factor in space.mean.parts.factors)]
        bases = dict(zip(names, space.mean.split_basis(space.schema.expand(values)), strict=True))
        terms: dict[str, list[Product]] = {name: [] for name in names}
        for term in model.shared.terms:
            terms.setdefault(self._component_of(term), []).append(term)
        if model.local.terms:
            terms.setdefault("unit", []).extend(model.local.terms)

        found, whole = [], space.values(values)
        for name, members in terms.items():
            part = replace(whole, basis=bases.get(name, 0 * whole.basis), terms=tuple(members))
            # The periods' part, for one, has only as many values as there are periods.
            read = part.points[0][:, sum_of(*members).columns]
            first, places = distinct_rows(np.hstack([read, part.basis]))
            with one_thread():
                mean, variance = np.array(self.posterior_.pointwise(part[first]))[:, places]
            found.append(Estimates(mean + self.offset_ * (name == "covariates"), variance))
        return audience.table({"component": list(terms)}, found, level).drop(columns=_TESTS)

    def response_curve(
        self,
        variable: Key,
        values: Sequence[Any] | None = None,
        X: TableLike | None = None,
        *,
        by: Any = None,
        level: float = 0.95,
        weights: Any = None,
    ) -> pd.DataFrame:
        """Estimate the average outcome with one covariate set to each of some values.

        Parameters
        ----------
        variable : str or int
        values : sequence, optional
            By default its levels, or 25 points across the middle 98% of the training data.
        X, by, level, weights
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            One row per ``value`` and group.
        """
        check_is_fitted(self)
        position, audience = self._position(variable), self._audience(X, by, True, weights)
        self._verdict(self._default_changes(position)[0][0])
        column, seen = self.design_.schema.columns[position], self.design_.rows.values[:, position]
        if values is not None:
            grid = column.encode_values(values)
        elif len(grid := np.unique(seen)) > 25 and not self.design_.schema.n_categories(position):
            grid = np.linspace(np.quantile(seen, 0.01), np.quantile(seen, 0.99), 25)
        rows = audience.rows.values
        with one_thread():
            variants = (Change(position, point, point).ends(rows)[:1] for point in grid)
            kinks = self._kinks([position], audience.groups)
            found = [self._sum(rows, v, np.ones(1), audience.groups, kinks) for v in variants]
        head = {
            "term": [column.name] * len(grid),
            "value": column.decode(grid) if values is None else list(values),
        }
        table = audience.table(head, found, level).drop(columns=_TESTS)
        if self.design_.binary:
            table[["conf_low", "conf_high"]] = table[["conf_low", "conf_high"]].clip(0, 1)
        return table

    def second_difference(
        self,
        first: tuple[Key, Any, Any],
        second: tuple[Key, Any, Any],
        X: TableLike | None = None,
        *,
        by: Any = None,
        average: bool = True,
        level: float = 0.95,
        weights: Any = None,
    ) -> pd.DataFrame:
        """Estimate an interaction: how one first difference changes with another covariate.

        Parameters
        ----------
        first, second : (variable, low, high)
            The result is the first difference of `first` with `second` at its high value, minus
            that with `second` at its low one.
        X, by, average, level, weights
            As in `marginal_effects`.

        Returns
        -------
        pandas.DataFrame
            As from `marginal_effects`.
        """
        check_is_fitted(self)
        schema, changes = self.design_.schema, []
        for variable, *ends in (first, second):
            position = self._position(variable)
            changes.append(Change(position, *schema.columns[position].encode_values(ends)))
            self._verdict(changes[-1])
        if changes[0].position == changes[1].position:
            raise ValueError("A second difference needs two different covariates.")
        audience = self._audience(X, by, average, weights)
        rows = audience.rows.values
        corners = [corner for side in changes[1].ends(rows) for corner in changes[0].ends(side)]
        with one_thread():
            found = self._sum(rows, corners, np.array([1.0, -1.0, -1.0, 1.0]), audience.groups)
        head = {
            "term": [" x ".join(str(schema.names[change.position]) for change in changes)],
            "contrast": [
                " x ".join(f"({plain(hi)} - {plain(lo)})" for _, lo, hi in (first, second))
            ],
        }
        return audience.table(head, [found], level)

    def _report(self, title: str, effects: pd.DataFrame) -> Summary:
        solver, facts = self.posterior_.mode.solver, panel_facts(self.design_)
        if len(self.space_.cuts):
            facts["Long units"] = (
                f"cut into {len(self.space_.cuts) + 1} independent stretches of time"
            )
        clusters = "row" if solver.model.block_column is None else "unit"
        robust = f"the larger of the posterior variance and the variance clustered by {clusters}"
        variance = robust if self.variance == "robust" else "the posterior variance"
        integrated = len(self.posterior_.members) > 1
        facts |= {
            "Mean": self.mean,
            "Kernel": str(self.kernel_),
            "Solver": describe_solver(solver),
            "Hyperparameters": "integrated out" if integrated else "at their mode",
            "Log evidence": f"{self.log_marginal_likelihood_value_:,.2f}",
            "BIC": f"{self.bic_:,.2f}",
            "Intervals": f"95%, from {variance}",
        }
        return Summary(title, facts, {"Average effects": effects})

    def _component_of(self, term: Product) -> str:
        space = self.space_
        if set(term.columns) & set(space.schema.covariate_features) or not term.columns:
            return "covariates"
        if space.place("latitude") in term.columns:
            return "space"
        return "unit" if space.place("unit") in term.columns else "period"
