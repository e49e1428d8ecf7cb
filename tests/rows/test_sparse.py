import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from thalweg.rows import Sparse


@pytest.mark.parametrize("k", [1, 2, 5, 8, 21])
def test_the_compiled_product_is_scipys(k):
    rng = np.random.default_rng(0)
    X, V = sparse.random_array((60, 30), density=0.1, rng=rng).tocsr(), rng.normal(size=(30, k))
    assert_allclose(Sparse(X, large=True)[10:50] @ V, X[10:50] @ V, atol=1e-14)
    with pytest.raises(ValueError, match="dimension mismatch"):
        Sparse(X, large=True) @ V[1:]
