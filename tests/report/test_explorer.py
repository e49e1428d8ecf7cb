from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import thalweg
from tests.report.test_page import MARKUP
from tests.workflow.test_descent import AREA, PRICE, data
from thalweg import descend
from thalweg.report.explorer.landscape import landscape
from thalweg.report.explorer.slices import Slice

DRAWN = """() => Object.fromEntries([...document.querySelectorAll(".plot")].map((plot) =>
    [plot.id, JSON.stringify(plot.data.map(({x, y, z}) => [x, y, z]))]))"""


def test_the_slider_moves_every_panel_and_names_stay_text(tmp_path, visit):
    name = MARKUP[:22]
    run = descend(pd.DataFrame({name: AREA}), pd.Series(PRICE, name=MARKUP), 1e-7, 1500)
    run.plot().save(tmp_path / "page.html")
    tab = visit(tmp_path / "page.html")
    assert tab.text_content("#fit .xtitle") == name and MARKUP in tab.text_content("h1")
    assert name in tab.text_content("#model")
    assert tab.evaluate("document.documentElement.scrollHeight") <= 720

    before = tab.evaluate(DRAWN)
    tab.fill("#slider", "1")
    tab.wait_for_selector("body[data-moment='1']")
    after = tab.evaluate(DRAWN)
    assert [id for id in after if after[id] != before[id]] == [
        "fit",
        "contours",
        "surface",
        "costs",
    ]
    assert (tab.text_content("#step"), tab.text_content("#cost")) == ("1", "21,152.7")

    tab.click(".close-up")
    tab.wait_for_function("document.getElementById('contours').layout.yaxis.range[1] < 100")


def test_it_plays_a_diverging_run_on_a_phone(tmp_path, visit):
    descend(AREA, PRICE, 0.01, 2, fit_intercept=False).plot().save(tmp_path / "page.html")
    tab = visit(tmp_path / "page.html", width=375)
    assert list(tab.evaluate(DRAWN)) == ["fit", "curve", "costs"]
    assert tab.evaluate("document.documentElement.scrollWidth") == 375
    tab.click("#play")
    tab.wait_for_selector("body[data-moment='0']")
    tab.wait_for_selector("body[data-moment='2'] #play:text('Play')")


@pytest.mark.parametrize("loss", ["squared", "absolute", "log"])
@pytest.mark.parametrize("shift", [0, 2000])
def test_the_cost_is_level_along_each_contour(loss, shift):
    X, y = data(loss)
    x = X[:, 0] + shift
    run = descend(x, y, steps=20, loss=loss)
    contours = landscape(run, np.arange(21))[0]
    assert ("across the valley" in contours.caption) == bool(shift)
    for ring in contours.figure["data"][2:7]:
        level = float(ring["hovertemplate"].removeprefix("J = ").partition("<")[0].replace(",", ""))
        b = ring["y"] - ring["x"] * x.mean() * bool(shift)
        costs = [thalweg.cost(x, y, *point, loss) for point in zip(ring["x"], b, strict=True)]
        assert_allclose(np.array(costs) - run.optimum.cost, level - run.optimum.cost, rtol=0.03)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y", "settings"),
    [
        ([1], [0], {}),
        ([3, 3], [1, 2], {"scale": True}),
        ([0, 0], [0, 0], {"fit_intercept": False}),
        ([1, 2], [1, 2], {"start": (1, 0), "steps": 0}),
        ([1, 2, 3, 4], [0, 0, 1, 1], {"loss": "log"}),
        ([[1, 2], [2, 4], [3, 6]], [1, 0, 1], {"loss": "log", "degree": 2, "alpha": 1e9}),
        (np.eye(3), [1, 0, 1], {"loss": "log", "l2": 1, "method": "adam"}),
        (1.7e12 + AREA, PRICE, {"alpha": 1e300}),
    ],
)
def test_degenerate_runs_are_drawn(X, y, settings):
    run = descend(X, y, **{"steps": 10} | settings)
    moments = np.arange(len(run.history))
    assert run.plot().html.count('class="plot"') == (3 if "fit_intercept" in settings else 4)
    with np.errstate(all="ignore"):
        layout = landscape(run, moments)[0].figure["layout"]
    for axis in ("xaxis", "yaxis"):
        low, high = layout[axis]["range"]
        assert -np.inf < low < high < np.inf


def test_the_path_stays_in_sight_where_there_is_no_optimum():
    run = descend([1, 2, 3, 4], [0, 0, 1, 1], steps=1000, loss="log")
    with np.errstate(all="ignore"):
        contours = landscape(run, np.arange(len(run.history)))[0]
    low, high = contours.figure["layout"]["xaxis"]["range"]
    assert low < 0 < run.w[0] < high < low + 10 * run.w[0]


def test_the_page_does_not_grow_with_the_rows():
    few, many = (len(descend(*data(n=n), steps=50).plot().html) for n in (200, 200_000))
    assert many < 1.05 * few


def test_the_example_notebook_runs():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "descent.ipynb", 4)
    nbclient.NotebookClient(notebook, startup_timeout=180).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = [output["data"].get("text/html", "") for output in outputs if "data" in output]
    assert sum(page.startswith("<iframe") for page in pages) == 2


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_copies_of_a_column_share_a_slice_only_if_they_must(fit_intercept):
    x = np.arange(-5.0, 6)
    run = descend(
        np.column_stack([x, 3 * x]), 2 * x, 0.1, 50, scale=True, fit_intercept=fit_intercept
    )
    run.surface.bowl.hessian[[0, 1], [1, 0]] *= 1 + 1e-14
    assert Slice(run).sheared != fit_intercept
