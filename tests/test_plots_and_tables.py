import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib.text import Text
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import skgp_social as sg
from skgp_social import plots
from skgp_social.datasets import make_panel, make_rd, make_survey

# Not valid as mathematics, as HTML or as LaTeX.
NASTY = r"[a] $\bad_{$ <b>5% & |"


def shown(display):
    display.figure_.canvas.draw()
    return " ".join(text.get_text() for text in display.figure_.findobj(Text))


@pytest.fixture(scope="module")
def fitted():
    X, y = make_panel("nonlinear", n_units=12, random_state=0)
    X = X.assign(
        lat=3.0 * X["unit"], lon=(355 + X["unit"]) % 360 - 180, unit=NASTY + X["unit"].astype(str)
    )
    X, past = X.rename(columns={"x1": NASTY}), X["time"] < 6
    return X, y, sg.PanelGPRegressor("unit", "time", coords=("lat", "lon")).fit(X[past], y[past])


def test_effects_and_curve(fitted):
    X, _, model = fitted
    _, ax = plt.subplots()
    display = plots.EffectsDisplay.from_estimator(model, ax=ax)
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert_allclose(ends, model.marginal_effects()[["conf_low", "conf_high"]])
    assert NASTY in shown(display)

    display = plots.ResponseCurveDisplay.from_estimator(model, NASTY)
    curve, rug = display.ax_.lines
    assert_allclose(curve.get_ydata(), model.response_curve(NASTY)["estimate"])
    assert_allclose(rug.get_xdata(), np.sort(X[NASTY][X["time"] < 6]))
    assert NASTY in shown(display)


def test_trends_and_map(fitted):
    X, y, model = fitted
    display = plots.UnitTrendsDisplay.from_estimator(model, X[::-1], y[::-1], units=[NASTY + "0"])
    assert_allclose(display.axes_[0].lines[0].get_ydata(), model.predict(X[:8]))
    assert list(display.table["forecast"]) == [False] * 6 + [True] * 2
    assert NASTY in shown(display)

    points = plots.SpatialDisplay.from_estimator(model, X).ax_.collections[0]
    assert_allclose(points.get_array(), model.predict(X).reshape(12, 8).mean(axis=1))
    assert np.ptp(points.get_offsets()[:, 0]) == 11


def test_discontinuity_and_robustness():
    X, y = make_rd("quadratic", random_state=0)
    X = X.assign(**{NASTY: np.cos(X.index)})
    model = sg.GPRegressionDiscontinuity("x").fit(X, y)
    display = plots.DiscontinuityDisplay.from_estimator(model, n_bins=1, window=9)
    assert_allclose(
        np.diff(display.ax_.lines[-1].get_ydata()), model.first_difference()["estimate"]
    )
    assert_allclose(display.bins["mean"], y.groupby(X["x"] >= 0).mean(), atol=0.01)
    assert f"balance {NASTY}" in shown(plots.RobustnessDisplay.from_estimator(model))


def test_areas_and_weights():
    X, y, frame = make_survey(n=400, n_areas=8, area_size=200, random_state=0)
    learners = [(NASTY, sg.MultilevelLearner()), sg.LassoLearner()]
    model = sg.StackedRegressionPoststratifier("area", estimators=learners).fit(X, y)
    raw = plots.AreaEstimatesDisplay.from_estimator(model, frame).ax_.lines[-1].get_xdata()
    assert_allclose(np.sort(raw), np.sort(y.groupby(X["area"]).mean()))
    display = plots.StackWeightsDisplay.from_estimator(model)
    assert_allclose([bar.get_width() for bar in display.ax_.patches], model.stack_weights_)
    assert NASTY in shown(display)


@pytest.fixture(scope="module")
def table(fitted):
    rd = sg.GPRegressionDiscontinuity("x").fit(*make_rd(random_state=0))
    return sg.effects_table({NASTY: fitted[2], "rd": rd})


