"""
Does shaming change human rights practice?
==========================================

Prati et al. (2023, Table 1) put the effect of Amnesty International's shaming on next year's
abuses at 0.038 (standard error 0.214), where a linear model with a lag finds 0.181 (0.076).

We agree that the effect vanishes once each country has its own trend. Nor does it arrive later: the
sustained effect is no larger, so carry-over does not explain the linear model's result. Our
standard error in the same period is about a third of theirs. It is that of the average effect, and
includes the covariance of the two predictions, which their appendix leaves out.
"""

from skgp_social import PanelGPRegressor, effects_table
from skgp_social.datasets import fetch_shaming
from skgp_social.model_selection import LastPeriodsSplit

shaming = fetch_shaming()
X, y = shaming.data, shaming.target
model = PanelGPRegressor(unit="country", time="year").fit(X, y)
print(model.summary())

lagged = X.assign(lag=shaming.frame["PIRI"], year=X["year"].astype("category"))
linear = PanelGPRegressor.linear("pooled", "country").fit(lagged, y)
fits = {"linear, with a lag": linear, "Gaussian process": model}
print(
    effects_table({name: fit.marginal_effects(variables="AIShame") for name, fit in fits.items()})
)

# %%
# The response of a country that is shamed year after year:

from skgp_social.plots import ResponsePathDisplay, UnitTrendsDisplay

ResponsePathDisplay.from_estimator(model, "AIShame")

# %%
# Their Figure 2 shows four countries' paths. Our bands are for new observations, and so wider.

UnitTrendsDisplay.from_estimator(model, X, y, units=["CHINA", "TURKEY", "IRAN", "S-AFRICA"])

# %%
# Their Figure 3 forecasts the last five years of 30 countries. We draw our own 30.

splitter = LastPeriodsSplit("country", "year", n_periods=5, n_units=30, random_state=0)
train, test = next(splitter.split(X))
model.fit(X.iloc[train], y.iloc[train])
mean, std = model.predict(X.iloc[test], return_std=True, include_noise=True)
errors = y.iloc[test] - mean
print(f"RMSE {(errors**2).mean() ** 0.5:.2f}, coverage {(errors.abs() < 1.96 * std).mean():.0%}")
UnitTrendsDisplay.from_estimator(model, X, y, units=X["country"].iloc[test].unique()[:6])
