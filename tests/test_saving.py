"""Saved models: today's format, the earlier ones, and files that must be refused."""

import datetime
import io
import pickle
import pickletools
import subprocess
import sys
import tarfile
from decimal import Decimal
from importlib.metadata import version

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from pinned.cases import CASES, FOLDER, answers, read_answers
from sklearn.pipeline import make_pipeline

import skgp_social as sg
from skgp_social.datasets import make_panel, make_rd

# scikit-learn's estimators within old files say that they come from another version of it.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def dump_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return file.getvalue()


def load_skops(data):
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


DUMP = {"pickle": pickle.dumps, "joblib": dump_joblib, "skops": skops.io.dumps}
LOAD = {"pickle": pickle.loads, "joblib": lambda b: joblib.load(io.BytesIO(b)), "skops": load_skops}
# The first stage of a fuzzy design has its own fit, and uneven weights cost degrees of freedom.
CORRECTED = {"fuzzy/jump", "fuzzy/marginal_effects", "fuzzy/grouped effects"}
# The second half of these is a single series' sustained effect, which allows for a random walk.
HALF_CORRECTED = {
    "panel_chain/marginal_effects",
    "panel_chain/grouped effects",
    "panel_chain/first_difference",
}
# Format 1 holds scikit-learn's own trees, which it cannot read from version 1.10 on.
READS_OLD_TREES = version("scikit-learn").startswith("1.9.")
STACK = "stack" if READS_OLD_TREES else "stack_numeric"


@pytest.fixture(scope="module", params=sorted(FOLDER.glob("format_*")), ids=lambda path: path.name)
def released(request):
    """The files that a release wrote, and the answers that its models gave."""
    with tarfile.open(request.param / "models.tar.xz") as archive:
        files = {m.name[2:]: archive.extractfile(m).read() for m in archive if m.isfile()}
    if request.param.name == "format_1" and not READS_OLD_TREES:
        files = {k: v for k, v in files.items() if not k.startswith(("stack.", "forest_learner."))}
    return files, read_answers(request.param / "answers.json") | {"folder": request.param.name}


