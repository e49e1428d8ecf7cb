import subprocess
import sys
import tracemalloc
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors

from tests.models.suite import FarRows, Suite
from thalweg import (
    InputError,
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    load,
    save,
)
from thalweg.models.neighbors import keeping
from thalweg.rows import Block, Coded, Dense

METRICS = ["euclidean", "manhattan", "cosine"]


class NeighborsSuite(Suite):
    large = (3000, 20)
    exempt: ClassVar[dict] = {"units": "distance is measured in the units given"}

    def test_rows_held_elsewhere(self):
        """The queries may be anywhere, but the training rows must fit in memory."""
        X, y = self.data()
        model = self.fitted(X, y)
        self.assert_same(self.output(model, FarRows(Block(Dense(X)))), self.output(model, X))
        with pytest.raises(InputError, match="cannot be gathered"):
            self.fitted(FarRows(Block(Dense(X), y)), None)


class TestNearestNeighbors(NeighborsSuite):
    model = NearestNeighbors()

    def output(self, model, X):
        return model.kneighbors(X)[0]


class TestKNeighborsClassifier(NeighborsSuite):
    model = KNeighborsClassifier()


class TestKNeighborsRegressor(NeighborsSuite):
    model = KNeighborsRegressor(metric="manhattan")


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", METRICS)
def test_agrees_with_scikit_learn_where_nothing_ties(metric, weights):
    rng = np.random.default_rng(0)
    X, Q, y = rng.normal(size=(300, 5)), rng.normal(size=(50, 5)), rng.integers(3, size=300)
    options = {"n_neighbors": 7, "metric": metric, "weights": weights}
    ours, peer = KNeighborsClassifier(**options), neighbors.KNeighborsClassifier(**options)
    assert_allclose(ours.fit(X, y).predict_proba(Q), peer.fit(X, y).predict_proba(Q))
    assert_array_equal(ours.kneighbors()[1], peer.kneighbors()[1])
    graphs = [model.kneighbors_graph(Q, mode="distance").toarray() for model in (ours, peer)]
    assert_allclose(*graphs)
    ours, peer = KNeighborsRegressor(**options), neighbors.KNeighborsRegressor(**options)
    assert_allclose(ours.fit(X, X[:, :2]).predict(Q), peer.fit(X, X[:, :2]).predict(Q))


def test_a_timestamp_column_costs_no_neighbour():
    X, Q = np.random.default_rng(0).normal(size=(2, 200, 16)) + np.eye(16)[0] * 1.7e9
    found = NearestNeighbors(1).fit(X).kneighbors(Q, return_distance=False)
    assert_array_equal(found[:, 0], cdist(Q, X).argmin(axis=1))


@pytest.mark.parametrize("n", [40, 5000])  # the larger has its copies merged
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_rows_that_tie_share_the_last_votes(n, store):
    rng = np.random.default_rng(0)
    X, Q = rng.integers(3, size=(n, 2)), rng.integers(5, size=(30, 2)) / 2
    X, Q = (np.pad(rows, [(0, 0), (0, 60)]) for rows in (X, Q))
    y, D = rng.integers(3, size=n), cdist(Q, X)
    last = np.sort(D)[:, 6:7]
    votes = (last > D) + (last == D) * ((7 - (last > D).sum(1)) / (last == D).sum(1))[:, None]
    assert_allclose(KNeighborsRegressor(7).fit(store(X), y).predict(store(Q)), votes @ y / 7)
    shares = KNeighborsClassifier(7).fit(store(X), y).predict_proba(store(Q))
    assert_allclose(shares, votes @ np.eye(3)[y] / 7)


@pytest.mark.parametrize("metric", METRICS)
def test_long_ties_among_sparse_rows_get_the_votes_of_dense_ones(metric):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(40)[rng.integers(40, size=900)] for _ in range(4)]) / np.sqrt(40)
    X[:, :40] *= rng.integers(1, 4, size=(900, 1))
    y, model = rng.normal(size=900), KNeighborsRegressor(metric=metric, weights="distance")
    expected = model.fit(X[:600], y[:600]).predict(X[600:])
    model.fit(sparse.csr_array(X[:600]), y[:600])._index.expect(10**9)
    assert_array_equal(model.predict(sparse.csr_array(X[600:])), expected)


@pytest.mark.parametrize("metric", METRICS)
def test_ties_depend_on_neither_row_order_nor_class_names(metric):
    rng = np.random.default_rng(0)
    X, y, Q = rng.integers(3, size=(60, 2)), rng.integers(3, size=60), rng.random((300, 2)) * 2
    order, model = rng.permutation(60), KNeighborsClassifier(metric=metric)
    expected, shares = model.fit(X, y).predict(Q), model.predict_proba(Q)
    assert_array_equal(shares.argmax(axis=1), expected)
    assert_array_equal(model.fit(X[order], y[order]).predict(Q), expected)
    clear = np.diff(np.sort(shares))[:, -1] > 1e-9
    assert_array_equal(2 - model.fit(X, 2 - y).predict(Q)[clear], expected[clear])


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_tied_vote_goes_to_the_nearer_class(names):
    model = KNeighborsClassifier(2).fit([[0], [1]], list(names))
    assert model.predict([[0.4], [0.6]]).tolist() == list(names)


def test_a_row_of_zeros_is_at_a_right_angle_to_all():
    model = KNeighborsRegressor(1, metric="cosine").fit([[0, 0], [1, 3], [7, 2]], [0, 3, 9])
    assert_allclose(model.kneighbors([[0, 0], [-1, -3]], 1)[0], 1)
    assert_allclose(model.predict([[0, 0]]), 4)


