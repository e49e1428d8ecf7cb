"""Parameters, attributes and methods beside scikit-learn's of the same name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition, linear_model, neighbors

import thalweg

X = np.random.default_rng(0).normal(size=(90, 3))
LABELS = np.digitize(X[:, 0] + X[:, 1], [-1, 1])


@pytest.mark.parametrize(
    ("name", "route"),
    [
        ("Ridge", {"solver": "svd"}),
        ("LogisticRegression", {"n_jobs": -1, "dual": True}),
        ("SVC", {"shrinking": False, "break_ties": True}),
        ("KNeighborsClassifier", {"algorithm": "ball_tree", "leaf_size": 5, "metric_params": None}),
        ("KMeans", {"algorithm": "elkan", "copy_x": False}),
    ],
)
def test_another_route_leads_to_the_same_model(name, route):
    kind, seed = getattr(thalweg, name), {"random_state": 0} if name == "KMeans" else {}
    expected = kind(**seed).fit(X, LABELS).predict(X)
    assert_array_equal(kind(**seed, **route).fit(X, LABELS).predict(X), expected)


@pytest.mark.parametrize(
    "model",
    [
        thalweg.SVC(break_ties=False),
        thalweg.KNeighborsClassifier(metric_params={"w": [1, 2, 3]}),
        thalweg.KMeans(random_state="1"),
    ],
)
def test_a_value_that_would_change_the_model_is_refused(model):
    with pytest.raises(thalweg.InputError, match="must be"):
        model.fit(X, LABELS)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
@pytest.mark.parametrize("y", [X[:, 0], X[:, :1], X[:, :2]], ids=["flat", "column", "two"])
def test_shapes_follow_the_target(name, y):
    ours, theirs = (getattr(module, name)().fit(X, y) for module in (thalweg, linear_model))
    assert ours.predict(X).shape == theirs.predict(X).shape
    for attribute in ["coef_", "intercept_", *["n_iter_", "sparse_coef_"] * (name == "Lasso")]:
        assert np.shape(getattr(ours, attribute)) == np.shape(getattr(theirs, attribute))


@pytest.mark.parametrize("count", [2, 3])
def test_precision(count):
    expected = decomposition.PCA(count, svd_solver="full").fit(X).get_precision()
    assert_allclose(thalweg.PCA(count).fit(X).get_precision(), expected, atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("queries", [None, X[:7] + 0.1], ids=["own", "new"])
@pytest.mark.parametrize("radius", [0.01, 1.7, 99])
def test_neighbours_within_a_radius(store, queries, radius):
    ours = thalweg.NearestNeighbors(radius=radius).fit(store(X))
    theirs = neighbors.NearestNeighbors(radius=radius).fit(X)
    found = (*ours.radius_neighbors(queries), *theirs.radius_neighbors(queries, sort_results=True))
    for distances, rows, their_distances, their_rows in zip(*found, strict=True):
        assert_array_equal(rows, their_rows)
        assert_allclose(distances, their_distances)
    graphs = (model.radius_neighbors_graph(queries, mode="distance") for model in (ours, theirs))
    assert_allclose(*(graph.toarray() for graph in graphs))
