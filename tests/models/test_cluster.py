import subprocess
import sys
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import loadmat
from scipy.spatial.distance import cdist
from sklearn import cluster

from tests.models.suite import FarRows, Suite
from tests.rows.test_index import AWKWARD
from thalweg import ConvergenceWarning, InputError, KMeans
from thalweg.models.cluster.centres import Centres
from thalweg.models.cluster.local_search import regrouped
from thalweg.models.cluster.tile import Tile
from thalweg.rows import Block, Dense

RANDOM = "the start is drawn from the rows as they are listed"
GRID = np.indices((5, 5)).reshape(2, -1).T


class TestKMeans(Suite):
    model = KMeans(3, random_state=0)
    tolerance = 1e-7  # the square root of a rounded zero
    large = (45_000, 20)
    exempt: ClassVar[dict] = {
        "units": "distance is measured in the units given",
        "row_order": RANDOM,
        "weights_are_repeats": RANDOM,
    }
    expected_failures: ClassVar[dict] = {
        f"check_sample_weight_equivalence_on_{kind}_data": RANDOM for kind in ("dense", "sparse")
    }


def same_groups(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


def test_the_course_exercise(reference, course):
    X, start = loadmat(reference / "course" / "ex7data2.mat")["X"], [[3, 3], [6, 2], [8, 5]]
    assert (
        KMeans(3, init=start).fit(start).predict(X[:3]).tolist() == course["ex7.first_assignments"]
    )
    for steps, key in [(1, "ex7.centroids_step1"), (10, "ex7.centroids_final")]:
        model = KMeans(3, init=start, max_iter=steps).fit(X)
        assert_allclose(model.cluster_centers_, course[key], rtol=1e-12)
    assert model.inertia_ == pytest.approx(266.65851965)


@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_takes_the_steps_that_scikit_learn_takes(n, store):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(n, 20)) * (rng.random((n, 20)) < 0.6), rng.integers(4, size=n)
    options = {"n_clusters": 7, "init": X[:7], "max_iter": 12, "tol": 0}
    ours, peer = KMeans(**options).fit(store(X), None, w), cluster.KMeans(**options).fit(X, None, w)
    assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=1e-12)
    assert_array_equal(ours.labels_, peer.labels_)
    assert_array_equal(ours.predict(store(X)), ours.labels_)
    assert_allclose([ours.inertia_, -ours.score(store(X), None, w)], peer.inertia_)
    assert_allclose(ours.transform(store(X)), peer.transform(X))


def test_stops_when_scikit_learn_stops():
    X = np.random.default_rng(0).normal(size=(2000, 3)) * 50 + 9
    for tol in (0, 1e-4, 1e-2):
        ours, peer = (make(5, init=X[:5], tol=tol).fit(X) for make in (KMeans, cluster.KMeans))
        assert ours.n_iter_ == peer.n_iter_


@pytest.mark.parametrize(("each", "seeds"), [(20, 100), (600, 30)])
def test_every_seed_finds_the_groups_of_a_grid(each, seeds):
    X = GRID.repeat(each, axis=0) + 0.12 * np.random.default_rng(0).normal(size=(25 * each, 2))
    best = KMeans(25, init=GRID).fit(X).inertia_
    found = [KMeans(25, random_state=seed).fit(X).inertia_ for seed in range(seeds)]
    assert_allclose(found, best, rtol=1e-3)


@pytest.mark.parametrize("sizes", [(2, 150), (5, 400), (30, 3000)])
def test_every_seed_finds_small_groups_among_large_ones(sizes):
    truth = np.arange(25).repeat(np.resize(sizes, 25))
    X = GRID[truth] + 0.02 * np.random.default_rng(0).normal(size=(len(truth), 2))
    assert all(same_groups(KMeans(25, random_state=s).fit_predict(X), truth) for s in range(10))


def test_a_group_of_one_row_spoils_no_other_split():
    X = np.array([[0.1, 0.7], [5, 5], [6, 5], [9, 9], [9, 9.01]]).repeat([1, 4, 4, 4, 4], axis=0)
    for nudge in np.linspace(1, 2, 20):  # weights round the lone row's mean in different ways
        tile = Tile(Dense(X), np.full(len(X), nudge), np.zeros(2))
        centres = regrouped(tile, Centres(X[[0, 1, 9, 13]], tile.origin), sampled=False)
        assert len(np.unique(centres.round(), axis=0)) == 4