@pytest.mark.parametrize("loader", LOAD)
def test_released_files_give_the_answers_that_they_gave(released, loader):
    files, expected = released
    names = [name.removesuffix(".pickle") for name in files if name.endswith(".pickle")]
    assert len(names) >= (20 if READS_OLD_TREES else 18)
    for name in names:
        model = LOAD[loader](files[f"{name}.{loader}"])
        again = pickle.loads(pickle.dumps(model))
        assert_array_equal(again.predict(CASES[name].X), model.predict(CASES[name].X))
        for question, found in answers(model, CASES[name].X).items():
            key = f"{name}/{question}"
            if key in CORRECTED and expected["folder"] == "format_1":
                continue
            # An old fit keeps its estimates, but gets today's allowance for sharp bends.
            step = 4 if question in ("first_difference", "response_curve") else 1
            kept = slice(0, len(found) // 2 if key in HALF_CORRECTED else None, step)
            assert_allclose(found[kept], expected[key][kept], 1e-6, 1e-6, err_msg=key)


def test_released_models_answer_the_other_methods_and_fit_again(released):
    panel, classifier, rd, stack = (
        pickle.loads(released[0][f"{name}.pickle"])
        for name in ("panel", "classifier", "fuzzy", STACK)
    )
    X, frame = CASES["panel"].X, sg.frame_from_microdata(CASES["stack"].X)
    assert all("Rows" in str(model.summary()) for model in (panel, classifier, rd, stack))
    assert panel.sample_y(X, 2).shape == (len(X), 2)
    assert panel.second_difference(("x", 0, 1), ("kind", "a", "b"))["std_error"].item() > 0
    assert rd.robustness()["estimate"][0] == pytest.approx(rd.first_difference()["estimate"][0])
    assert rd.power(50.0, n_draws=2, random_state=0)["coverage"].item() == 1
    assert stack.sample_estimates(frame, 3).shape == (3, len(stack.compare_learners(frame)))
    assert panel.fit(X, CASES["panel"].y).score(X, CASES["panel"].y) > 0.5


def test_a_released_file_opens_before_anything_is_imported(released, tmp_path):
    (tmp_path / "model").write_bytes(released[0][f"{STACK}.pickle"])
    code = "import pickle; print(len(pickle.load(open('model', 'rb')).stack_weights_))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == (b"6" if READS_OLD_TREES else b"2"), done.stderr


@pytest.mark.parametrize("case", CASES)
def test_files_restore_exactly_and_name_only_public_classes(case):
    model, X = CASES[case].fit(), CASES[case].X
    expected, data = answers(model, X), pickle.dumps(model, protocol=2)
    for question, found in answers(pickle.loads(data), X).items():
        assert_array_equal(found, expected[question], err_msg=question)
    named = [name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"]
    modules = {name.split()[0] for name in named if name.startswith("skgp_social")}
    assert {"skgp_social"} <= modules <= {"skgp_social", "skgp_social.kernels"}


@pytest.mark.parametrize("case", ["panel", "classifier", "sharp", "stack", "forest_learner"])
def test_skops_need_trust_only_what_the_manual_lists(case):
    allowed = "skgp_social", "skgp_social.kernels", "sklearn.gaussian_process.kernels"
    names = skops.io.get_untrusted_types(data=skops.io.dumps(CASES[case].fit()))
    assert names
    assert all(name.rpartition(".")[0] in allowed for name in names), names


def test_a_newer_format_is_refused():
    state = CASES["sharp"].fit().__getstate__() | {"skgp_social_format": 99, "version": "9.1"}
    with pytest.raises(ValueError, match=r"format 99, by skgp_social 9\.1.*upgrade"):
        sg.GPRegressionDiscontinuity().__setstate__(state)


def test_trees_from_a_newer_xgboost_are_refused(released, monkeypatch):
    case = CASES["stack"]
    theirs = sg.StackedRegressionPoststratifier("unit", estimators=[xgboost.XGBRegressor()])
    files = [pickle.dumps(model) for model in (case.fit(), theirs.fit(case.X, case.y))]
    monkeypatch.setattr(xgboost, "__version__", "2.1.4")
    for data in [*files, released[0]["boosting_learner.pickle"]]:
        with pytest.raises(ValueError, match=r"from xgboost 3\.\d+, which the installed xgboost 2"):
            pickle.loads(data)


@pytest.mark.parametrize("loader", LOAD)
@pytest.mark.parametrize(
    "cutoff",
    [
        pd.Timestamp("2020-02-05"),
        pd.Timestamp("2020-02-05", tz="Europe/Paris"),
        pd.Period("2020-02-05", "D"),
        datetime.datetime(2020, 2, 5, 12),
        datetime.date(2020, 2, 5),
        np.datetime64("2020-02-05"),
    ],
    ids=repr,
)
def test_a_date_as_cutoff_survives(cutoff, loader):
    X, y = pd.DataFrame({"day": pd.date_range("2020", periods=72)}), np.sin(np.arange(72))
    model = sg.GPRegressionDiscontinuity("day", cutoff)
    assert LOAD[loader](DUMP[loader](model)).cutoff == cutoff
    loaded = LOAD[loader](DUMP[loader](model.fit(X, y)))
    assert repr(loaded.cutoff) == repr(cutoff)
    assert str(loaded.summary()) == str(model.summary())


@pytest.mark.parametrize(
    "labels",
    [
        pd.array(["a", None], "string"),
        pd.array([True, None], "boolean"),
        [pd.Timestamp("2020"), "total", pd.NaT, pd.Timedelta("1h"), Decimal("1.5"), None],
        pd.cut([1, 5], 2),
        [("a", 1), ("b", 2), "c"],
    ],
    ids=["text", "flags", "mixed", "bins", "pairs"],
)
def test_any_index_survives_skops(labels):
    X, y = make_rd(n=60, random_state=0)
    X.index = pd.Index(labels, tupleize_cols=False)[np.arange(60) % len(labels)]
    model = sg.GPRegressionDiscontinuity("x").fit(X, y.array)
    tables = (m.marginal_effects(average=False) for m in (model, load_skops(skops.io.dumps(model))))
    pd.testing.assert_frame_equal(*tables)


def test_long_units_and_pipelines_are_restored():
    X, y = make_panel("serial", n_units=2, n_periods=1100, random_state=0)
    model = make_pipeline(sg.PanelGPRegressor("unit", "time", kernel="noise"))
    model.fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_the_version_is_the_installed_one():
    assert sg.__version__ == version("skgp-social")
