"""Seeded data for the races: float64, with correlated columns."""

import numpy as np


def features(n, d, seed=0):
    """Normal columns that share a few common factors."""
    rng = np.random.default_rng(seed)
    factors = max(min(d // 4, 10), 1)
    loadings = np.random.default_rng(d).normal(size=(factors, d)) / np.sqrt(factors)
    X = rng.standard_normal((n, d))
    for start in range(0, n, 10_000):
        X[start : start + 10_000] += (
            rng.standard_normal((min(10_000, n - start), factors)) @ loadings
        )
    return X


def regression(n, d, seed=0):
    X = features(n, d, seed)
    w = np.random.default_rng(d + 1).normal(size=d)
    return X, X @ w + 3 + np.random.default_rng(seed + 1000).normal(size=n)


def classification(n, d, classes=2, seed=0):
    """Labels drawn from a softmax model, so that the classes overlap."""
    X = features(n, d, seed)
    W = np.random.default_rng(d + 1).normal(size=(d, classes)) * 2 / np.sqrt(d)
    noise = np.random.default_rng(seed + 1000).gumbel(size=(n, classes))
    return X, np.argmax(X @ W + noise, axis=1)