@pytest.mark.parametrize("masked", [600, 6000])
def test_rows_without_weight_hide_no_group(masked):
    rng, truth = np.random.default_rng(0), np.arange(25).repeat(40)
    X = np.vstack([GRID[truth] + 0.05 * rng.normal(size=(1000, 2)), 1e30 * rng.random((masked, 2))])
    model = KMeans(25, random_state=0).fit(X, sample_weight=np.arange(len(X)) < 1000)
    assert same_groups(model.labels_[:1000], truth)


def test_every_seed_finds_groups_that_are_wider_than_they_are_apart():
    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=2000)
    X = rng.normal(size=(2000, 100)) + 9 * np.eye(100)[truth]
    assert all(same_groups(KMeans(20, random_state=s).fit_predict(X), truth) for s in range(20))


def test_a_few_far_rows_among_many_get_their_own_centre():
    truth = np.repeat([0, 1, 2, 3], [30_000, 30_000, 4, 3])
    X = np.random.default_rng(0).normal(size=(len(truth), 2))
    X += np.array([[0, 0], [20, 0], [500, 0], [0, -900]])[truth]
    assert all(same_groups(KMeans(4, random_state=s).fit_predict(X), truth) for s in range(10))
    far = KMeans(4, random_state=0).fit(FarRows(Block(Dense(X[::-1]))))
    assert same_groups(far.labels_, truth[::-1])


def test_stories_are_grouped_by_their_words():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=600)
    words = rng.integers(40, size=(600, 25)) + 1000 * truth[:, None]
    X = sparse.csr_array((np.ones(words.size), (np.arange(600).repeat(25), words.ravel())))
    assert all(same_groups(KMeans(5, random_state=s).fit_predict(X), truth) for s in range(5))


@pytest.mark.filterwarnings("ignore::thalweg.ConvergenceWarning")
@given(
    st.sampled_from(list(AWKWARD)),
    st.sampled_from([60, 1500]),
    st.integers(1, 12),
    st.integers(1, 9),
)
def test_each_row_has_its_nearest_centre(kind, n, d, k):
    rng = np.random.default_rng([d, k])
    X = AWKWARD[kind](rng.normal(size=(n, d)), rng)
    model = KMeans(k, random_state=0).fit(X)
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert_allclose(squares[np.arange(n), model.labels_], squares.min(axis=1), rtol=1e-13)
    assert_allclose(model.inertia_, squares.min(axis=1).sum())
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("n", [50, 5000])
def test_a_centre_with_no_rows_is_moved(n):
    X = np.random.default_rng(0).normal(size=(n, 2))
    model = KMeans(4, init=[[0, 0], [0, 0], [99, 99], [1e30, 0]]).fit(X)
    assert set(model.labels_) == {0, 1, 2, 3}


@pytest.mark.parametrize("copies", [5, 5000])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_too_few_distinct_rows_are_reported(copies, store):
    X = np.tile([[0.1, 0.7], [0.3, 0], [5.3, 1]], (copies, 1))
    with pytest.warns(ConvergenceWarning, match="Only 3 of the 5"):
        model = KMeans(5, random_state=0).fit(store(X))
    assert model.inertia_ < 1e-15
    assert model.n_iter_ < 10


@pytest.mark.parametrize("n", [100, 20_000])
def test_rows_without_weight_attract_no_centre(n):
    X = np.random.default_rng(0).normal(size=(n, 2))
    X[10:] += 1000
    model = KMeans(3, random_state=0).fit(X, sample_weight=np.arange(n) < 10)
    assert np.abs(model.cluster_centers_).max() < 5


def test_more_starts_never_do_worse():
    X = np.random.default_rng(0).random((300, 2))
    found = [KMeans(9, init="random", n_init=n, random_state=0).fit(X).inertia_ for n in (1, 3, 20)]
    assert found[0] >= found[1] >= found[2] < found[0]