def test_a_row_equal_to_the_query_takes_the_whole_vote():
    model = KNeighborsRegressor(3, weights="distance").fit([[0], [0], [1]], [1, 3, 50])
    assert model.predict([[0]]) == 2


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_one_search_serves_every_k(weights):
    rng = np.random.default_rng(0)
    X, y, ks = rng.integers(6, size=(200, 3)), rng.integers(3, size=200), [1, 4, 25]
    each = KNeighborsClassifier(weights=weights).fit(X, y).predict_each(X + 0.5, ks)
    for k, shares in zip(ks, each, strict=True):
        alone = KNeighborsClassifier(k, weights=weights).fit(X, y)
        assert_allclose(shares, alone.predict_proba(X + 0.5))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_memory_stays_in_tiles(store):
    rng = np.random.default_rng(0)
    X = store(rng.normal(size=(4000, 100)) * (rng.random((4000, 100)) < 0.05))
    model = NearestNeighbors().fit(X)
    model.kneighbors(X[:100])
    tracemalloc.start()
    model.kneighbors(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 8 / 2


@pytest.mark.parametrize(
    ("options", "words"),
    [({"n_neighbors": 4}, "only 3"), ({"p": 3}, "p must"), ({"metric": "hamming"}, "metric must")],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(InputError, match=words):
        NearestNeighbors(**options).fit(np.eye(3)).kneighbors(np.eye(3))


def test_numbers_too_large_to_square_are_refused():
    with pytest.raises(InputError, match="too large"):
        NearestNeighbors(2).fit(np.eye(3) * 1e200).kneighbors(np.eye(3))


def test_small_work_loads_no_compiler():
    script = """
import sys, numpy as np, thalweg
X = np.random.default_rng(0).normal(size=(100_000, 5))
thalweg.KNeighborsRegressor().fit(X[:200], X[:200, 0]).predict(X[:200])
thalweg.KNeighborsRegressor().fit(X, X[:, 0]).predict(X[:1])
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.rows_.codes.fill(7),
        lambda model: model.rows_.numbers.values.fill(np.nan),
        lambda model: model.targets_.fill(10**9),
        lambda model: setattr(model.rows_, "levels", (9,)),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    def table():
        return Coded(Dense(np.eye(4)), np.array([[0], [1], [-1], [1]]), (2,))

    model = KNeighborsClassifier(1).fit(table(), [0, 1, 0, 1])
    save(model, tmp_path / "sound.thalweg")
    assert load(tmp_path / "sound.thalweg").predict(table()).tolist() == [0, 1, 0, 1]
    damage(model)
    save(model, tmp_path / "damaged.thalweg")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "damaged.thalweg").predict(table())


def test_parallel_rows_tie_whatever_their_lengths():
    X = np.outer([1, 3, 7, 0.1], [0.3, 0.7, 1.1])
    model = KNeighborsRegressor(1, metric="cosine", weights="distance").fit(X, [0, 1, 2, 9])
    assert_allclose(model.predict(X), 3)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [3, 20])
@pytest.mark.parametrize("asked_before", [False, True])
@pytest.mark.parametrize("change", [1e-12, 1e-3, 100, np.nan])
def test_a_borrowed_array_that_changes_gives_no_wrong_answer(
    monkeypatch, tmp_path, metric, width, asked_before, change
):
    monkeypatch.setattr(keeping, "LARGEST_COPIED", 0)
    X, Q = np.split(np.random.default_rng(0).normal(size=(3200, width)), [3000])
    expected = NearestNeighbors(metric=metric).fit(X.copy()).kneighbors(Q)
    model = NearestNeighbors(metric=metric).fit(X)
    if asked_before:
        assert_array_equal(model.kneighbors(Q), expected)
    X[expected[1][0, 0]] += change
    if metric == "cosine" or (asked_before and model._index._tree):  # these search a copy
        assert_array_equal(model.kneighbors(Q), expected)
    else:
        with pytest.raises(InputError, match="has been changed"):
            model.kneighbors(Q)
    with pytest.raises(InputError, match="has been changed"):
        model.kneighbors()
    save(model, tmp_path / "m")
    with pytest.raises(InputError, match=r"has been changed|damaged"):
        load(tmp_path / "m").kneighbors(Q)


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_a_radius_finds_few_neighbours_and_many(algorithm):
    X = np.random.default_rng(0).standard_t(2, size=(3000, 2)).round(1)
    model = NearestNeighbors(radius=0.55, algorithm=algorithm).fit(X)
    expected = cdist(X, X) <= 0.55
    assert_array_equal(model.radius_neighbors_graph(X).toarray(), expected)
    np.fill_diagonal(expected, False)
    assert_array_equal(model.radius_neighbors_graph().toarray(), expected)


@pytest.mark.parametrize("k", [1, 5, 60])
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_long_ties_share_the_last_votes(k, algorithm):
    rng = np.random.default_rng(0)
    X, y = np.eye(8)[rng.integers(8, size=(3000, 5))].reshape(3000, -1), rng.normal(size=3000)
    Q = np.eye(8)[rng.integers(8, size=(200, 5))].reshape(200, -1)
    costs = 5 - Q @ X.T
    last = np.sort(costs, axis=1)[:, [k - 1]]
    nearer, tied = costs < last, costs == last
    expected = (nearer @ y + (k - nearer.sum(axis=1)) * (tied @ y) / tied.sum(axis=1)) / k
    assert_allclose(KNeighborsRegressor(k, algorithm=algorithm).fit(X, y).predict(Q), expected)
