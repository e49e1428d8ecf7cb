import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from thalweg.kernels.sparse import times
from thalweg.models.inputs import as_matrix
from thalweg.rows import Sparse


@pytest.mark.parametrize("k", [1, 2, 3, 8, 13, 21])
@pytest.mark.parametrize("dtype", [float, np.int8, bool])
def test_the_compiled_product_is_scipys(k, dtype):
    rng = np.random.default_rng(0)
    X, V = sparse.random_array((60, 30), density=0.1, rng=rng).tocsr(), rng.normal(size=(30, k))
    X.data = (20 * X.data - 10).astype(dtype)
    assert_allclose(Sparse(X, large=True)[10:50] @ V, X[10:50] @ V, atol=1e-13)
    with pytest.raises(ValueError, match="dimension mismatch"):
        Sparse(X, large=True) @ V[1:]


def test_a_product_with_no_vectors_touches_no_entry():
    X = sparse.csr_array(np.eye(3))  # as Python, the kernel has its bounds checked
    assert times.py_func(X.indptr, X.indices, X.data, np.empty((3, 0))).shape == (3, 0)


def test_only_a_column_far_from_zero_has_an_origin():
    counts = np.arange(40.0) % 4
    X = np.column_stack([counts, 1e9 + counts, np.full(40, 7), counts == 0])
    assert Sparse(sparse.csr_array(X)).origin().tolist() == [0, 1e9 + 1, 7, 0]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_compiled_gram_matrix_takes_entries_in_any_order(weighted, monkeypatch):
    monkeypatch.setattr("thalweg.rows.sparse.MANY_PAIRS", 0)
    rng = np.random.default_rng(0)
    A = rng.poisson(0.3, (200, 21)) * (np.arange(200) % 9 > 0)[:, None]
    order, weight = rng.permutation(21), rng.random(200) if weighted else None
    X = sparse.csr_array(A)[:, order]
    assert not X.has_sorted_indices
    Z = np.column_stack([A[:, order], extra := rng.normal(size=200)])
    expected = Z.T @ (Z * weight[:, None] if weighted else Z)
    assert_allclose(Sparse(X).gram(weight, None, [extra]), expected, atol=1e-12)


@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize("dtype", [float, np.int64])
def test_many_rows_in_any_order_are_tidied_in_a_copy(twins, dtype):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.poisson(0.3, (12_000, 200)).astype(dtype))
    X = sparse.csr_array((X.data, rng.permutation(200)[X.indices], X.indptr), X.shape)
    X.indices[-1] = X.indices[-1 - twins]
    before, dense = X.indices.copy(), X.toarray()
    tidy = as_matrix(X).to_csr()
    assert tidy.has_canonical_format
    assert tidy.nnz == X.nnz - twins
    assert_allclose(tidy.toarray(), dense)
    assert_allclose(X.indices, before)
