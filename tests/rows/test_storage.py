"""Every storage, by NumPy and by its kernels, against the same matrix written out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from thalweg import InputError, LinearRegression
from thalweg.models.inputs import as_matrix, as_rows
from thalweg.models.neural.scaling import Scaling, features
from thalweg.rows import Coded, Dense, Sparse
from thalweg.rows.columns import Columns
from thalweg.rows.gram import wide_gram
from thalweg.rows.halves import shared_dot
from thalweg.rows.moments import moments
from thalweg.rows.shifted import less


def assert_acts_as(X, A, weighted):
    rng = np.random.default_rng(1)
    (n, d), origin = A.shape, X.median()
    assert_array_equal(X.to_dense(), A)
    assert_array_equal(X.to_csr().toarray(), A)
    for k in [(), (3,)]:
        v, u = rng.normal(size=(d, *k)), rng.normal(size=(n, *k))
        assert_allclose(X @ v, A @ v, atol=1e-11)
        assert_allclose(X.tdot(u), A.T @ u, atol=1e-11)
    assert_allclose(X.times_apart(v), A @ v, atol=1e-11)
    weight, extra = rng.random(n) if weighted else np.ones(n), rng.normal(size=n)
    Z = np.column_stack([A - origin, extra])
    assert_allclose(
        X.gram(weight if weighted else None, origin, [extra]), Z.T * weight @ Z, atol=1e-9
    )


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    ("numbers", "levels", "words"),
    [(2, (3, 1, 7), 0), (0, (4,), 0), (2, (3,), 5), (1, (), 5), (2, (), 0)],
)
def test_coded(numbers, levels, words, large):
    rng, n = np.random.default_rng(0), 50
    values, codes = (
        rng.normal(size=(n, numbers)),
        rng.integers(-1, np.int64(levels), (n, len(levels))),
    )
    counts = rng.poisson(0.2, (n, words)).astype(float)
    hot = [codes[:, [c]] == np.arange(size) for c, size in enumerate(levels)]
    X = Coded(
        Dense(values, large), codes, levels, Sparse(sparse.csr_array(counts)) if words else None
    )
    for weighted in (False, True):
        assert_acts_as(X, np.hstack([values, *hot, counts]), weighted)


def test_many_rows_of_categories_are_summed_through_their_cross_tables():
    rng, n, levels = np.random.default_rng(0), 3000, (2, 5, 40, 3500, 1, 7)
    codes, V = rng.integers(-1, levels, (n, len(levels))), rng.normal(size=(n, 12))
    hot = np.hstack([codes[:, [c]] == np.arange(size) for c, size in enumerate(levels)])
    sums = Coded(Dense(np.empty((n, 0))), codes, levels).hot.tdot(V)
    np.testing.assert_allclose(sums, hot.T @ V, atol=1e-11)


@pytest.mark.parametrize("shape", [(700, 1), (545, 4), (700, 9), (300, 11), (300, 67), (1300, 410)])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32, np.int16])
def test_large_dense(shape, store):
    A = np.random.default_rng(0).integers(-9, 9, shape).astype(float)
    assert_acts_as(Dense(store(A), large=True), A, weighted=shape[1] != 9)


@pytest.mark.parametrize("vectors", [2, 7, 12])
@pytest.mark.parametrize("height", [0, 1, 13, 1100])
def test_a_tile_in_fortrans_order_times_a_few_vectors(height, vectors):
    rng = np.random.default_rng(0)
    A = np.asfortranarray(rng.normal(size=(1200, 29)))[5 : 5 + height]
    V, U = rng.normal(size=(29, vectors)), rng.normal(size=(height, vectors))
    assert_allclose(Dense(A, large=True) @ V, A @ V, atol=1e-12)
    assert_allclose(Dense(A, large=True).tdot(U), A.T @ U, atol=1e-11)


@pytest.mark.parametrize("store", [np.asarray, np.float32, np.int16])
@pytest.mark.parametrize("vectors", [3, 13, 64, 131])
@pytest.mark.parametrize("shape", [(0, 12), (2, 12), (71, 19), (2001, 517)])
def test_a_tile_times_many_vectors(shape, vectors, store):
    rng = np.random.default_rng(0)
    A = rng.integers(-9, 9, shape)
    V, U = (rng.integers(-9, 9, (side, vectors)).astype(float) for side in shape[::-1])
    X = Dense(store(A * 1.0), large=True)
    assert_array_equal(X @ V, A @ V)
    assert_array_equal(X.times_apart(V), A @ V)
    assert_array_equal(X.tdot(U), A.T @ U)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(0, 401), (2500, 5), (2500, 403), (70, 1098), (2100, 1534)])
def test_a_wide_gram_matrix_of_whole_numbers_is_exact(shape, order, dtype):
    rng, (n, d) = np.random.default_rng(0), shape
    X = np.array(rng.integers(-5, 5, shape), float, order=order)
    weight, origin, extra = rng.integers(3, size=n) ** 2.0, X.sum(axis=0) % 3, np.ones((2, n))
    Z = np.column_stack([X - origin, *extra])
    found = wide_gram(X, weight, origin, list(extra), dtype)
    assert found.shape == (d + 2, d + 2)
    assert_array_equal(found, Z.T @ (Z * weight[:, None]))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.int64])
def test_a_few_far_columns_are_shifted_exactly_and_without_a_copy(store, large):
    rng, origin = np.random.default_rng(0), np.zeros(40)
    A, origin[[3, 30]] = rng.integers(-9, 9, (400, 40)).astype(float), [2000, 1e15]
    X = less(Dense(store(A + origin), large), origin).for_products(3)
    assert_allclose(X[7:90].gram(), A[7:90].T @ A[7:90])
    assert_allclose(X.tdot(X @ np.ones(40)), A.T @ A.sum(axis=1))
    assert X._copy is None
    assert_acts_as(X, A, weighted=True)


@pytest.mark.parametrize("shape", [(1001, 300, 30), (30, 1001, 300), (300, 30, 1001)])
def test_a_long_product_is_the_same_in_halves(shape):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    assert_allclose(shared_dot(A, B), A @ B, atol=1e-11)
    with pytest.raises(ValueError, match="not aligned"):
        shared_dot(A, np.vstack([B, B]))


@pytest.mark.parametrize("width", [1, 2, 4, 7])
def test_a_tile_of_a_frame(width):
    A = np.random.default_rng(0).integers(-9, 9, (700, width)).astype(float)
    columns = Columns([A[:, j].astype(["f8", "i2", "f4"][j % 3]) for j in range(width)])
    assert_acts_as(columns[100:600], A[100:600], weighted=True)
    for k in [(), (1,), (3,), (4,)]:
        v, tile = np.random.default_rng(1).normal(size=(width, *k)), columns[100:600]
        assert_allclose(tile @ v, A[100:600] @ v, atol=1e-12)
        assert (tile._copy is not None) == (k == (4,))


@pytest.mark.parametrize("order", "CF")
def test_nan_is_found_in_a_tile(order):
    A = np.ones((40, 3), order=order)
    A[25, 1] = np.nan
    assert Dense(A, large=True)[:20].first_nonfinite() is None
    assert Dense(A, large=True)[20:].first_nonfinite()[:2] == (5, 1)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_large_frame_is_read_in_place(library):
    rng, n = np.random.default_rng(0), 700_000
    columns = {"a": rng.random(n), "b": rng.integers(0, 9, n), "c": rng.random(n) < 0.5}
    frame, A = library.DataFrame(columns), np.column_stack(list(columns.values()))
    rows = as_rows(frame)
    assert_allclose(moments(rows).scatter, np.cov(A.T) * (n - 1), atol=1e-6)
    assert isinstance(rows.block.X, Columns)
    assert rows.block.X._copy is None
    assert_array_equal(rows.gather().X.values, A)
    columns["a"][600_000] = np.nan
    assert as_matrix(library.DataFrame(columns)).first_nonfinite()[:2] == (600_000, 0)
    with pytest.raises(InputError, match="NaN at row 600000, column 'a'"):
        moments(as_rows(library.DataFrame(columns)))
    with pytest.raises(InputError, match="NaN at row 600000, column 'a'"):
        LinearRegression().fit(frame[:99], A[:99, 1]).predict(library.DataFrame(columns))


@pytest.mark.parametrize("width", [1, 4, 9, 200])
@pytest.mark.parametrize("extras", [0, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_dense_products_of_middling_size(width, extras, weighted):
    rng, n = np.random.default_rng(0), 9000 // width
    X, E = rng.normal(size=(n, width)).astype(np.float32), rng.normal(size=(extras, n))
    weight, origin = rng.random(n) if weighted else None, rng.normal(size=width)
    Z, V = np.column_stack([X - origin, *E]), rng.normal(size=(width, 2))
    expected = Z.T @ (Z * weight[:, None] if weighted else Z)
    np.testing.assert_allclose(Dense(X).gram(weight, origin, list(E)), expected, atol=1e-9)
    np.testing.assert_allclose(Dense(X) @ V, X @ V, atol=1e-12)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32, np.int16, np.bool_])
def test_many_rows_are_scaled_as_a_few_are(store, precision):
    A = store(np.random.default_rng(0).integers(0, 5, (50, 7)) * 1000.0)
    scaling = Scaling.of(as_rows(A))
    many, few = (features(Dense(A, large), scaling, precision) for large in (True, False))
    assert_array_equal(many, few, strict=True)
