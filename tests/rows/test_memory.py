import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import thalweg
from thalweg.rows import Block, Dense, MemoryRows
from thalweg.rows.arrays import each_row, take_rows


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("Ridge", "predict"),
        ("Lasso", "predict"),  # whose weight for the bad column is zero
        ("LogisticRegression", "predict"),
        ("LogisticRegression", "predict_proba"),
        ("PCA", "transform"),
        ("GaussianAnomalyDetector", "predict"),
    ],
)
def test_a_product_that_reads_x_once_still_names_a_bad_entry(name, method, order, bad):
    X = np.random.default_rng(0).normal(size=(70_000, 3)).copy(order)
    model = getattr(thalweg, name)().fit(X[:100], X[:100, 0] > 0)
    X[[40_001, 69_000], 2] = bad
    with pytest.raises(thalweg.InputError, match="row 40001, column 2"):
        getattr(model, method)(X)


@pytest.mark.parametrize("n", [5, 2048, 3001])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.float64])
def test_short_rows_in_runs_are_the_plain_broadcast(n, dtype):
    A, v = np.arange(3 * n).reshape(n, 3).astype(dtype), np.array([0.1, 2, -3])
    assert_array_equal(each_row(np.subtract, A, v), A - v, strict=True)


def test_rows_are_taken_from_any_layout():
    A, rows = np.arange(60).reshape(10, 6), np.array([7, 0, 7])
    for stored in (A, np.asfortranarray(A), A[:, ::2], A[:, 1]):
        assert_array_equal(take_rows(stored, rows), stored[rows])


@pytest.mark.parametrize("n", [0, 1, 6, 101])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(3,), (9, 5), (37,), (37, 1), (37, 2), (37, 7), (37, 15)])
def test_compiled_products_are_the_plain_ones(n, dtype, shape):
    rng = np.random.default_rng(0)
    X, v = rng.normal(size=(n, shape[0])).astype(dtype), rng.normal(size=shape)
    assert_allclose(Dense(X, large=True) @ v, X @ v, atol=1e-13)
    assert_allclose(Dense(X, large=True).tdot(X @ v), X.T @ (X @ v), atol=1e-11)


def test_a_shuffle_in_runs_visits_every_row_once():
    n = 2**14 + 3
    rows = MemoryRows(Block(Dense(np.arange(n)[:, None])))
    rng = np.random.default_rng(0)
    order = np.array(rows.scan(lambda seen, b: [*seen, *b.X.values[:, 0]], [], shuffle=rng))
    assert np.array_equal(np.sort(order), np.arange(n))
    assert abs(np.corrcoef(order, np.arange(n))[0, 1]) < 0.1


@pytest.mark.parametrize("names", [None, [f"x{j}" for j in range(150)]])
def test_only_a_frame_is_copied_to_be_shuffled(names):
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(4000, 150)))
    rows = MemoryRows(Block(Dense(X, large=True)), names)
    seen = rows.scan(lambda seen, b: [*seen, b.X.values], [], shuffle=np.random.default_rng(1))
    assert np.array_equal(np.vstack(seen), X[np.random.default_rng(1).permutation(4000)])
    assert np.shares_memory(rows.block.X.values, X) == (names is None)
