"""A file that a release wrote opens in every later one, and predicts the same."""

import json
import re
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import thalweg
from tests.fixtures.make import ESTIMATORS, FOLDER, answers, recipes
from thalweg import cli
from thalweg.workflow.document import PARTS

FILES = sorted(FOLDER.parent.glob("format-*/*.thalweg"))
REMEDY = "Run: python -m tests.fixtures.make"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_gives_its_old_answers(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = answers(thalweg.load(path), expected["rows"])
    assert expected["answers"]
    for name, answer in expected["answers"].items():
        if np.asarray(answer).dtype.kind == "f":
            # Another processor may sum in another order, and a network's weights are float32.
            assert_allclose(found[name], answer, atol=1e-5 * np.abs(answer).max(), err_msg=name)
        else:
            assert found[name] == answer, name
    assert cli.run(["inspect", str(path)]) == 0


def test_every_kind_of_model_has_a_file():
    assert not recipes().keys() - {path.stem for path in FILES if path.parent == FOLDER}, REMEDY


def test_every_class_that_a_file_can_name_is_in_one():
    named = set()
    for path in FILES:
        with zipfile.ZipFile(path) as archive:
            named.update(re.findall(r'\{"object": \["(\w+)"', archive.read("model.json").decode()))
    missing = set(ESTIMATORS).union(*PARTS.values()) - named
    assert not missing, f"Give {missing} a recipe in tests/fixtures/make.py. {REMEDY}"
