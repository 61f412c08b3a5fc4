"""Data as researchers bring it, for every estimator and every frame library."""

import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

from skgp_social import (
    GPRegressionDiscontinuity,
    PanelGPClassifier,
    PanelGPRegressor,
    StackedRegressionPoststratifier,
)

ESTIMATORS = [
    PanelGPRegressor("id", "year"),
    PanelGPClassifier("id", "year"),
    GPRegressionDiscontinuity("x", cluster="id"),
    StackedRegressionPoststratifier("id", cv=2, random_state=0),
]
LIBRARIES = {"pandas": lambda frame: frame, "polars": pl.from_pandas}
libraries = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


class Case(NamedTuple):
    estimator: object
    X: pd.DataFrame
    y: pd.Series
    effects: pd.DataFrame

    def fit(self, X=None, y=None, weights=None, **params):
        model = clone(self.estimator).set_params(**params)
        return model.fit(self.X if X is None else X, self.y if y is None else y, weights)

    def check(self, model, scale=1.0):
        assert_allclose(effects(model) / scale, self.effects, rtol=1e-4, atol=1e-6)


def effects(model):
    table = model.marginal_effects(variables=["z", "flag", "kind"], horizon=0)
    return table[["estimate", "std_error"]]


@pytest.fixture(scope="module", params=ESTIMATORS, ids=lambda e: type(e).__name__)
def case(request):
    rng, n = np.random.default_rng(0), 144
    X = pd.DataFrame({"id": np.arange(n) // 8, "year": np.arange(n) % 8})
    # Eighths are exact in float32, in text and in spreadsheets.
    x, z = np.round(8 * rng.normal(size=(2, n))) / 8
    X = X.assign(x=x, z=z, flag=rng.integers(2, size=n), kind=rng.choice(["a", "b", "é"], n))
    y = np.round(8 * (np.sin(x) + z + X["flag"] + (x >= 0) + rng.normal(size=n))).rename("y") / 8
    y = (y > 1).astype(int) if is_classifier(request.param) else y
    return Case(request.param, X, y, effects(clone(request.param).fit(X, y)))


def through(writer, reader, **options):
    def round_trip(data):
        file = io.BytesIO()
        getattr(data, writer)(file, **options)
        return reader(io.BytesIO(file.getvalue()))

    return round_trip


def with_empty_rows(data):
    return data.reindex([*data.index[:9], -1, *data.index[9:], -2, -3]).reset_index(drop=True)


SAME_AS_CLEAN = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda d: d.astype(object),
    "narrow": lambda d: d.astype({"x": "float32", "z": "float32", "flag": bool, "id": "uint8"}),
    "categories": lambda d: d.astype({"id": "category", "flag": "category"}),
    "unused categories": lambda d: d.assign(kind=pd.Categorical(d["kind"], list("zabé"))),
    "text ids": lambda d: d.assign(id=[f"Ελλάδα {99 - i}" for i in d["id"]]),
    "calendar years": lambda d: d.assign(year=d["year"] + 2000),
    "columns reordered": lambda d: d[d.columns[::-1]],
    "duplicated index": lambda d: d.set_axis([7] * len(d)),
    "empty rows": with_empty_rows,
    "csv": through("to_csv", pd.read_csv, index=False),
    "excel": lambda d: through("to_excel", pd.read_excel, index=False)(with_empty_rows(d)),
    "stata": lambda d: through("to_stata", pd.read_stata, write_index=False, version=118)(
        d.astype({"kind": "category"})
    ),
    "parquet": through("to_parquet", pd.read_parquet),
}


@libraries
@pytest.mark.parametrize("untidy", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_same_as_clean(case, untidy, convert):
    data = convert(untidy(case.X.assign(y=case.y)))
    X = data[[name for name in data.columns if name != "y"]]
    case.check(case.fit(X, data["y"]))


def test_an_array_with_positions(case):
    roles = {
        k: list(case.X).index(v)
        for k, v in case.estimator.get_params().items()
        if v in list(case.X)
    }
    table = case.fit(case.X.to_numpy(), **roles).marginal_effects(variables=[3, 4, 5], horizon=0)
    assert_allclose(table[["estimate", "std_error"]], case.effects, rtol=1e-4, atol=1e-6)


def test_ids_in_the_index_and_awkward_names(case):
    X = case.X.rename(columns={"id": "the i.d"}).set_index("the i.d")
    roles = {k: "the i.d" for k, v in case.estimator.get_params().items() if v == "id"}
    case.check(case.fit(X, case.y.to_numpy(), **roles))


@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_row_order_does_not_matter(case, seed):
    rows = np.random.default_rng(seed).permutation(len(case.y))
    case.check(case.fit(case.X.iloc[rows], case.y.iloc[rows]))


@settings(max_examples=4)
@given(power=st.sampled_from([-6, 6]) | st.integers(-6, 6))
def test_units_of_measure_do_not_matter(case, power):
    stretch = 1.0 if is_classifier(case.estimator) else 10.0**power
    X = case.X.assign(x=case.X["x"] / 10.0**power, z=case.X["z"] / 10.0**power)
    model = case.fit(X, case.y * stretch + 1000 * stretch)
    case.check(model, stretch * np.array([[10.0**power], [1], [1], [1]]))


def test_weights_count_only_in_ratio_and_zero_removes_a_row(case):
    weights = np.resize([1.0, 2.5, 0.0, 1.5, 1.0], len(case.y))
    used = weights > 0
    spoilt = case.X.assign(z=case.X["z"].where(used))
    assert_allclose(
        effects(case.fit(spoilt, weights=1000 * weights)),
        effects(case.fit(case.X[used], case.y[used], weights[used])),
        rtol=1e-4,
    )


def test_a_prediction_ignores_the_other_rows(case):
    model, many = case.fit(), case.X.sample(2000, replace=True, random_state=0)
    many = many.assign(id=np.arange(2000) % 50)[::-1]
    predict = getattr(model, "predict_proba", model.predict)
    assert_allclose(predict(many[:1]), predict(many)[:1], rtol=1e-9)
    assert_allclose(predict(many[many.columns[::-1]][:1]), predict(many[:1]))


def test_dropping_counts_rows_and_keeps_the_alignment(case):
    X = case.X.assign(z=case.X["z"].mask(case.X.index == 3)).set_axis(case.X.index + 100)
    model = case.fit(X, case.y.to_numpy(), missing="drop")
    rows = model.marginal_effects(variables="flag", average=False)
    assert rows.index.equals(X.index)
    assert list(rows.index[rows["estimate"].isna()]) == [103]
    assert list(np.flatnonzero(pd.isna(model.predict(X)))) == [3]
    assert model.score(X, case.y.array) == model.score(X.drop(103), case.y.drop(3).array) > 0.3
    assert "1 incomplete rows dropped" in str(model.summary())


def test_unidentified_effects_are_nan_or_refused(case):
    model = case.fit(case.X.assign(twin=2 * case.X["z"], one=1))
    table = model.marginal_effects(horizon=0).set_index("term")
    assert list(table.index[table["estimate"].isna()]) == ["z", "twin", "one"]
    assert (table["note"]["z"], table["note"]["one"]) == (
        "it is collinear with 'twin'",
        "it is constant",
    )
    with pytest.raises(ValueError, match="collinear with 'z'"):
        model.first_difference("twin", 0, 1)


def spoil(column, value):
    return lambda X: X.assign(**{column: X[column].mask(X.index < 2, value)})


def as_text(pattern):
    return lambda X: X.assign(z=[pattern(i, value) for i, value in enumerate(X["z"])])


ERRORS = {
    "nan": (spoil("z", np.nan), r"'z' \(2\).*missing=\"drop\""),
    "infinity": (spoil("x", np.inf), r"'x' \(2\)"),
    "no label": (spoil("kind", None), r"'kind' \(2\)"),
    "no id": (lambda X: spoil("id", pd.NA)(X.astype({"id": "Int64"})), r"'id' \(2\)"),
    "case": (as_text(lambda i, _: ("Male", "male")[i % 2]), "both 'Male' and 'male'"),
    "commas": (as_text(lambda _, v: str(v).replace(".", ",")), "'z' should hold numbers.*decimal="),
    "percent": (as_text(lambda _, v: f"{round(v)}%"), "'z' should hold numbers, but has '-?\\d%'"),
    "n/a": (as_text(lambda i, v: str(v) if i else "n/a"), "'z' should hold numbers, but has 'n/a'"),
    "remarks": (as_text(lambda i, _: f"note {i}"), "'z' has 144 different labels"),
    "dates": (as_text(lambda i, _: f"0{i % 9 + 1}/02/2003"), "day and month are ambiguous"),
    "misspelt": (lambda X: X.rename(columns={"id": "ID"}), "names no column. The nearest are 'ID'"),
    "short": (lambda X: X[1:], "X has 143 rows but y has 144"),
}


@libraries
@pytest.mark.parametrize(("untidy", "message"), ERRORS.values(), ids=ERRORS)
def test_clear_errors_leave_the_data_alone(case, untidy, message, convert):
    X, untouched = (convert(untidy(case.X)) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        case.fit(X)
    assert X.equals(untouched)


def test_indexes_that_disagree(case):
    with pytest.raises(ValueError, match="X's starts 0, 1, 2, 3, and y's 143, 142"):
        case.fit(y=case.y[::-1])


def test_a_file_read_without_its_decimal_comma(real_data):
    data = pd.read_csv(real_data / "rrp_rdd.tab", sep="\t", encoding="latin-1")
    with pytest.raises(ValueError, match='decimal=","'):
        GPRegressionDiscontinuity("er.v.c_l", missing="drop").fit(
            data[["er.v.c_l"]], data["per607"]
        )
