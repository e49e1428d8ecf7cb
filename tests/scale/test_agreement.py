"""Wherever the rows live, a model is the same."""

import dask.array as da
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import thalweg
from thalweg.rows import Block, Dense
from thalweg.tables.blocks import table_rows
from thalweg.tables.read import ReadOptions, read_table

N, NAMES = 6_000, list("abcd")
MODELS = [
    thalweg.LinearRegression(),
    thalweg.LinearRegression(degree=2),
    thalweg.Ridge(30),
    thalweg.Lasso(0.05),
    thalweg.ElasticNet(0.05),
    thalweg.QuantileRegressor(),
    thalweg.LogisticRegression(tol=1e-9),
    thalweg.LogisticRegression(C=0.01, l1_ratio=1, tol=1e-9, class_weight="balanced"),
    thalweg.LinearSVC(tol=1e-9),
    thalweg.LinearSVC(loss="hinge", tol=1e-9),
    thalweg.GaussianNB(),
    thalweg.MultinomialNB(),
    thalweg.BernoulliNB(binarize=4.0),
    thalweg.CategoricalNB(),
    thalweg.PCA(2),
    thalweg.KMeans(3, init=np.array([[2, 2, 2, 2], [4, 4, 4, 4], [6, 6, 6, 6.0]]), tol=1e-2),
    thalweg.GaussianAnomalyDetector(),
]


@pytest.fixture(scope="module")
def frame():
    """Sorted by the target, so that no part is like another."""
    rng = np.random.default_rng(0)
    X = abs(4 + rng.normal(size=(N, 4)) + rng.normal(size=(N, 1))).round(4)
    y = (X @ [1, -0.5, 0, 2] + rng.normal(size=N)).round(4)
    columns = dict(zip(NAMES, X.T, strict=True))
    return pl.DataFrame({**columns, "y": y, "label": np.digitize(y, [8, 12])}).sort("y")


@pytest.fixture(scope="module")
def on_disk(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "rows.csv"
    frame.write_csv(path)
    table = read_table(path, ReadOptions(memory=100_000))
    assert not table.in_memory and table.pieces.count > 1
    return table


def output(model, X):
    names = ("predict_proba", "decision_function", "transform", "predict")
    return getattr(model, next(name for name in names if hasattr(model, name)))(X)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_memory_disk_and_dask_agree(model, frame, on_disk, client):
    target, whole = (
        "label" if is_classifier(model) else "y",
        isinstance(model, thalweg.CategoricalNB),
    )

    def encode(part):
        X = part[NAMES].to_numpy()
        return Block(Dense(X.round() if whole else X), part[target].to_numpy())

    X, y = encode(frame).X.values, frame[target].to_numpy()
    expected = output(clone(model).fit(X, y), X)
    close = {"rtol": 0, "atol": 1e-7 * abs(expected).max()}

    streamed = table_rows(on_disk, encode)
    assert not streamed.copyable
    assert_allclose(output(clone(model).fit(streamed, None), streamed), expected, **close)

    chunks = (2_500, 0, 1, 3_499)
    far_X, far_y = da.from_array(X, (chunks, 3)), da.from_array(y, (chunks,))
    lazy = output(clone(model).fit(far_X, far_y), far_X)
    assert isinstance(lazy, da.Array) and lazy.chunks[0] == chunks
    assert_allclose(lazy.compute(scheduler=client), expected, **close)
