"""Labels and dates as Stata, spreadsheets and other frame libraries hand them over."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.utils import get_tags

from skgp_social import PanelGPRegressor
from skgp_social.datasets import fetch_senate, make_panel

X, y = make_panel(n_units=10, n_periods=8, random_state=0)
LEVELS = ["none", "some", "many"]
SIZES = np.take(LEVELS, X.index % 7 % 3)


def effects(X, **params):
    return (
        PanelGPRegressor.linear("fixed", "unit", "time", **params)
        .fit(X, y.array)
        .marginal_effects()
    )


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_a_declared_order_sets_the_reference(library):
    table = X.assign(k=pd.Categorical(SIZES, LEVELS, ordered=True))
    table = {
        "pandas": table,
        "polars": pl.from_pandas(X).with_columns(k=pl.Series(SIZES, dtype=pl.Enum(LEVELS))),
        "arrow": pa.Table.from_pandas(table),
    }[library]
    found, by_name = effects(table), effects(X.assign(k=SIZES))
    assert list(found["contrast"][2:]) == ["some - none", "many - none"]
    assert found["estimate"][3] == pytest.approx(-by_name["estimate"][2])


@pytest.mark.parametrize("odd", ["some.", "\uff53ome", "so\u200bme", "so\x00me", " 'some'"])
def test_a_stray_spelling_is_named(odd):
    with pytest.raises(ValueError, match="'k' has both"):
        effects(X.assign(k=np.where(X.index == 1, odd, SIZES)))


def test_signs_that_carry_meaning_are_kept():
    assert len(effects(X.assign(k=np.take(["A+", "A-", "A"], X.index % 7 % 3)))) == 4


def test_a_partly_labelled_number_is_named():
    children = pd.Categorical.from_codes(X.index % 4, ["None", 1, 2, "3 or more"], ordered=True)
    with pytest.raises(ValueError, match="convert_categoricals=False"):
        effects(X.assign(children=children))


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y", "%B %d, %Y", "%Y/%m/%d"]
)
def test_dates_that_can_be_read_one_way(layout):
    dates = pd.Series(pd.date_range("2020-05-03", periods=8, freq="9D")[X["time"]])
    model = PanelGPRegressor()
    expected = model.fit(dates.to_frame("time"), y).predict(dates[:1].to_frame("time"))
    text = dates.dt.strftime(layout).to_frame("time")
    assert_allclose(model.fit(text, y).predict(text[:1]), expected)
    assert model.marginal_effects(variables="time")["contrast"].item() == "dY/dX per year"


def test_nulls_stay_missing_and_long_ids_stay_apart():
    with pytest.raises(ValueError, match=r"missing .* in 'k' \(1\)"):
        effects(pa.Table.from_pandas(X.assign(k=pd.Categorical([None, *SIZES[1:]]))))
    ids = pl.Series([None, *(2**62 + X["unit"][1:])], dtype=pl.Int64)
    found = effects(pl.from_pandas(X).with_columns(unit=ids), missing="drop")
    expected = effects(X.assign(unit=X["unit"].mask(X.index == 0)), missing="drop")
    assert_allclose(found["estimate"], expected["estimate"])
    assert [
        get_tags(PanelGPRegressor(missing=m)).input_tags.allow_nan for m in ("raise", "drop")
    ] == [False, True]


def test_the_home_folder_is_expanded(real_data, monkeypatch):
    monkeypatch.setenv("HOME", str(real_data.resolve().parent))
    assert len(fetch_senate(data_home=f"~/{real_data.resolve().name}").data) == 1297
