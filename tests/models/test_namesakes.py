"""Parameters, attributes and methods beside scikit-learn's of the same name."""

import numpy as np
import pandas as pd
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
        ("LogisticRegression", {"penalty": "l2", "l1_ratio": None}),
        ("KNeighborsClassifier", {"n_jobs": -2}),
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


@pytest.mark.parametrize("level", [0, 5])
def test_a_penalty_takes_the_weight_of_a_column_that_has_become_constant(level):
    y, later = X @ [1, 2, 3], np.c_[X[:, :2], np.full(len(X), level)]
    warm = thalweg.SGDRegressor(alpha=0.1, warm_start=True).fit(X, y).fit(later, y)
    expected = linear_model.Ridge(0.1 * len(X)).fit(later, y)
    assert_allclose(
        [*warm.coef_, *warm.intercept_], [*expected.coef_, expected.intercept_], atol=0.01
    )


@pytest.mark.parametrize(("degree", "offset"), [(1, 0), (1, 1e5), (2, 3)])
def test_edited_coefficients_are_the_ones_that_predict(degree, offset, tmp_path):
    rows = X[:, :1] + offset
    model = thalweg.LinearRegression(degree=degree).fit(rows, X[:, 0] + X[:, 1])
    before = model.predict(rows)
    model.intercept_ += 10
    assert_allclose(model.predict(rows), before + 10)
    model.coef_[:] = 0
    thalweg.save(model, tmp_path / "edited.thalweg")
    assert_allclose(thalweg.load(tmp_path / "edited.thalweg").predict(rows), model.intercept_)


def test_assigned_priors_are_the_ones_that_predict():
    model, priors = thalweg.GaussianNB().fit(X, LABELS), np.array([0.9, 0.05, 0.05])
    model.class_prior_ = priors
    expected = thalweg.GaussianNB(priors=priors).fit(X, LABELS).predict_proba(X)
    assert_allclose(model.predict_proba(X), expected)


def test_a_networks_weights_refuse_a_change_that_would_be_lost():
    with pytest.raises(ValueError, match="read-only"):
        thalweg.MLPClassifier(random_state=0).fit(X, LABELS).coefs_[0][:] = 0


def test_columns_are_matched_though_some_names_are_numbers():
    frame = pd.DataFrame(X, columns=["a", 0, "c"])
    model = thalweg.LinearRegression().fit(frame, X @ [1, 2, 3])
    assert_allclose(model.predict(frame.iloc[:, ::-1]), X @ [1, 2, 3])
