import numpy as np
from numpy.testing import assert_allclose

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
