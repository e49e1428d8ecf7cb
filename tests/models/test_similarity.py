import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from thalweg.models.svm.similarity import Kernel
from thalweg.rows import Coded, Dense, Sparse


def stored(kind, n, rng):
    numbers = rng.normal(size=(n, 3))
    if kind == "dense":
        return Dense(numbers)
    words = Sparse(sparse.random_array((n, 200), density=0.02, format="csr", rng=rng))
    coded = Coded(Dense(numbers), rng.integers(-1, [3, 90], (n, 2)), (3, 90), words)
    return coded if kind == "coded" else Sparse(coded.to_csr())


@given(
    kind=st.sampled_from(["dense", "sparse", "coded"]),
    name=st.sampled_from(["rbf", "poly"]),
    degree=st.integers(0, 5),
    m=st.sampled_from([1, 40, 193, 421]),
    n=st.sampled_from([1, 33, 515]),
)
def test_tiles_are_the_formula(kind, name, degree, m, n):
    rng = np.random.default_rng(m + n)
    Z, X, w = stored(kind, m, rng), stored(kind, n, rng), rng.normal(size=(m, 2))

    def formula(A, B):
        A, B = A.to_dense(), B.to_dense()
        if name == "rbf":
            return np.exp(-0.3 * cdist(A, B, "sqeuclidean"))
        return (0.3 * A @ B.T - 0.5) ** degree

    mapped, K = Kernel(name, 0.3, degree, -0.5).on(Z), formula(X, Z)
    assert_allclose(mapped.matrix(), formula(Z, Z), rtol=1e-12, atol=1e-13)
    groups = [slice(0, m // 3), slice(m // 3, m)]
    expected = np.hstack([K[:, group] @ w[group] for group in groups])
    assert_allclose(mapped.sums(mapped.like(X), w, groups), expected, rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("apart", [0, 30, 1e9])
def test_near_rows_keep_their_distance_in_groups_far_apart(apart):
    X = np.random.default_rng(0).normal(size=(300, 2)) + 1.7e9
    X[::3] += apart
    K = Kernel("rbf", 1.0).on(Dense(X)).matrix()
    assert_allclose(K, np.exp(-cdist(X, X, "sqeuclidean")), rtol=0, atol=1e-11)
