"""Kalman's filter gives what the dense solver gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel

from skgp_social import PanelGPCountRegressor, PanelGPRegressor
from skgp_social._gp.fitting.hyperpriors import Hyperprior
from skgp_social._gp.fitting.objective import LogPosterior
from skgp_social._gp.model import arrange
from skgp_social._gp.solvers import Factoriser
from skgp_social.kernels import Columns, UnitIndicator
from skgp_social.kernels._expression import compile_kernel
from skgp_social.panel import _layout


@pytest.mark.parametrize("unit", [None, 1])
@given(seed=st.integers(0, 1000), n=st.integers(3, 90))
def test_evidence_and_gradient_equal_sklearn(unit, seed, n):
    """Times repeat and have gaps, and length scales run from a tenth of a period to thousands."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=n), np.arange(n) % 3, rng.integers(40, size=n)])
    trends = [
        rng.lognormal() * Columns(2, Matern(10 ** rng.uniform(-1, 4), nu=nu))
        for nu in (0.5, 1.5, 2.5)
    ]
    own = trends[0] + trends[1] + trends[2] + 0.4
    own = UnitIndicator(1) * own if unit else own
    kernel = 2.0 * Columns(0, RBF(2.0)) + own + WhiteKernel(10 ** rng.uniform(-3, 1))
    y = rng.normal(size=n)
    model = arrange(X, np.full((n, 1), 3.0), compile_kernel(kernel, X), unit, time=2).chained(2)
    flat = Hyperprior.flat(len(kernel.theta))
    point = LogPosterior(Factoriser(model, "auto"), y[model.order], flat)(kernel.theta, 1e-10)

    oracle = GaussianProcessRegressor(kernel + 9.0, optimizer=None, alpha=0).fit(X, y)
    value, gradient = oracle.log_marginal_likelihood(oracle.kernel_.theta, eval_gradient=True)
    assert_allclose(point.value, value, rtol=1e-7)
    assert_allclose(point.gradient, gradient[:-1], atol=1e-6 * abs(value))


def uneven_panel(n_units):
    rng = np.random.default_rng(n_units)
    n = 240
    X = pd.DataFrame({"unit": rng.integers(n_units, size=n), "time": rng.integers(400, size=n)})
    X = X.assign(x=rng.normal(size=n)).drop_duplicates(["unit", "time"], ignore_index=True)
    y = np.sin(X["x"]) + np.sin(X["time"] / 30 + X["unit"]) + 0.3 * rng.normal(size=len(X))
    new = X[:30].assign(time=rng.uniform(-20, 450, 30), unit=rng.integers(n_units + 2, size=30))
    if n_units == 1:
        return X.drop(columns="unit"), y, new.drop(columns="unit"), None
    return X, y, new, "unit"


def chained_and_dense(model, X, y, **fit):
    chained = clone(model).fit(X, y, **fit)
    assert "Kalman" in str(chained.summary())
    dense = clone(model).set_params(kernel=chained.kernel_, optimizer=None, solver="dense")
    return pickle.loads(pickle.dumps(chained)), dense.fit(X, y, **fit)


@pytest.fixture
def always_chained(monkeypatch):
    monkeypatch.setattr(_layout, "_FEWEST_CHAINED_PERIODS", 0)


@pytest.mark.usefixtures("always_chained")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_units", [1, 3, 12])
def test_every_answer_equals_the_dense_solvers(n_units, weighted):
    X, y, new, unit = uneven_panel(n_units)
    weights = 1 + np.arange(len(y)) % 3 + X.get("unit", 0) if weighted else None
    models = chained_and_dense(PanelGPRegressor(unit, "time"), X, y, sample_weight=weights)
    tables = [
        lambda m: m.marginal_effects(),
        lambda m: m.first_difference("x", 0, 1, new, average=False),
        lambda m: m.response_curve("x", [-1, 1]),
        lambda m: m.response_curve("x", [-1, 1], new),
        lambda m: m.components(new),
        lambda m: m.held_out_residuals(),
    ]
    if unit:
        tables.append(lambda m: m.held_out_residuals("unit"))
    else:
        tables.append(lambda m: m.marginal_effects(new, variables="time", average=False))
        tables += [lambda m, a=a: m.first_difference("time", 9, 80, new, average=a) for a in (0, 1)]
    for ask in tables:
        assert_frame_equal(*map(ask, models), rtol=3e-3, atol=1e-3)
    for ask in (
        lambda m: m.predict(pd.concat([X, new]), return_std=True),
        lambda m: m.predict(new, return_cov=True)[1],
        lambda m: m.outcome_weights(new),
    ):
        assert_allclose(*map(ask, models), atol=1e-3)


@pytest.mark.usefixtures("always_chained")
@pytest.mark.parametrize("n_units", [1, 3])
def test_counts_equal_those_of_whole_blocks(n_units, monkeypatch):
    X, y, new, unit = uneven_panel(n_units)
    counts = np.random.default_rng(0).poisson(np.exp(1 + y))
    chained = PanelGPCountRegressor(unit, "time").fit(X, counts)
    monkeypatch.undo()
    monkeypatch.setattr(_layout, "_FEWEST_CHAINED_PERIODS", np.inf)
    whole = clone(chained).fit(X, counts)
    assert ["Kalman" in str(model.summary()) for model in (chained, whole)] == [True, False]
    assert_allclose(chained.predict(new), whole.predict(new), rtol=0.01)
    ours, theirs = (m.marginal_effects()[["estimate", "std_error"]] for m in (chained, whole))
    assert_allclose(ours, theirs, rtol=0.01, atol=0.002)
