import html
import json
import re
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

import thalweg
from thalweg.report.training.coefficients import student
from thalweg.report.training.reasons import UNREAL
from thalweg.workflow.supervised.influence import effects, importances
from thalweg.workflow.supervised.learning import LearningCurve, descent

MARKUP = '</script><img src=x onerror="alert(1)"><b>%{x}</b> &amp; $1$'


def noise(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def exhibits(model):
    """Each figure's text and Plotly's JSON, by id."""
    found = {}
    for id, body in re.findall(r'<figure id="(.*?)">(.*?)</figure>', model.report().html, re.S):
        plot = re.search(r'<script type="application/json">(.*?)</script>', body)
        text = re.sub(r"<script.*?</script>|<.*?>", " ", body)
        found[id] = html.unescape(" ".join(text.split())), plot and json.loads(plot[1])
        assert not re.search(r"\b(nan|inf|None)\b", found[id][0])
    return found


@pytest.fixture(scope="module")
def planted():
    """y = 3·strong − weak + 2·[kind = b] + noise of 0.1, among twelve columns of noise."""
    X, kind = noise(600, 15), np.array(["a", "b", "a"] * 200)
    y = 3 * X[:, 12] - X[:, 13] + 2 * (kind == "b") + 0.1 * X[:, 14]
    frame = pl.DataFrame(X[:, :12]).with_columns(strong=X[:, 12], weak=X[:, 13], kind=kind, y=y)
    return thalweg.train(frame, "y", model="linear")


def test_importance_is_the_rise_in_error_that_theory_gives(planted):
    ranked = importances(planted.study, planted.blend)
    assert [each.column for each in ranked if each.rise > 0.01] == ["strong", "weak", "kind"]
    # Shuffling a column of variance 1 adds 2·w² to the squared error.
    assert [each.rise for each in ranked[:2]] == pytest.approx([18**0.5 - 0.1, 2**0.5 - 0.1], 0.15)


def test_effects_are_the_planted_slope_and_step(planted):
    strong, kind = effects(planted.study.examples.frame, planted.blend, ["strong", "kind"])
    assert np.diff(strong.predicted) / np.diff(strong.values) == pytest.approx(3, abs=0.02)
    assert kind.values.to_list() == ["a", "b"]
    assert np.diff(kind.predicted) == pytest.approx(2, abs=0.03)


def test_an_effect_that_another_column_cancels_is_not_passed_off_as_real(planted):
    year, gap = 20 * noise(200), noise(200, 2)[:, 0]
    frame = {"bought": year, "sold": year + gap, "y": 10 + gap + noise(200, 3)[:, 0] / 10}
    assert UNREAL in exhibits(thalweg.train(frame, "y", model="linear"))["effect-0"][0]
    assert UNREAL not in exhibits(planted)["effect-0"][0]


def test_the_learning_curve_ends_at_the_test_score(planted):
    curve = LearningCurve.of(planted.study)
    assert curve.test[-1] == pytest.approx(planted.findings.test["rmse"])
    assert curve.guessing == pytest.approx(planted.findings.baseline["rmse"])
    assert curve.training[0] < 0.1 < curve.test[0]


def test_the_cost_curve_is_that_of_gradient_descent(planted):
    member, examples = planted.blend.members[0], planted.study.examples
    J, least, _ = descent(member, examples)
    X, y = stats.zscore(member.encoder.encode(examples.frame).to_dense()), examples.y
    theta, rate = np.zeros(X.shape[1]), 0.5 / np.linalg.eigvalsh(X.T @ X / len(y))[-1]
    for cost in J:
        error = X @ theta + y.mean() - y
        assert cost == pytest.approx(np.mean(error**2) / 2)
        theta -= rate * X.T @ error / len(y)
    assert least == pytest.approx(np.mean((member.predict(examples.frame) - y) ** 2) / 2)


@pytest.mark.parametrize("dof", [1, 2, 3, 44, 3_000_000])
def test_the_critical_value_is_students(dof):
    assert student(0.95, dof) == pytest.approx(stats.t.ppf(0.975, dof), rel=1e-5)


def test_five_rows_get_a_line_and_an_interval():
    model = thalweg.train("houses", model="linear")
    line = stats.linregress(model.study.examples.frame["area"], model.study.examples.y)
    low, high = stats.t.interval(0.95, 3, line.slope, line.stderr)
    found = exhibits(model)
    assert list(found) == ["predicted", "residuals", "fitted", "equation-0", "cost", "sizes"]
    assert f"area {line.slope:.4g} {low:.4g} to {high:.4g}" in found["equation-0"][0]


def test_a_penalised_model_shows_its_path_and_says_that_it_has_no_intervals():
    X = noise(120, 4)
    model = thalweg.train(
        pl.DataFrame(X).with_columns(y=X @ [1, 1, 0, 0] + noise(120)), "y", model="ridge"
    )
    found = exhibits(model)
    assert "There are no intervals" in found["equation-0"][0]
    path, chosen = found["cost"][1]["data"]
    assert chosen["x"] == [model.blend.members[0].model.alpha]
    assert chosen["y"] == [min(path["y"])] == [pytest.approx(model.findings.comparison[0]["error"])]


def test_a_network_shows_its_cost_on_validation_rows():
    x = noise(150)
    model = thalweg.train(pl.DataFrame({"x": x, "y": x**2}), "y", model="neural", effort="quick")
    training, validation, least = exhibits(model)["epochs"][1]["data"]
    assert training["y"][-1] < training["y"][0] / 2
    assert least["y"] == [min(validation["y"])]


def test_a_loaded_model_shows_what_its_file_holds(planted, tmp_path):
    planted.save(tmp_path / "y.thalweg")
    loaded = thalweg.load(tmp_path / "y.thalweg")
    assert exhibits(loaded) == {"equation-0": exhibits(planted)["equation-0"]}
    assert "need the rows" in loaded.report().html
    assert "need the rows" not in planted.report().html


def test_the_page_is_the_same_every_time(planted):
    assert planted.report() == planted.report()


def test_a_guess_is_not_explained():
    model = thalweg.train(pl.DataFrame({"x": [1.0, 2.5] * 20, "y": list("aabb") * 10}), "y")
    assert list(exhibits(model)) == ["comparison", "confusion", "fitted", "sizes"]
    assert 'id="verdict" class="note bad"' in model.report().html


def test_the_telling_words_are_the_planted_ones():
    filler = np.random.default_rng(0).integers(60, size=(200, 5))
    texts = [
        " ".join([f"w{j}" for j in row] + [("awful", "superb")[i % 2]])
        for i, row in enumerate(filler)
    ]
    frame = pl.DataFrame({"review": texts, "stars": np.tile([1.0, 5], 100) + noise(200) / 9})
    text, _ = exhibits(thalweg.train(frame, "stars", model="ridge"))["effect-0"]
    assert 'raised most by "superb", and lowered most by "awful".' in text


def test_an_axis_has_no_ticks_between_two_years():
    frame = pl.DataFrame({"year": [2023, 2024] * 20, "y": np.tile([1, 3], 20) + noise(40)})
    _, plot = exhibits(thalweg.train(frame, "y", model="linear"))["fitted"]
    assert plot["layout"]["xaxis"]["dtick"] == 1


def test_dates_are_drawn_as_dates():
    days = [datetime(2020, 1, 1) + timedelta(days=i) for i in range(120)]
    frame = pl.DataFrame({"day": days, "y": np.arange(120) / 10 + noise(120)})
    text, plot = exhibits(thalweg.train(frame, "y", model="linear"))["fitted"]
    assert "from 2020-01-01 to 2020-04-29, predicted y rises" in text
    assert plot["data"][-1]["x"][0] == "2020-01-01T00:00:00"


@pytest.mark.parametrize(("classes", "curves"), [(2, ["a", "b"]), (3, [])])
def test_a_number_and_a_category_give_a_curve_for_each_level(classes, curves):
    frame = pl.DataFrame(
        {"x": noise(36), "kind": list("aabb") * 9, "y": list("pqr"[:classes]) * (36 // classes)}
    )
    _, plot = exhibits(thalweg.train(frame, "y", model="bayes")).get("fitted", ("", {"data": []}))
    assert [trace["name"] for trace in plot["data"] if trace["mode"] == "lines"] == curves


def test_a_wide_table_is_searched_for_its_few_telling_columns():
    X = noise(150, 400)
    frame = pl.DataFrame(X).with_columns(y=3 * X[:, 350] + 2 * X[:, 5] + noise(150) / 5)
    text, _ = exhibits(thalweg.train(frame, "y", model="lasso"))["importance"]
    assert "leans most on column_350, then on column_5" in text


def test_many_classes_and_rows_leave_the_page_small(planted):
    y = np.arange(20_000) % 100
    frame = pl.DataFrame(noise(100, 3)[y] + noise(20_000, 3) / 9).with_columns(y=y)
    model = thalweg.train(frame, "y", model="bayes")
    assert "the 12 most confused of 100 classes" in exhibits(model)["confusion"][0]
    assert len(model.report().html) < len(planted.report().html) + 100_000


@pytest.mark.parametrize("classes", [5, 7])
def test_a_figure_that_leaves_classes_out_says_so(classes):
    y = np.arange(350) % classes
    frame = pl.DataFrame({"x": y + noise(350) / 2, "y": y})
    five = "classes, this shows the 5 whose chances move most."
    text, _ = exhibits(thalweg.train(frame, "y", model="logistic", task="classification"))["fitted"]
    assert (five in text) == (classes > 5)
    frame = frame.with_columns(kind=np.where(y % 2, "odd", "even"))
    found = exhibits(thalweg.train(frame, "y", model="logistic", task="classification"))
    texts = " ".join(text for id, (text, _) in found.items() if id.startswith("effect"))
    assert (five in texts) == (classes > 5)
    assert f"Of {classes} classes, this shows the one whose chance moves most." in texts


def test_a_small_linear_report_loads_no_heavy_library():
    code = (
        "import sys, thalweg; thalweg.train('houses', model='linear').report();"
        "assert not {'scipy', 'numba', 'plotly'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_on_a_phone_every_figure_is_drawn_and_text_stays_text(tmp_path, visit):
    X, names = noise(150, 2), ["<b>%{x}</b>", "<i>$1$ &lt;"]
    labels = np.array(["<b>a</b>", "%{y}", MARKUP])[
        np.digitize(X.sum(axis=1) + noise(150), [-1, 1])
    ]
    frame = pl.DataFrame(X, names).with_columns(pl.Series(MARKUP, labels))
    page = thalweg.train(frame, MARKUP, model="logistic").report(tmp_path / "page.html")
    tab = visit(tmp_path / "page.html", width=375)
    assert tab.text_content("h1") == f"Predicting {MARKUP}"
    assert tab.locator(".plot .main-svg:first-child").count() == page.html.count('class="plot"') > 6
    assert [tab.text_content(f"#fitted .{axis}title") for axis in "xy"] == names
    assert {"<b>a</b>", "%{y}"} < set(tab.locator("#roc .legendtext").all_text_contents())
    assert tab.locator("main img").count() == 0
    tab.evaluate("Plotly.Fx.hover(document.querySelector('#confusion .plot'), {xval: 0, yval: 0})")
    assert tab.text_content("#confusion .hovertext").startswith("%{y}, predicted as %{y}: ")
    assert tab.evaluate("document.documentElement.scrollWidth") == 375


def test_a_loaded_network_shows_its_training_cost(tmp_path):
    thalweg.train("penguins", model="neural", effort="quick").save(tmp_path / "net.thalweg")
    loaded = thalweg.load(tmp_path / "net.thalweg")
    drawn = [trace["y"] for trace in exhibits(loaded)["epochs"][1]["data"]]
    assert drawn == [network.loss_curve_ for network in loaded.blend.members[0].model]


def test_a_columns_least_value_is_not_rounded_away():
    body = np.geomspace(0.023, 87_000, 30)
    page = thalweg.train({"body": body, "y": noise(30)}, "y", model="linear").report()
    assert "0.023 to 87,000" in page.html
