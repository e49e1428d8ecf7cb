import array_api_strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from thalweg.kernels.screen import LEVELS, Screen
from thalweg.rows import Dense, Sparse
from thalweg.rows.index import Index

AWKWARD = {
    "plain": lambda X, rng: X,
    "offset": lambda X, rng: X + 1.7e9,
    "units": lambda X, rng: X * 10.0 ** rng.integers(-9, 9, X.shape[1]),
    "rows of every size": lambda X, rng: X * 10.0 ** rng.integers(-60, 60, (len(X), 1)),
    "far groups": lambda X, rng: X + 1e8 * rng.integers(2, size=(len(X), 1)),
    "near copies": lambda X, rng: X[rng.integers(3, size=len(X))] + 1e-9 * X,
    "tight groups": lambda X, rng: X[rng.integers(3, size=len(X))] + 1e-3 * X,
    "grid": lambda X, rng: np.round(X) / 10,
    "tiny": lambda X, rng: X * 1e-100,
    "constant": lambda X, rng: 0 * X + 3,
}


def searches(X, Q, metric):
    """Each way to search, with the queries as it takes them."""
    yield Index(Dense(X), metric), Dense(Q)
    for algorithm in ("brute", "kd_tree"):
        index = Index(Dense(X), metric, algorithm)
        index.expect(10**9)
        assert type(index.compiled).__name__ == {"brute": "Screen", "kd_tree": "Tree"}[algorithm]
        yield index, Dense(Q)
    wide = [sparse.csr_array(np.pad(rows, [(0, 0), (0, 20 * X.shape[1])])) for rows in (X, Q)]
    index = Index(Sparse(wide[0]), metric)
    yield index, Sparse(wide[1])
    index.expect(10**9)
    yield index, Sparse(wide[1])
    device = array_api_strict.Device("device1")
    yield Index(Dense(X), metric), Dense(array_api_strict.asarray(Q, device=device))


@settings(max_examples=8)
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("p", [1, 2])
@given(st.integers(1, 400), st.integers(1, 20), st.integers(1, 55), st.integers(1, 12))
def test_every_search_matches_direct_differences(kind, p, m, d, n, k):
    rng, k = np.random.default_rng([m, d, n]), min(k, m)
    X, Q = np.split(AWKWARD[kind](rng.normal(size=(m + n + 2, d)), rng)[2:], [m])
    costs = sum(np.abs(Q[:, None, j] - X[:, j]) ** p for j in range(d))
    expected = np.argsort(costs, axis=1, kind="stable")[:, :k]
    for index, queries in searches(X, Q, "euclidean" if p == 2 else "manhattan"):
        distances, rows = index.nearest(queries, k)
        assert_array_equal(rows, expected)
        assert_array_equal(distances, np.take_along_axis(costs, expected, 1) ** (1 / p))


@pytest.mark.parametrize("kind", ["plain", "grid", "tiny", "constant", "rows of every size"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_radius_loses_no_row_within_it(kind, metric, share):
    rng = np.random.default_rng(0)
    X = AWKWARD[kind](rng.normal(size=(300, 3)), rng)
    for index, queries in searches(X, X[:20], metric):
        every, order = index.nearest(queries, 60)
        radius = np.quantile(every, share, method="lower")
        distances, rows = index.nearest(queries, 60, radius=radius)
        assert_array_equal(distances <= radius, within := every <= radius)
        assert_array_equal(rows[within], order[within])


def test_cosine_distances():
    X, Q = np.random.default_rng(0).normal(size=(2, 150, 6))
    for index, queries in searches(X, Q, "cosine"):
        assert_allclose(index.nearest(queries, 9)[0], np.sort(cdist(Q, X, "cosine"))[:, :9])


@pytest.mark.parametrize(("spread", "kind"), [(1, "Screen"), (1e-3, "Tree")])
def test_a_tree_is_used_where_the_rows_fill_few_dimensions(spread, kind):
    X = np.random.default_rng(0).normal(size=(20_000, 12)) * np.r_[1, 1, [spread] * 10]
    index = Index(Dense(X), "euclidean")
    index.expect(10**9)
    assert type(index.compiled).__name__ == kind


@pytest.mark.parametrize("d", [16, 400, 3001])
def test_the_screen_allows_for_the_worst_rounding(d):
    """Every entry of the query and its twin rounds down by nearly half a step; a rival's, up."""
    step = np.floor(LEVELS / d**0.5) - 1

    def row(fraction):
        rest = np.full(d - 1, step + fraction)
        return np.append(rest, np.sqrt(LEVELS**2 - rest @ rest))

    screen = Screen(np.array([row(0.51)] * 100 + [row(0.49)]), 2, np.zeros(d), 2.0**-15, 0)
    costs, rows = screen.nearest(row(0.49)[None], 1, np.inf)
    assert (costs[0, 0], rows[0, 0]) == (0, 100)
