"""Exact nearest neighbours. The loss is the mean true distance to the rows that were found."""

import faiss
import numpy as np
from scipy import sparse
from sklearn import neighbors
from sklearnex import neighbors as intelex

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job


def flat_index(X, metric):
    index = faiss.IndexFlat(
        X.shape[1], faiss.METRIC_L2 if metric == "euclidean" else faiss.METRIC_L1
    )
    index.add(X.astype(np.float32))
    return index


def search(m, d, n, k=5, metric="euclidean", fitted=False):
    """Fit to m rows, unless that is `fitted` beforehand, and search for n queries."""
    X, Q = data.features(m, d), data.features(n, d, seed=1)

    def contestant(make, ask):
        model = make() if fitted else None
        if fitted:
            ask(model)  # the race is between models already in service
        return lambda: ask(model or make())

    def estimator(module, **options):
        return contestant(
            lambda: module.NearestNeighbors(n_neighbors=k, metric=metric, **options).fit(X),
            lambda model: model.kneighbors(Q)[1],
        )

    peers = {
        "scikit-learn": estimator(neighbors, n_jobs=-1 if n > 1000 else None),
        "intelex": estimator(intelex),
    }
    if d > 3:
        peers["faiss"] = contestant(
            lambda: flat_index(X, metric), lambda index: index.search(Q.astype(np.float32), k)[1]
        )
    order = 2 if metric == "euclidean" else 1
    return Race(
        ours=estimator(thalweg),
        peers=peers,
        loss=lambda rows: np.linalg.norm(Q[:200, None] - X[rows[:200]], order, axis=2).mean(),
        memory=X.nbytes / 2 + 32e6 + 32 * n * k,
    )


for name, target, shape, options in [
    ("100k × 50, 10k queries", 2.3, (100_000, 50, 10_000), {}),
    ("100k × 3, 10k queries", 1.5, (100_000, 3, 10_000), {}),
    ("100k × 3, 100k queries", 1.5, (100_000, 3, 100_000), {}),
    ("20k × 10, 5k queries", 2, (20_000, 10, 5000), {}),
    ("wide 5k × 3000, 1k queries", 2, (5000, 3000, 1000), {}),
    ("k = 200, 50k × 50, 2k queries", 2, (50_000, 50, 2000), {"k": 200}),
    ("manhattan 20k × 50, 2k queries", 2, (20_000, 50, 2000), {"metric": "manhattan"}),
    ("one query, 100k × 50", 2, (100_000, 50, 1), {"fitted": True}),
]:
    job(f"neighbours {name}", target)(lambda s=shape, o=options: search(*s, **o))


def classify(X, y, Q, truth, **options):
    def contestant(module):
        return lambda: module.KNeighborsClassifier(**options).fit(X, y).predict(Q)

    return Race(
        ours=contestant(thalweg),
        peers={"scikit-learn": contestant(neighbors), "intelex": contestant(intelex)},
        loss=lambda labels: np.mean(labels != truth),
        slack=0.02,  # ties are settled differently
    )


@job("neighbours classify small 200 × 5", target=2)
def small():
    X, y = data.classification(400, 5)
    return classify(X[:200], y[:200], X[200:], y[200:])


@job("neighbours classify 20k × 20, 5k queries", target=2)
def medium():
    X, y = data.classification(25_000, 20, classes=5)
    return classify(X[:20_000], y[:20_000], X[20_000:], y[20_000:])


@job("neighbours classify one-hot 20k × 60, 5k queries", target=2)
def tied():
    X, y = data.one_hot(25_000, (20, 15, 10, 8, 4, 3))
    return classify(X[:20_000], y[:20_000], X[20_000:], y[20_000:])


@job("neighbours classify sparse cosine 10k × 20k, 2k queries", target=2)
def words():
    X = sparse.random_array((12_000, 20_000), density=0.003, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=20_000) > 0
    return classify(X[:10_000], y[:10_000], X[10_000:], y[10_000:], metric="cosine")
