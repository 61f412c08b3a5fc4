"""What the code relies on in other libraries, at the edges of what they document."""

import threading

import dateutil.tz
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold
from threadpoolctl import threadpool_info, threadpool_limits

import skgp_social as sg
from skgp_social._arrays.linalg import cholesky
from skgp_social._threads import one_thread
from skgp_social.datasets import make_panel, make_rd, make_survey
from skgp_social.srp._survey import read_survey


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_fits_give_blas_its_threads_back():
    inside, first_left = threading.Event(), threading.Event()

    def second_fit():
        with one_thread():
            inside.set()
            first_left.wait()

    with threadpool_limits(2, "blas"):
        before, second = blas_threads(), threading.Thread(target=second_fit)
        with one_thread():
            second.start()
            inside.wait()
            meanwhile = blas_threads()
        first_left.set()
        second.join()
        assert (meanwhile, blas_threads()) == ({1}, before)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_give_the_serial_result_on_read_only_arrays(backend):
    X, y, frame = make_survey(n=400, n_areas=10, area_size=200, random_state=0)
    model = sg.StackedRegressionPoststratifier("area", random_state=0)
    serial = model.fit(X, y).poststratify(frame)
    with joblib.parallel_config(backend, n_jobs=2, max_nbytes=100):
        pd.testing.assert_frame_equal(model.fit(X, y).poststratify(frame), serial)


class BareSplitter:
    """All that scikit-learn asks of a splitter."""

    def split(self, X, y=None, groups=None):
        return KFold(3).split(X)

    def get_n_splits(self, X=None, y=None, groups=None):
        return 3


def test_any_splitter_serves_and_a_grouped_one_gets_the_areas():
    X, y, _ = make_survey(n=200, n_areas=10, area_size=100, random_state=0)
    bare, plain, grouped = (
        read_survey(X, y, None, "area", "raise", cv, 0)[1]
        for cv in (BareSplitter(), KFold(3), GroupKFold(3))
    )
    assert_array_equal(bare.folds, plain.folds)
    assert (pd.Series(grouped.folds).groupby(grouped.values[:, 0]).nunique() == 1).all()


def test_boosting_in_instalments_finds_the_rounds_of_xgboosts_own_cv():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1] + rng.normal(0, 0.3, 600)
    found = sg.BoostingLearner(cv=KFold(3)).fit(X, y).best_params_
    n_rounds, survey = found.pop("n_rounds"), read_survey(X, y, None, None, "raise", KFold(3), 0)[1]
    folds = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in survey.held_out]
    data = xgboost.DMatrix(survey.encoding.compact(survey.values), survey.y)
    params = found | {"base_score": 0, "max_bin": 64, "nthread": 1}
    history = xgboost.cv(params, data, n_rounds + 8, folds=folds)
    losses = (history["test-rmse-mean"] ** 2 + history["test-rmse-std"] ** 2)[3::4]
    assert n_rounds > 40
    assert losses.idxmin() + 1 == n_rounds


@pytest.mark.parametrize("zone", ["Asia/Tokyo", dateutil.tz.tzoffset(None, 3600)], ids=str)
def test_an_index_in_any_time_zone_keeps_its_instants(zone):
    X, y = make_panel(n_units=5, n_periods=6, random_state=0)
    X.index = pd.date_range("2000", periods=len(X), tz=zone)
    index = sg.PanelGPRegressor("unit", "time").fit(X, y.array).held_out_residuals().index
    assert (index == X.index).all()


def test_polars_dates_keep_their_local_time():
    X, y = make_panel(n_units=8, n_periods=12, random_state=0)
    months = pd.date_range("2000", periods=12, freq="MS", tz="Europe/Berlin")
    X = X.assign(time=months[X["time"]])
    model = sg.PanelGPRegressor("unit", "time")
    assert_allclose(model.fit(pl.from_pandas(X), y).predict(X), model.fit(X, y).predict(X))


def test_lazy_frames_durations_and_nan_parameters_are_refused_by_name():
    X, y = make_rd(random_state=0)
    model = sg.GPRegressionDiscontinuity("x")
    with pytest.raises(TypeError, match=r"lazy frame.*collect"):
        model.fit(pl.from_pandas(X).lazy(), y)
    for column in ("x", "wait"):
        with pytest.raises(ValueError, match=f"'{column}' holds durations"):
            model.fit(X.assign(**{column: pd.to_timedelta(X.index % 5, "D")}), y)
    with pytest.raises(ValueError, match="undersmooth must be a number, not NaN"):
        model.set_params(undersmooth=np.nan).fit(X, y)


def test_a_covariance_with_nan_is_not_positive_definite():
    with pytest.raises(np.linalg.LinAlgError):
        cholesky(np.diag([1.0, np.nan, 1.0]))
