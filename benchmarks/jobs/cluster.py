"""k-means. The loss is the inertia of the centres, measured in the same way for all."""

import faiss
import numpy as np
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import normalize
from sklearnex import cluster as intelex

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job


def inertia(X):
    return lambda centres: np.sum(pairwise_distances_argmin_min(X, np.float64(centres))[1] ** 2)


def fits(X, k, **options):
    def contestant(module, **own):
        return lambda: module.KMeans(k, **options, **own).fit(X).cluster_centers_

    return contestant(thalweg), {
        "scikit-learn": contestant(cluster),
        "scikit-learn elkan": contestant(cluster, algorithm="elkan"),
        "intelex": contestant(intelex),
    }


@job("k-means 500k × 32, 64 centres, 20 steps", target=2.5)
def same_start():
    X = data.features(500_000, 32)
    ours, peers = fits(X, 64, init=X[:64], n_init=1, max_iter=20, tol=0)

    def with_faiss():
        model = faiss.Kmeans(32, 64, niter=20, max_points_per_centroid=len(X))
        model.train(np.float32(X), init_centroids=np.float32(X[:64]))
        return model.centroids

    peers["faiss"] = with_faiss
    return Race(ours, peers, inertia(X), slack=1e-5, memory=X.nbytes / 2 + 32e6)


def groups(n, d, k):
    """Overlapping groups."""
    rng = np.random.default_rng(1)
    return data.features(n, d) + (rng.normal(size=(k, d)) * 6 / np.sqrt(d))[rng.integers(k, size=n)]


def stories(n, d, k):
    """Counts of words at unit length: half are common to all, half are the topic's own."""
    rng = np.random.default_rng(0)
    words = np.int32(d ** rng.random((n, 80))) - 1
    words[:, 40:] = (words[:, 40:] + rng.integers(1, k + 1, size=(n, 1)) * (d // (k + 1))) % d
    places = np.arange(n, dtype=np.int32).repeat(80), words.ravel()
    return normalize(sparse.csr_array((np.ones(words.size), places), (n, d)))


def default_fit(make, n, d, k):
    X = make(n, d, k)
    return Race(*fits(X, k, random_state=0), inertia(X), slack=0.01)


DEFAULT_FITS = {
    "large 200k × 32, 20 centres": (groups, 200_000, 32, 20),
    "middling 5k × 20, 8 centres": (groups, 5000, 20, 8),
    "small 200 × 5, 3 centres": (groups, 200, 5, 3),
    "small 200 × 5, 8 centres": (groups, 200, 5, 8),
    "narrow 500k × 3, 8 centres": (groups, 500_000, 3, 8),
    "wide 5k × 3000, 10 centres": (groups, 5000, 3000, 10),
    "many 50k × 16, 256 centres": (groups, 50_000, 16, 256),
    "sparse 20k × 30k, 20 centres": (stories, 20_000, 30_000, 20),
}
for name, case in DEFAULT_FITS.items():
    job(f"k-means default fit, {name}", target=2)(lambda case=case: default_fit(*case))


@job("k-means predict 500k × 32, 64 centres", target=2)
def predict():
    X = data.features(500_000, 32)

    def contestant(module):
        model = module.KMeans(64, init=X[:64], n_init=1).fit(np.tile(X[:64], (4, 1)))
        return lambda: model.predict(X)

    return Race(
        contestant(thalweg),
        {"scikit-learn": contestant(cluster), "intelex": contestant(intelex)},
        lambda labels: np.sum((X - X[labels]) ** 2),
    )
