"""The models of a covariance matrix: principal components and anomaly detection."""

import numpy as np
from scipy import sparse
from sklearn import covariance, decomposition

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job


def _intelex(X, k):
    from sklearnex.decomposition import PCA

    return PCA(k).fit(X)


def _pca(X, k):
    peers = {"scikit-learn": lambda: decomposition.PCA(k, random_state=0).fit(X)}
    if not sparse.issparse(X):
        peers["intelex"] = lambda: _intelex(X, k)
    memory = X.nbytes / 4 if X.size > 3e7 else None

    def variance_kept(model):
        return (X @ model.components_.T).var(axis=0).sum()

    return Race(lambda: thalweg.PCA(k).fit(X), peers, lambda m: -variance_kept(m), 1e-6, memory)


job("PCA 1M × 50", 2.5)(lambda: _pca(data.features(1_000_000, 50), 10))
job("PCA 200 × 5", 2)(lambda: _pca(data.features(200, 5), 2))
job("PCA 10k × 4000", 1.5)(lambda: _pca(data.features(10_000, 4000), 10))


@job("PCA of words 50k × 50k", target=1)
def words():
    return _pca(data.words(50_000, 50_000), 10)


@job("PCA of words 20k × 20k, 100 components", target=2)
def topics():
    return _pca(data.words(20_000, 20_000), 100)


def _anomaly(X):
    return Race(
        ours=lambda: thalweg.GaussianAnomalyDetector().fit(X).mahalanobis(X),
        peers={"scikit-learn": lambda: covariance.EmpiricalCovariance().fit(X).mahalanobis(X)},
        loss=np.mean,  # the number of columns, for the exact fit
        slack=1e-4,
        memory=X.nbytes / 4 if X.size > 3e7 else None,
    )


job("anomaly fit and score 1M × 50", 3)(lambda: _anomaly(data.features(1_000_000, 50)))
job("anomaly fit and score 30k × 20", 3)(lambda: _anomaly(data.features(30_000, 20)))
job("anomaly fit and score 200 × 5", 2)(lambda: _anomaly(data.features(200, 5)))


@job("anomaly fit and flag among outliers 3k × 20", target=2)
def among_outliers():
    """Beside the peer that also screens outliers and sets a threshold. It is told their share."""
    X, odd = data.features(3_000, 20), np.arange(3_000) < 90
    X[odd] += 4 * np.random.default_rng(1).normal(size=20)
    peer = covariance.EllipticEnvelope(contamination=odd.mean(), random_state=0)
    return Race(
        ours=lambda: thalweg.GaussianAnomalyDetector().fit_predict(X),
        peers={"scikit-learn": lambda: peer.fit_predict(X)},
        loss=lambda flags: np.mean(flags[odd] > 0),  # the share that is missed
    )