@pytest.mark.parametrize(
    ("model", "scale", "words"),
    [
        (KMeans(4), 1, "4 clusters of 3 rows"),
        (KMeans(2, init=np.eye(2)), 1, "init has shape"),
        (KMeans(2, init="best"), 1, "init must"),
        (KMeans(2), 1e200, "too large"),
    ],
)
def test_mistakes_are_named(model, scale, words):
    with pytest.raises(InputError, match=words):
        model.fit(np.eye(3) * scale)


def test_small_work_loads_no_compiler():
    script = """
import sys, numpy as np, thalweg
X = np.random.default_rng(0).normal(size=(200, 5))
thalweg.KMeans().fit(X).predict(X[:1])
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_momentum_takes_fewer_steps_and_keeps_a_tiny_group():
    X = np.random.default_rng(0).random((30_000, 6))
    X[:3] += 100
    models = [KMeans(9, random_state=seed).fit(X) for seed in range(4)]
    starts = [KMeans(9, random_state=seed, max_iter=1).fit(X) for seed in range(4)]
    plain = [KMeans(9, init=start.cluster_centers_).fit(X) for start in starts]
    assert sum(m.n_iter_ for m in models) < 0.75 * sum(m.n_iter_ for m in plain)
    assert sum(m.inertia_ for m in models) < 1.002 * sum(m.inertia_ for m in plain)
    for model in models:
        assert_array_equal(np.flatnonzero(model.labels_ == model.labels_[0]), [0, 1, 2])


@pytest.mark.parametrize(("d", "large"), [(2, 1), (2, 4), (10, 1), (50, 4), (300, 4)])
def test_every_seed_finds_ten_rows_beside_twenty_thousand(d, large):
    rng = np.random.default_rng(0)
    truth = np.append(rng.integers(large, size=20_000), [large] * 10)
    means = np.zeros((large + 1, d))
    means[:, 0] = 300 * np.arange(large + 1)
    # Halving a large group gains 2/π of its variance. The small one is worth not quite twice that.
    means[-1] = means[0] - np.sqrt(1.2 * 2000 / large / d)
    X = means[truth] + rng.normal(size=(len(truth), d))
    found = (KMeans(large + 1, random_state=seed).fit_predict(X) for seed in range(8))
    assert all(same_groups(labels, truth) for labels in found)


def test_the_inertia_is_no_higher_than_scikit_learns_on_average():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 10)) + 1.5 * rng.normal(size=(12, 10))[rng.integers(12, size=4000)]
    ours, peer = (
        np.mean([make(12, random_state=seed).fit(X).inertia_ for seed in range(10)])
        for make in (KMeans, cluster.KMeans)
    )
    assert ours <= peer


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize(("n", "d"), [(1100, 7), (1100, 8), (1100, 21), (130, 1100)])
def test_compiled_code_reads_any_rows(n, d, dtype):
    X = (100 * np.random.default_rng(0).normal(size=(n, d))).astype(dtype)
    model = KMeans(5, random_state=0).fit(X)
    distances = cdist(X, model.cluster_centers_)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), distances, atol=1e-3)


@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("n", [900, 70_000])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_prediction_names_a_number_that_is_not_finite(store, n, bad):
    X = np.random.default_rng(0).normal(size=(n, 10))
    model = KMeans(3, random_state=0).fit(X[:50])
    X[n - 70, 4] = bad
    with pytest.raises(InputError, match=f"row {n - 70}, column 4"):
        model.predict(store(X))


def test_rows_may_come_in_another_order_or_an_origin_in_another_type():
    X = np.random.default_rng(0).normal(5, size=(2000, 12)) * np.arange(1, 13)
    model = KMeans(4, random_state=0).fit(np.asfortranarray(X))
    assert_array_equal(model.predict(X), model.labels_)
    model.origin_ = model.origin_.astype(np.float32)  # as a file might say
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("seed", range(4))
def test_no_centre_is_spent_on_one_ordinary_text(seed):
    words = (20_000 ** np.random.default_rng(0).random((8000, 60))).astype(int) - 1
    X = sparse.csr_array((np.ones(words.size), (np.arange(words.size) // 60, words.ravel())))
    X = X * np.log(8000 / (1 + (X > 0).sum(axis=0)))
    X = (X / np.sqrt((X * X).sum(axis=1))[:, None]).tocsr()
    assert np.bincount(KMeans(8, random_state=seed).fit(X).labels_).min() > 1
