"""Hashing leaves most columns empty. They must change nothing, and cost next to nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier

import thalweg

WIDTH = 50_000
MODELS = [
    thalweg.LinearRegression(),
    thalweg.Ridge(),
    thalweg.Lasso(1e-4, warm_start=True),
    thalweg.SGDRegressor(random_state=0),
    thalweg.LogisticRegression(warm_start=True),
    thalweg.LogisticRegression(l1_ratio=0.5),
    thalweg.LinearSVC(),
    thalweg.PCA(3, tol=1e-12),
    thalweg.KMeans(3, random_state=0, tol=0),
]


def hashed(n=1100, d=1300):
    """X with no empty column, the same with many, the places of the first in the second, and y."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, d), density=0.02, format="csr", rng=rng)
    places = np.sort(rng.choice(WIDTH, d, replace=False))
    wide = sparse.csr_array((X.data, places[X.indices], X.indptr), (n, WIDTH))
    return X, wide, places, X @ rng.normal(size=d)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_empty_columns_change_nothing(model):
    X, wide, places, y = hashed()
    y = np.digitize(y, [-1, 1]) if is_classifier(model) else y
    narrow, full = (clone(model).fit(A, y).fit(A, y) for A in (X, wide))
    name = next(
        name for name in ("coef_", "components_", "cluster_centers_") if hasattr(full, name)
    )
    expected = np.zeros((*getattr(narrow, name).shape[:-1], WIDTH))
    expected[..., places] = getattr(narrow, name)
    assert_allclose(getattr(full, name), expected, atol=1e-6)
    method = next(m for m in ("decision_function", "transform", "predict") if hasattr(full, m))
    assert_allclose(getattr(full, method)(wide), getattr(narrow, method)(X), atol=1e-5)


def test_descent_goes_on_to_learn_a_column_that_was_empty():
    _, wide, places, y = hashed()
    model = thalweg.SGDRegressor(random_state=0).fit(wide, y)
    new = np.setdiff1d(np.arange(WIDTH), places)[0]
    rows = sparse.csr_array((np.ones(500), np.full(500, new), np.arange(501)), (500, WIDTH))
    for _ in range(20):
        model.partial_fit(sparse.vstack([wide, rows]), np.append(y, np.full(500, 9)))
    assert_allclose(model.predict(rows[:1]), 9, atol=0.3)


@pytest.mark.parametrize("n", [4, 20, 700, 2500])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_more_components_than_columns_in_use(n, store):
    X = np.pad(np.random.default_rng(0).normal(size=(n, 3)), [(0, 0), (0, 2000)])
    model = thalweg.PCA(min(n, 5)).fit(store(X))
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(n, 5)), atol=1e-12)
    variances = np.linalg.eigvalsh(np.cov(X[:, :3].T))[::-1]
    assert_allclose(model.explained_variance_, np.append(variances, [0, 0])[:n], atol=1e-12)


@pytest.mark.parametrize("value", [np.nan, 1e200])
@pytest.mark.parametrize("model", [thalweg.PCA(2), thalweg.Lasso()], ids=repr)
def test_a_bad_value_is_named_by_the_users_column(model, value):
    _, wide, _, y = hashed()
    wide.data[5000] = value
    with pytest.raises(thalweg.InputError, match=f"olumn {wide.indices[5000]}"):
        model.fit(wide, y)
