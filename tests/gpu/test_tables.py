"""`--device cuda`. These alone need Polars, and are skipped without it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import thalweg

pl = pytest.importorskip("polars")


def table(classes=False, n=150):
    rng = np.random.default_rng(0)
    x, z, kind = rng.uniform(-2, 2, n), rng.normal(1e6, 1e3, n), rng.choice(list("abc"), n)
    y = 3 * x + (kind == "b") + rng.normal(0, 1, n)
    y = np.where(y > 0, "high", "low") if classes else y
    return pl.DataFrame({"x": x, "z": z, "kind": kind, "y": y})


def numbers(frame):
    return frame.select(pl.selectors.numeric()).to_numpy()


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        *((model, False) for model in ("linear", "ridge", "lasso", "additive", "knn", "neural")),
        *((model, True) for model in ("logistic", "bayes", "svm")),
    ],
)
def test_train_gives_the_model_that_a_cpu_would(send, passes, tmp_path, model, classes):
    rows, options = table(classes), {"model": model, "effort": "quick"}
    trained = thalweg.train(rows, "y", device="cuda", **options)
    assert any(passes) == (model not in ("knn", "bayes"))
    assert any("on the CPU" in note for note in trained.findings.warnings) == (model == "bayes")
    trained.save(tmp_path / "m.thalweg")
    found, expected = thalweg.load(tmp_path / "m.thalweg"), thalweg.train(rows, "y", **options)
    assert_allclose(numbers(found.predict(rows)), numbers(expected.predict(rows)), atol=0.01)


@pytest.mark.parametrize("command", ["train -t y --model ridge", "cluster", "reduce", "anomalies"])
def test_commands_take_the_device(send, passes, tmp_path, monkeypatch, command):
    from thalweg.cli import run

    monkeypatch.chdir(tmp_path)
    table().write_csv("rows.csv")
    found = {}
    for device in ("cpu", "cuda"):
        options = ["--device", device, "--no-report", "-o", f"{device}.thalweg"]
        assert run([*command.split(), "rows.csv", *options]) == 0
        assert any(passes) == (device == "cuda")
        found[device] = numbers(thalweg.load(f"{device}.thalweg").predict(table()))
    assert_allclose(found["cuda"], found["cpu"], atol=1e-6)