def test_table_aligns_models_and_escapes_labels(fitted, table):
    first = fitted[2].marginal_effects().iloc[0]
    assert list(table.frame.iloc[:2, 0]) == [f"{first.estimate:.3f}", f"({first.std_error:.3f})"]
    assert list(table.frame.loc["Rows"]) == ["72", "500"]
    assert NASTY in table.to_text()
    assert "&lt;b&gt;5% &amp;" in table.to_html()
    assert r"\[a\] \$\\bad\_{\$ \<b\>5% \& \|" in table.to_markdown()


def test_small_effects_and_unbounded_intervals_survive_rounding():
    numbers = {
        "estimate": [1.234e-6, 2],
        "std_error": [4e-7, 9],
        "conf_low": [0.434e-6, -np.inf],
        "conf_high": [2.034e-6, np.inf],
    }
    cells = sg.effects_table(pd.DataFrame({"term": ["a", "b"]} | numbers)).frame["(1)"]
    assert list(cells) == ["0.00000123", "(0.00000040)", "2.000", "[-inf, inf]"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed.")
def test_latex_compiles(table, tmp_path):
    body = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "table.tex").write_text(body % table.to_latex())
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "table"],
        cwd=tmp_path,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.filterwarnings("ignore")
def test_tables_rename_order_star_and_take_other_libraries():
    X, y = sg.datasets.make_panel("confounded", random_state=0)
    data = X.assign(y=y, size=X["unit"] % 5)
    models = {
        "ours": sg.PanelGPRegressor.linear("fixed", "unit", "time").fit(data.drop(columns="y"), y),
        "statsmodels": smf.ols("y ~ x0 + x1 + x2 + C(unit) + C(time)", data).fit(),
        "pyfixest": pytest.importorskip("pyfixest").feols("y ~ x0 + x1 + x2 | unit + time", data),
    }
    table = sg.effects_table(models, terms={"size": "Size", "x1": "Aid", "x0": "Trade"}, stars=True)
    assert list(table.frame.index) == [
        "Size",
        "",
        "Aid",
        "",
        "Trade",
        "",
        "Rows",
        "Units",
        "Periods",
    ]
    assert set(table.frame.loc["Trade"]) == {f"{models['statsmodels'].params['x0']:.3f}***"}
    assert table.frame.loc["Size", "ours"] == "not identified [1]"
    for text in (table.to_text(), table.to_markdown(), table.to_html(), table.to_latex()):
        assert "fixed effects absorb it." in text
    with pytest.raises(TypeError, match="a table with term, estimate"):
        sg.effects_table(data)


def test_a_summary_shows_the_degrees_of_freedom_and_the_kernel():
    X, y = sg.datasets.make_panel("serial", n_units=6, random_state=0)
    summary = sg.PanelGPRegressor("unit", "time", variance="cluster").fit(X, y).summary()
    assert_allclose(summary.tables["Average effects"]["df"], 5)
    assert "each unit; Matérn-3/2 in time" in list(summary.tables["Kernel"]["term"])
    assert summary.facts["Units"] == "6, with 8 rows each"


def test_displays_work_through_a_pipeline_and_need_a_fit():
    X, y = sg.datasets.make_panel(n_units=8, n_periods=6, random_state=0)
    model = make_pipeline(FunctionTransformer(), sg.PanelGPRegressor("unit", "time"))
    calls = [
        (plots.ResponseCurveDisplay, "x0"),
        (plots.UnitTrendsDisplay, X),
        (plots.EffectsDisplay, X),
    ]
    for display, argument in calls:
        with pytest.raises(NotFittedError):
            display.from_estimator(model, argument)
    model.fit(X, y.rename("turnout"))
    assert all(
        "turnout" in display.from_estimator(model, given).outcome for display, given in calls
    )
    with pytest.raises(ValueError, match="set_output"):
        make_pipeline(StandardScaler(), model[-1]).fit(X, y)
