"""
Accountability and infant mortality
===================================

Prati et al. (2023, Table 2) report an effect of accountability of -4.34 (standard error 0.35)
under fixed effects, and of -4.29 (0.38) under a Gaussian process.

We reproduce the first estimate. Its standard error is about four times as large once it is
clustered by country. **We do not reproduce the second**: a converged fit puts the effect near
zero in the same period. Nor does it build: the sustained effect is far less precise, but its
interval excludes -4.3 too. So carry-over does not explain the gap. Our model asks whether mortality
bends away from a country's own path after accountability changes. Fixed effects compare decades,
and cannot tell accountability from anything else that drifts within a country. The authors' public
notebook starts at the linear solution and stops after 50 steps.

The fit takes a minute or two.
"""

import matplotlib.pyplot as plt

from skgp_social import PanelGPRegressor, effects_table
from skgp_social.datasets import fetch_infant_mortality
from skgp_social.plots import ResponsePathDisplay, SpatialDisplay

X, y = fetch_infant_mortality(coords=True, return_X_y=True)
roles = {"unit": "country_name", "time": "year", "coords": ("latitude", "longitude")}
fits = {
    "fixed effects": PanelGPRegressor.linear("fixed", **roles).fit(
        X.astype({"violence_domestic": "category"}), y
    ),
    "Gaussian process": PanelGPRegressor(**roles).fit(X, y),
}
print(
    effects_table({n: fit.marginal_effects(variables="Accountability") for n, fit in fits.items()})
)

ResponsePathDisplay.from_estimator(fits["Gaussian process"], "Accountability", horizon=range(21))

# %%
# Their Figure 4 maps 1986, and shows the Gaussian process much nearer to the data than the linear
# model. We find that too, for the outcome. These are fitted values, though, and with a trend per
# country a close fit is no evidence of a good model.

rows = X["year"] == 1986
figure, axes = plt.subplots(3, figsize=(7, 9), layout="constrained")
observed = X.loc[rows, ["latitude", "longitude"]].assign(value=y[rows])
SpatialDisplay(observed, "Observed").plot(axes[0]).ax_.set_title("Infant mortality, 1986")
for ax, (name, fit) in zip(axes[1:], fits.items(), strict=True):
    SpatialDisplay.from_estimator(fit, X[rows], ax=ax).ax_.set_title(name)
    ax.collections[0].set_clim(axes[0].collections[0].get_clim())
