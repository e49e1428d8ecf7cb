import json

import numpy as np
import pytest
from jinja2 import ChoiceLoader, DictLoader

from thalweg.files import spare_name
from thalweg.plain import jsonable
from thalweg.report import page, theme

MARKUP = '</script><b onclick="x()">a</b> &amp; %{x} $1$'
TEMPLATE = """{% extends "base.html" %}{% from "parts.html" import figure %}
{% block content %}{{ figure(plot, heading=title) }}{% endblock %}"""


@pytest.fixture
def sample(monkeypatch):
    environment = page._environment()
    loader = ChoiceLoader([DictLoader({"sample.html": TEMPLATE}), environment.loader])
    monkeypatch.setattr(environment, "loader", loader)
    trace = {"y": np.array([1, np.nan, 3]), "meta": MARKUP}
    plot = theme.figure([trace], xaxis=theme.axis(theme.label(MARKUP, longest=99)))
    return page.render("sample.html", MARKUP, plot=plot)


def test_plain_values_are_strict_json():
    value = {"a": (np.float32(0.5), np.array([[np.inf, 1]])), "b": np.int64(2)}
    assert json.dumps(jsonable(value)) == '{"a": [0.5, [[null, 1.0]]], "b": 2}'


def test_a_long_label_keeps_both_ends():
    assert theme.label("abcdefghijklm", longest=7) == "abc…klm"


def test_only_our_own_page_is_replaced(sample, tmp_path):
    ours, theirs = tmp_path / "ours.html", tmp_path / "theirs.html"
    sample.save(ours)
    theirs.write_text("<!doctype html><title>Thalweg</title>")
    assert spare_name(ours, page.is_ours) == ours
    assert spare_name(theirs, page.is_ours).name == "theirs-2.html"


def test_in_a_notebook_the_frame_fits_and_text_stays_text(sample, tmp_path, visit):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{sample._repr_html_()}', encoding="utf-8")
    tab = visit(notebook)
    frame = tab.frames[-1]
    assert frame.text_content("h2") == frame.text_content(".xtitle") == MARKUP
    assert frame.locator(".modebar-btn").count() == 2  # none that uploads
    tab.wait_for_function("document.querySelector('iframe').offsetHeight < 500")
