"""
Five policies
=============

Well-known studies, each with a different design.
"""

from skgp_social import GPDifferenceInDifferences, datasets
from skgp_social.plots import CounterfactualDisplay, EventStudyDisplay, TreatmentDisplay

# %%
# One treated unit: California's tobacco programme
# ------------------------------------------------
# Synthetic difference-in-differences gives -15.6 packs a year (Arkhangelsky et al. 2021). Fixed
# effects give -27.3, because California's sales were already falling faster than most.

model = GPDifferenceInDifferences("State", "Year", "treated")
model.fit(*datasets.fetch_california(return_X_y=True))
print(model.robustness().round(2).to_string())
CounterfactualDisplay.from_estimator(model)

# %%
# Counties within states: the minimum wage
# ----------------------------------------
# Callaway and Sant'Anna's estimator gives -0.040, with a standard error of 0.012 by county. States
# set the wage, and clustering by state nearly doubles that.

model = GPDifferenceInDifferences("countyreal", "year", "treated", cluster="state")
print(model.fit(*datasets.fetch_mpdta(return_X_y=True)).summary())

# %%
# Four cohorts: registration on election day
# ------------------------------------------
# As Xu (2017) found, turnout rose by about five points, and mostly in the first states to adopt.

model = GPDifferenceInDifferences("abb", "year", "policy_edr")
print(model.fit(*datasets.fetch_turnout(return_X_y=True)).summary())
EventStudyDisplay.from_estimator(model)

# %%
# Reversals and missing years: democracy
# --------------------------------------
# The test of the earlier periods rejects: incomes dip before countries democratise, as Acemoglu et
# al. (2019) stress. A recovery from that dip passes for an effect, so we set five years aside too.

X, y = datasets.fetch_democracy(return_X_y=True)
for anticipation in (0, 5):
    model = GPDifferenceInDifferences(
        "wbcode2", "year", "dem", anticipation=anticipation, carry_over=5
    )
    print(model.fit(X, y).summary())
TreatmentDisplay.from_estimator(model)

# %%
# One series: seat belts
# ----------------------
# The law applied to front seats, so casualties in rear seats are a control series.

model = GPDifferenceInDifferences(time="month", treatment="law")
print(model.fit(*datasets.fetch_seat_belts(return_X_y=True)).first_difference(scale="relative"))
CounterfactualDisplay.from_estimator(model)
