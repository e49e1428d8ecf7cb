import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from thalweg.kernels.compiler import kernel
from thalweg.kernels.distances import pack_panels, pack_rows
from thalweg.kernels.product import product
from thalweg.rows import Coded, Dense, Sparse
from thalweg.rows.arrays import to_host
from thalweg.rows.distances import Points, rounding

STORES = {
    "dense": Dense,
    "sparse": lambda X: Sparse(sparse.csr_array(X)),
    "coded": lambda X: Coded(
        Dense(X[:, :2]), np.empty((len(X), 0), int), (), Sparse(sparse.csr_array(X[:, 2:]))
    ),
    "device": lambda X: Dense(
        array_api_strict.asarray(X, device=array_api_strict.Device("device1"))
    ),
}


@kernel
def multiply(A, B, C):
    product(A, B, C, False)


@pytest.mark.parametrize("stored", [0.005, 0.5])
@pytest.mark.parametrize("of_points", STORES)
@pytest.mark.parametrize("of_rows", STORES)
def test_any_storage_at_any_offset(of_rows, of_points, stored):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 100)) * (rng.random((50, 100)) < stored)
    X[:, 0] = 1.7e9 + rng.normal(size=50)
    found = Points(STORES[of_points](X[:20])).measure(STORES[of_rows](X))[0]
    assert_allclose(to_host(found), cdist(X, X[:20], "sqeuclidean"), atol=1e-12)


def test_packed_tiles_keep_within_the_rounding_bound():
    rng = np.random.default_rng(0)
    X = 1.7e9 + rng.normal(size=(101, 7)) * 10.0 ** rng.integers(-2, 3, size=(101, 1))
    origin = np.median(X, axis=0)
    rows = pack_rows(X, origin, 0.5)
    panels = pack_panels(rows)
    tiles = np.empty((len(panels), len(X), panels.shape[2]))
    for panel, tile in zip(panels, tiles, strict=True):
        multiply(rows, panel, tile)
    found, norms = np.hstack(tiles), rows[:, -2]
    error = np.abs(found[:, : len(X)] - cdist(X, X, "sqeuclidean") / 4)
    assert np.all(error <= rounding(7) * (norms[:, None] + norms))
    assert np.all(found[:, len(X) :] == np.inf)


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (70, 19)])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32, lambda X: X[:, ::-1]])
def test_panels_hold_the_columns_of_any_storage(shape, store):
    X = store(np.random.default_rng(0).normal(size=shape))
    q = 2 * (X - np.ones(shape[1]))
    columns = np.hstack(pack_panels(pack_rows(X, np.ones(shape[1]), 2)))[:, : len(X)]
    assert np.allclose(columns.T, np.c_[-2 * q, np.ones(len(q)), (q**2).sum(axis=1)], rtol=1e-14)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 16, 23, 24, 64, 65])
def test_a_product_of_pairs_is_exact_at_any_width(width):
    rng = np.random.default_rng(width)
    A, B = (rng.integers(-9000, 9000, (n, 10), np.int16) for n in (13, width))
    C = np.zeros((14, width), np.int32)
    multiply(A.view(np.int32), np.ascontiguousarray(B.view(np.int32).T), C[:13])
    assert np.array_equal(C, np.vstack([np.int64(A) @ B.T, np.zeros(width)]))
