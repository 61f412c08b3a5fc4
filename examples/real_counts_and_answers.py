"""
Patents, arthritis and shaming
==============================

A count, and two ordered outcomes.
"""

from skgp_social import PanelGPCountRegressor, PanelGPOrdinalClassifier, datasets
from skgp_social.plots import EffectsDisplay

# %%
# Research and patents
# --------------------
# Spending is in logs, so effects on the log scale are elasticities. Hall, Griliches and Hausman
# (1986) found most of the response in the same year.

patents = PanelGPCountRegressor("obsno", "year").fit(*datasets.fetch_patents(return_X_y=True))
print(patents.marginal_effects(scale="log").round(3).to_string())

# %%
# A drug for arthritis
# --------------------
# The drug was assigned at random and never changes, so only differences between patients inform its
# effect, and it has one horizon.

trial = PanelGPOrdinalClassifier("id", "time").fit(*datasets.fetch_arthritis(return_X_y=True))
print(trial.marginal_effects(variables="drug").drop(columns="note").round(3).to_string())
EffectsDisplay.from_estimator(trial, variables="drug")

# %%
# Shaming
# -------
# The index of abuses has nine steps, which Prati et al. (2023) treat as a number.

shaming = PanelGPOrdinalClassifier("country", "year").fit(*datasets.fetch_shaming(return_X_y=True))
print(shaming.marginal_effects(variables="AIShame", horizon=0).round(3).to_string())
