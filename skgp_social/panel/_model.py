"""A fitted panel model, and its estimates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._arrays.groups import Groups, distinct_rows
from .._data import Design
from .._effects import Change, Contrast, EffectModel, Horizon, Identification, Lasting
from .._gp.functional import Functional
from .._gp.posterior import Mixture, Posterior, Roughness
from .._gp.posterior.sandwich import Sandwich
from .._gp.posterior.saving import posterior_record, restore_posterior
from .._inference import Estimates, JointEstimates, SparseRoot
from .._likelihoods import Likelihood, Ordinal
from .._storage import stored
from .._storage.records import Record, field_values
from .._threads import one_thread
from .._typing import Array
from ..kernels._nodes import Product, sum_of
from ._carry_over import passed_filters, series_trend_size, with_free_lags
from ._clusters import sandwich_for
from ._identification import identify
from ._prior import CLUSTER_ROLES, intercept_roles, log_exposure
from ._space import InputSpace

# Behind a link, a slope is a difference over this many standard deviations to either side: short
# beside any length scale, and long enough to keep its digits.
_SLOPE_STEP = 0.01
# Behind a warp, it is over this share of the distance in which the warp bends.
_WARPED_STEP = 0.003


@stored("panel_settings")
@dataclass(frozen=True)
class Settings:
    """The parameters that still matter after the fit. `linear` marks a classical linear model."""

    variance: str
    linear: bool
    random_state: Any


@stored("panel")
@dataclass(frozen=True)
class PanelModel(EffectModel):
    """The latent function is ``offset`` plus a process with this `kernel` and `posterior`.

    In a model that `lasting` returns, `passed` says how far changes have come through each filter.
    """

    design: Design
    settings: Settings
    likelihood: Likelihood
    kernel: Kernel
    offset: float
    log_evidence: float
    space: InputSpace
    posterior: Mixture
    passed: Array | None = None

    counted_roles: ClassVar = {"unit": "Units", "time": "Periods", "cluster": "Clusters"}

    def to_record(self) -> Record:
        """Leave out the features and the factorisations."""
        posteriors = self.posterior.mode, *self.posterior.draws
        return field_values(self) | {
            "space": self.space.layout,
            "posterior": list(map(posterior_record, posteriors)),
        }

    @classmethod
    def from_record(cls, **record: Any) -> Self:
        """Work them out again."""
        design = record["design"]
        with one_thread():
            space = InputSpace.of(design, record["space"])
            model = space.arrange(record["kernel"])
            mode, *draws = (restore_posterior(model, saved) for saved in record["posterior"])
        record.update(space=space, posterior=Mixture(mode, tuple(draws)))
        return cls(**record)

    @property
    def movable(self) -> list[int]:
        schema = self.design.schema
        is_series = set(schema.roles) - {*CLUSTER_ROLES, "exposure"} == {
            "time"
        } and not intercept_roles(self.design)
        return [*schema.covariates, schema.roles["time"]] if is_series else schema.covariates

    def identify(self, position: int, direction: Array) -> Identification:
        return identify(self.space, position, direction, self.settings.linear)

    @property
    def outcomes(self) -> list[Any]:
        is_ordinal = isinstance(self.likelihood, Ordinal)
        return self.design.answers.tolist() if is_ordinal else super().outcomes

    @property
    def has_horizons(self) -> bool:
        return self.space.history is not None

    def carries_over(self, direction: Array) -> bool:
        return any(direction[column] for column in self.space.longest_lags)

    def lasting(
        self, direction: Array, target: Array | None, horizons: Sequence[Horizon], values: Array
    ) -> Iterator[Lasting]:
        columns = [column for column in self.space.longest_lags if direction[column]]
        space, posterior = with_free_lags(self.space, self.posterior, columns, self._trend_size)
        longest = min(self.space.longest_lags[column] for column in columns)
        for horizon in horizons:
            if isinstance(horizon, int) and horizon > longest:
                yield Lasting(None, note=f"no change is followed for more than {longest} periods")
                continue
            passed, applies = passed_filters(
                self.space, direction, target, horizon, longest, values
            )
            yield Lasting(replace(self, space=space, posterior=posterior, passed=passed), applies)

    def latent(self, values: Array) -> JointEstimates:
        """Estimate f at each row."""
        with one_thread():
            found = self.posterior.rows(self.space.values(values))
        found = found.with_mean(self.offset + found.mean)
        return self._with_new_levels(found, values, np.ones(len(values)), None)

    def slope(self, position: int, values: Array, groups: Groups | None) -> JointEstimates:
        at, column = values[:, position], self.schema.feature_columns(position)[0]
        if warps := [warp for warp in self.space.layout.warps if warp.column == column]:
            step = _WARPED_STEP * warps[0].reach(at)
        elif self.likelihood.is_linear:
            return self._estimate(self.space.slopes(values, position, self.passed), groups)
        else:
            step = _SLOPE_STEP * self.design.rows.values[:, position].std()
        return self.signed_sum(Change(position, at - step, at + step).finite_slope(values), groups)

    def contrast(self, contrast: Contrast, groups: Groups | None) -> JointEstimates:
        # A kink matters where all rows take one value. Over a covariate's spread, it evens out.
        variants = contrast.variants
        moved = np.flatnonzero(variants[0][0] != variants[-1][0]).tolist()
        pinned = [i for i in moved if not any(np.ptp(variant[:, i]) for variant in variants)]
        return self.signed_sum(contrast, groups, self.roughness(pinned, groups))

    def roughness(self, positions: Sequence[int], groups: Groups | None) -> Roughness | None:
        """Return what a robust average must allow for, if it sets these covariates to a value."""
        if groups is None or self.settings.variance != "robust":
            return None
        schema = self.design.schema
        numeric = [i for i in positions if i in schema.covariates and not schema.n_categories(i)]
        return Roughness.of(self.posterior.mode, [schema.feature_columns(i)[0] for i in numeric])

    def signed_sum(
        self, contrast: Contrast, groups: Groups | None, roughness: Roughness | None = None
    ) -> JointEstimates:
        """Estimate a contrast of mean outcomes; behind a link, by the delta method."""
        values, variants, signs = contrast
        if self.likelihood.is_linear:
            found = self._estimate(self.space.combination(contrast, self.passed), groups, roughness)
            found = found.with_mean(found.mean + signs[0].sum() * self.offset)
            return self._with_new_levels(found, values, signs.sum(axis=1), groups)
        means, slopes = np.stack([self._mean_at(values, v) for v in variants], axis=-1)
        mean, multiples = (
            (means * signs).sum(axis=-1).ravel(),
            (slopes * signs).reshape(-1, len(variants)),
        )
        # With several answers, the rows stand once for each.
        passed, n_answers = self.passed, len(mean) // len(values)
        if n_answers > 1:
            rows, groups = (
                np.tile(np.arange(len(values)), n_answers),
                groups and groups.repeated(n_answers),
            )
            values, variants = values[rows], [variant[rows] for variant in variants]
            passed = None if passed is None else passed[rows]
        functional = self.space.combination(Contrast(values, variants, multiples), passed)
        found = self._estimate(functional, groups, roughness)
        found = found.with_mean(mean if groups is None else groups.matrix @ mean)
        return self._with_new_levels(found, values, multiples.sum(axis=1), groups)

    def components(self, values: Array) -> dict[str, Estimates]:
        """Split f at these rows into its additive parts."""
        space, model = self.space, self.posterior.mode.solver.model
        by_column = {space.place("unit"): "unit", space.place("time"): "period"}
        names = ["covariates", *(by_column[factor.column] for factor in space.mean.parts.factors)]
        bases = dict(zip(names, space.split_basis(values), strict=True))
        terms: dict[str, list[Product]] = {name: [] for name in names}
        for term in model.shared.terms:
            terms.setdefault(self._component_of(term), []).append(term)
        for term in model.local.terms:
            terms.setdefault("period" if model.block_column is None else "unit", []).append(term)

        found, whole = {}, space.values(values)
        for name, members in terms.items():
            part = replace(whole, basis=bases.get(name, 0 * whole.basis), terms=tuple(members))
            # The periods' part, for one, has only as many values as there are periods.
            read = part.points[0][:, sum_of(*members).columns]
            first, places = distinct_rows(np.hstack([read, part.basis]))
            with one_thread():
                mean, variance, _ = self.posterior.rows(part[first]).take(places).marginal()
            found[name] = Estimates(mean + self.offset * (name == "covariates"), variance)
        return found

    def _component_of(self, term: Product) -> str:
        space = self.space
        if set(term.columns) & set(space.schema.covariate_features) or not term.columns:
            return "covariates"
        if space.place("latitude") in term.columns:
            return "space"
        return "unit" if space.place("unit") in term.columns else "period"

    def _mean_at(self, values: Array, variant: Array) -> tuple[Array, Array]:
        """Return the mean outcome at a `variant` of the rows, and its derivative in f."""
        alone = Contrast.of(values, [variant], [1.0])
        found = self.posterior.rows(self.space.combination(alone, None))
        mean, variance, _ = self._with_new_levels(
            found, values, np.ones(len(values)), None
        ).marginal()
        if self.passed is not None:
            # The lags' wide prior belongs in the interval. Averaging over it would move the
            # estimate.
            mean = self.posterior.means(self.space.combination(alone, self.passed))
        return self.likelihood.average_mean(
            self.offset + log_exposure(self.schema, values) + mean, variance
        )

    def _estimate(
        self, functional: Functional, groups: Groups | None, roughness: Roughness | None = None
    ) -> JointEstimates:
        if groups is None:
            return self.posterior.rows(functional)
        return self.posterior.averages(functional, groups, self._sandwich, roughness)

    @cached_property
    def _trend_size(self) -> float:
        """What scales a single series' random walk, which only robust intervals allow for."""
        is_robust = self.settings.variance == "robust"
        return series_trend_size(self.space, self.posterior.mode) if is_robust else 0.0

    @cached_property
    def _sandwich(self) -> Callable[[Posterior], Sandwich] | None:
        model, settings = self.posterior.mode.solver.model, self.settings
        return sandwich_for(self.space, model, settings.variance, settings.linear)

    def _with_new_levels(
        self, found: JointEstimates, values: Array, multiples: Array, groups: Groups | None
    ) -> JointEstimates:
        """Add the error in new units' and periods' covariate means, to these `multiples` of f."""
        if not multiples.any():
            return found
        variances, draws = self.space.new_level_variances(values, self.posterior.mode.fit.beta)
        if not variances.any():
            return found
        loadings = sparse.csr_array((multiples * variances**0.5, (np.arange(len(draws)), draws)))
        root = SparseRoot.of(loadings if groups is None else groups.matrix @ loadings)
        return found.with_part("new_levels", root)
