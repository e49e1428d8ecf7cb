import numpy as np
from numpy.testing import assert_allclose

from thalweg import LinearRegression, LogisticRegression
from thalweg.models.summary import Summary


def test_without_degrees_of_freedom_the_statistic_is_normal():
    summary = Summary("Odds", ["dose"], np.array([1.959964]), np.array([1.0]), odds=True)
    assert_allclose([summary.p_value[0], summary.low[0]], [0.05, 0], atol=1e-6)
    headings, row = summary.cells()
    assert (headings[3], headings[-1], row[-1]) == ("z", "odds ratio", "7.099")


def test_names_stay_text():
    name = "<b>&\x1b[2J\n"
    summary = Summary(name, [name], np.ones(1), np.full(1, np.nan), dof=3, notes=[name])
    assert "\x1b" not in str(summary)
    assert len(str(summary).splitlines()) == 4
    assert "<b>" not in summary._repr_html_()
    assert summary._repr_html_().count("&lt;b&gt;&amp;") == 3


def test_terms_that_repeat_one_another_get_no_p_values():
    rng = np.random.default_rng(0)
    x, treated = rng.normal(size=200), rng.random(200) < 0.7
    model = LinearRegression(degree=2).fit(np.c_[x, treated], 5 * treated + rng.normal(size=200))
    summary = model.summary(["x", "treated"])
    unknown = np.array(summary.names)[np.isnan(summary.p_value)]
    assert unknown.tolist() == ["treated", "treated^2"]


def test_class_weights_give_no_false_certainty():
    X, y = np.random.default_rng(0).normal(size=(300, 1)), np.arange(300) < 10
    summary = LogisticRegression(penalty=None, class_weight="balanced").fit(X, y).summary()
    assert np.isnan(summary.p_value).all()
    assert "Class weights" in summary.notes[0]
