"""Awkward designs, and treatments as people code them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skgp_social import GPDifferenceInDifferences, effects_table
from skgp_social.datasets import make_did
from skgp_social.plots import CounterfactualDisplay, EventStudyDisplay, TreatmentDisplay

X, y = make_did(random_state=1)


def effect(X=X, y=y, **params):
    model = GPDifferenceInDifferences("unit", "time", "treated", **params).fit(X, y)
    return model.first_difference().iloc[0]


def numbers(row):
    return [row.estimate, row.std_error]


@pytest.mark.parametrize(
    "labels", [(False, True), ("no", "yes"), ("z", "a"), ("control", "EDR"), (1, 2)]
)
def test_two_labels_are_a_treatment(labels):
    assert_allclose(
        numbers(effect(X.assign(treated=np.take(labels, X["treated"])))), numbers(effect())
    )


def test_years_of_adoption_get_the_repair():
    with pytest.raises(ValueError, match=r"dates of adoption, use X\['treated'\] <= X\['time'\]"):
        effect(X.assign(treated=2004 * (X["unit"] % 2)))


def test_a_group_indicator_is_no_treatment():
    with pytest.raises(ValueError, match="never seen untreated"):
        effect(X.assign(treated=X["unit"] % 2))


def test_rows_without_a_counterfactual_are_counted_and_named():
    adopters = X[X["unit"] % 5 < 3].assign(treated=lambda X: X["treated"] | (X["unit"] == 7))
    row = effect(adopters, y[adopters.index])
    assert "16 treated rows in 1 unit(s) that are never seen untreated (7)" in row.note
    assert "4 period(s) with no untreated unit to compare (12, 13, 14, 15)" in row.note
    kept = adopters.query("unit != 7 and time < 12")
    assert row.estimate == pytest.approx(effect(kept, y[kept.index]).estimate, abs=0.03)


@given(st.integers(0, len(X) - 1), st.integers(-6, 6))
def test_order_scale_and_one_missing_row_barely_matter(row, power):
    whole, shuffled = effect(), X.assign(unit=-X["unit"]).sample(frac=1, random_state=row)
    scaled = effect(shuffled, 10.0**power * (y[shuffled.index] + 50))
    assert_allclose(numbers(scaled), 10.0**power * np.array(numbers(whole)), rtol=1e-5)
    assert effect(X.drop(row), y.drop(row)).estimate == pytest.approx(
        whole.estimate, abs=0.3 * whole.std_error
    )


def test_gaps_in_dates_are_real_time():
    dated = X.assign(time=pd.date_range("1990", periods=16, freq="YS")[X["time"]])[X["time"] != 13]
    model = GPDifferenceInDifferences("unit", "time", "treated").fit(dated, y[dated.index])
    table = model.first_difference(by=["cohort", "event_time"])
    assert list(table[table["cohort"] == "2002"]["event_time"]) == [0, 2, 3]


def test_carry_over_keeps_rows_out_of_the_controls():
    X, y = make_did("reversals", n_units=100, random_state=0)
    lingering = (X.groupby("unit")["treated"].shift(2) == 1) & (X["treated"] == 0)
    for carry_over in (None, 2):
        found = (effect(X, y + size * lingering, carry_over=carry_over) for size in (0, 5))
        assert_allclose(*map(numbers, found))


def test_several_rows_per_cell_are_averaged():
    rng, twice = np.random.default_rng(0), pd.concat([X, X], ignore_index=True)
    noise = rng.normal(size=len(X))
    assert_allclose(
        numbers(effect(twice, np.r_[y + noise, y - noise])), numbers(effect()), rtol=1e-6
    )


def test_covariates_that_the_design_absorbs_change_nothing():
    more = X.assign(size=np.sin(X["unit"]), prices=X["time"] ** 2)
    model = GPDifferenceInDifferences("unit", "time", "treated").fit(more, y)
    assert model.marginal_effects()["note"].str.contains("absorb").all()
    assert_allclose(numbers(model.first_difference().iloc[0]), numbers(effect()), rtol=1e-6)


def test_bad_designs_are_named():
    with pytest.raises(ValueError, match="must hold whole units"):
        effect(X.assign(state=X.index % 3), cluster="state")
    with pytest.raises(ValueError, match="only part of the rows are treated"):
        effect(X.assign(time=X["time"] // 3))
    with pytest.raises(ValueError, match="limit is 1,500"):
        effect(*make_did(n_units=4, n_periods=1600))


def test_plots_and_tables_show_the_numbers():
    model = GPDifferenceInDifferences("unit", "time", "treated").fit(X, y.rename("$wage$"))
    drawn = EventStudyDisplay.from_estimator(model)
    assert_allclose(
        drawn.ax_.lines[2].get_ydata(), model.first_difference(by="event_time")["estimate"]
    )
    assert CounterfactualDisplay.from_estimator(model).ax_.get_ylabel() == "$wage$"
    assert (TreatmentDisplay.from_estimator(model).table == "treated").sum().sum() == X[
        "treated"
    ].sum()
    assert f"{effect().estimate:.3f}" in str(effects_table(model))
