"""
Does shaming change human rights practice?
==========================================

Prati et al. (2023, Table 1) put the effect of Amnesty International's shaming on next year's
abuses at 0.038 (standard error 0.214), where a linear model finds 0.181 (0.076).
"""

from skgp_social import PanelGPRegressor
from skgp_social.datasets import fetch_shaming

X, y = fetch_shaming(return_X_y=True)
print(PanelGPRegressor(unit="country", time="year").fit(X, y).summary())
