"""Saving models, running on a cluster, importing, and refusing what is too large."""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from threadpoolctl import threadpool_info

import skgp_social as sg
from skgp_social._effects import fitted_model
from skgp_social.datasets import make_panel, make_rd, make_survey


def through_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def through_skops(model):
    data = skops.io.dumps(model)
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


@pytest.mark.parametrize(
    "estimator",
    [
        sg.PanelGPRegressor("unit", "time", solver="dense"),
        sg.PanelGPRegressor("unit", "time", solver="structured"),
        sg.PanelGPClassifier("unit", "time"),
        sg.GPRegressionDiscontinuity("x1", cluster="unit"),
        sg.GPRegressionDiscontinuity("x1", cluster="unit", method="global"),
        sg.StackedRegressionPoststratifier("unit", random_state=0),
    ],
    ids=repr,
)
def test_round_trips_are_exact_and_reading_changes_nothing(panel, estimator):
    X, y = panel
    X = X.assign(unit="u" + X["unit"].astype(str), time=pd.date_range("2000", periods=8)[X["time"]])
    X.index = pd.MultiIndex.from_arrays(
        [X["kind"].array, pd.date_range("2000", periods=len(X), tz="UTC")]
    )
    model = clone(estimator).fit(X, (y > 1).array if is_classifier(estimator) else y.array)
    before = joblib.hash(model)
    effects, predictions = model.marginal_effects(), model.predict(X)
    assert joblib.hash(model) == before
    for copy in (pickle.loads(pickle.dumps(model)), through_joblib(model), through_skops(model)):
        assert_array_equal(copy.predict(X), predictions)
        pd.testing.assert_frame_equal(copy.marginal_effects(), effects, check_exact=True)
        assert copy.marginal_effects(variables="x0", average=False).index.equals(X.index)


def test_a_structured_model_grows_linearly():
    fits = (
        sg.PanelGPRegressor("unit", "time").fit(*make_panel(n_units=n, random_state=0))
        for n in (50, 200)
    )
    small, large = (len(pickle.dumps(model)) for model in fits)
    assert large < 5 * small
    assert large < 8 * 4000**2 / 20


class ThreadCounter(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.threads_ = max(pool["num_threads"] for pool in threadpool_info())
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_learners_get_one_thread(panel):
    model = sg.StackedRegressionPoststratifier("unit", estimators=[ThreadCounter()]).fit(*panel)
    assert fitted_model(model).stack.models[0].estimator.threads_ == 1


def test_a_dask_cluster_gives_the_serial_results_though_a_worker_stops():
    X, y, frame = make_survey(n=400, n_areas=10, area_size=200, random_state=0)
    rd = sg.GPRegressionDiscontinuity("x").fit(*make_rd(random_state=0))

    def results():
        stack = sg.StackedRegressionPoststratifier("area", random_state=0).fit(X, y)
        return (
            stack.poststratify(frame),
            rd.robustness(),
            rd.power(0.3, n_draws=200, random_state=0),
        )

    expected, finished, stopped = results(), threading.Event(), []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, silence_logs=50, **options) as cluster,
        Client(cluster) as client,
    ):

        def stop_a_busy_worker():
            while not stopped and not finished.is_set():
                stopped.extend(
                    [worker for worker, tasks in client.processing().items() if tasks][:1]
                )
                time.sleep(0.01)
            os.kill(process_ids[stopped[0]], signal.SIGKILL)

        process_ids = client.run(os.getpid)
        saboteur = threading.Thread(target=stop_a_busy_worker)
        saboteur.start()
        with joblib.parallel_config(backend="dask", n_jobs=2):
            got = results()
        finished.set()
        saboteur.join()
        assert stopped[0] not in client.nthreads()
    for ours, theirs in zip(got, expected, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_import_is_light():
    code = "import sys, skgp_social; print({'xgboost', 'matplotlib'} & set(sys.modules))"
    assert run_python(code) == ["set()"]


REFUSALS = """
import resource
import numpy as np, pandas as pd, xgboost, skgp_social as sg
from skgp_social.datasets import make_panel, make_survey

X, y = make_panel(n_units=5000, random_state=0)
small = sg.PanelGPRegressor("unit", "time").fit(X[:4000], y[:4000])
survey = make_survey(n=300, n_areas=10, area_size=100, random_state=0)
stack = sg.StackedRegressionPoststratifier("area").fit(*survey[:2])
cells = survey[2].sample(10**6, replace=True, random_state=0).assign(person=np.arange(10**6))
margins = [pd.DataFrame({"area": 0, name: range(20_000), "count": 1}) for name in "ab"]

in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
import os; os.environ["SKGP_SOCIAL_MEMORY_GB"] = "0.05"
for job in [
    lambda: sg.PanelGPRegressor("unit", "time", solver="dense").fit(X, y),
    lambda: sg.PanelGPRegressor("unit", "time").fit(X, y),
    lambda: sg.PanelGPRegressor("unit").fit(X[:9000].assign(unit=X["unit"] % 2), y[:9000]),
    lambda: sg.PanelGPRegressor("unit", "time", integrate=True).fit(X[:4000], y[:4000]),
    lambda: small.predict(X, return_cov=True),
    lambda: small.outcome_weights(X),
    lambda: sg.DeepMultilevelLearner("unit").fit(X, y),
    lambda: stack.poststratify(cells, by="person"),
    lambda: sg.synthetic_frame(*margins, area="area"),
]:
    try:
        job()
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The caps need Linux.")
def test_large_jobs_are_refused_under_a_cap_on_memory_and_time():
    messages = run_python(REFUSALS)
    assert len(messages) == 9
    assert sum("GB of memory, and the limit is 0.05 GB" in message for message in messages) == 8
    assert sum("One unit has" in message for message in messages) == 1
