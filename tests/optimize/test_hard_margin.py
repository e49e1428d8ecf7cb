import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from thalweg.optimize.hard_margin import Margins, follow_margins
from thalweg.rows import Dense, Sparse

pytestmark = [
    pytest.mark.parametrize("by_rows", [False, True]),
    pytest.mark.parametrize("store", [Dense, lambda A: Sparse(sparse.csr_array(A))]),
    pytest.mark.parametrize("shape", [(60, 150), (90, 80)]),
]


@pytest.mark.parametrize("last_ridge", [0, 3])
def test_a_planted_optimum_is_found(shape, store, last_ridge, by_rows):
    rng, (n, d) = np.random.default_rng(0), shape
    X = np.column_stack([rng.normal(size=shape) * 10 ** rng.uniform(-1, 2, d), np.ones(n)])
    ridge = np.append(rng.uniform(1, 2, d), last_ridge)
    # Any β is optimal for the weights that make each short row pull with the α that β needs.
    y, alpha = np.resize([1.0, -1.0], n), np.repeat(rng.uniform(1, 2, n // 2), 2) * 1e-6
    w = X[:, :-1].T @ (y * alpha) / ridge[:-1]
    beta = np.append(w, 0 if last_ridge else 0.1)
    short = 1 - y * (X @ beta)
    assert short.min() > 0
    clear = np.append(2 * w / (w @ w), 1)  # one more row, well beyond the margin
    X, y, p = np.vstack([X, clear]), np.append(y, 1), np.append(alpha / (2 * short), 1)
    found = follow_margins(Margins(store(X), y, p, ridge, 0 * ridge), 1e-12, 0, by_rows)
    assert found.converged
    assert_allclose(found.x, beta, atol=1e-7)


@pytest.mark.parametrize("last_l1", [0, 1e6])
def test_a_planted_sparse_optimum_is_found(shape, store, last_l1, by_rows):
    rng, (n, d) = np.random.default_rng(1), shape
    X = np.column_stack([rng.normal(size=shape) * 10 ** rng.uniform(-1, 2, d), np.ones(n)])
    y, alpha = np.resize([1.0, -1.0], n), np.repeat(rng.uniform(1, 2, n // 2), 2)
    # The penalty just holds the pull on the columns in use, and has some to spare on the others.
    pull, used = X[:, :-1].T @ (y * alpha), rng.random(d) < 0.2
    l1 = np.append(abs(pull) * np.where(used, 1, 1.5), last_l1)
    beta = np.append(used * np.sign(pull) / X[:, :-1].std(axis=0) / 30, 0 if last_l1 else 0.1)
    short = 1 - y * (X @ beta)
    assert short.min() > 0
    problem = Margins(store(X), y, alpha / (2 * short), 0 * l1, l1)
    found = follow_margins(problem, 1e-12, 0, by_rows)
    assert found.converged
    assert_allclose(found.x, beta, rtol=1e-5, atol=0)
