"""Texts as `HashingVectorizer` gives them: a million columns, nearly all of them empty."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import cluster, decomposition, linear_model
from sklearn.preprocessing import normalize

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job
from benchmarks.jobs.logistic import logistic

WIDTH = 2**20


def hashed(classes=2):
    X, y = data.texts(8000, 60_000, classes)
    places = np.random.default_rng(1).permutation(WIDTH).astype(np.int32)
    X = sparse.csr_array((X.data, places[X.indices], X.indptr), (X.shape[0], WIDTH))
    return normalize(X.sorted_indices()), y


def race(module, name, loss, slack, **options):
    X, y = hashed()

    def fit(library):
        return getattr(library, name)(**options).fit(X, y)

    peers = {"scikit-learn": partial(fit, module)}
    return Race(partial(fit, thalweg), peers, lambda model: loss(model, X, y), slack)


def ridge_cost(model, X, y):
    return np.sum((model.predict(X) - y) ** 2) + model.coef_ @ model.coef_


@job("ridge, hashed text", target=2)
def ridge():
    return race(linear_model, "Ridge", ridge_cost, 1e-9)


@job("softmax, hashed text, 3 classes", target=2)
def softmax():
    return logistic(partial(hashed, 3), ["lbfgs"])


@job("k-means, hashed text", target=2)
def k_means():
    return race(cluster, "KMeans", lambda model, *_: model.inertia_, 1e-3, random_state=0)


@job("PCA, hashed text, 10 components", target=2)
def pca():
    def lost(model, *_):
        return -model.explained_variance_.sum()

    return race(decomposition, "PCA", lost, 1e-4, n_components=10)
