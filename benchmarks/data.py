"""Seeded data for the races: float64, with correlated columns."""

import tempfile
from pathlib import Path

import numpy as np

from thalweg.files import replacing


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


def one_hot(n, levels):
    """Dense one-hot columns for categories of so many `levels`, and two overlapping classes."""
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(k)[(k ** rng.random(n)).astype(int)] for k in levels])
    return X, np.int64(X @ rng.normal(size=X.shape[1]) > rng.logistic(size=n))


def words(n, d, length=40):
    """Sparse counts of `length` words a row, which are as common as Zipf's law has them."""
    from scipy.sparse import csr_array

    word = d ** np.random.default_rng(0).random(n * length) - 1
    places = np.arange(n * length, dtype=np.int32) // length, word.astype(np.int32)
    return csr_array((np.ones(n * length), places), (n, d))


def texts(n, d, classes=2, length=60):
    """Counts of words with Zipf's frequencies; a class shifts one word in ten to a neighbour."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    words = (d ** rng.random((n, length))).astype(np.int32)
    words = (words + (rng.random(words.shape) < 0.1) * y[:, None]) % d
    words = rng.permutation(d).astype(np.int32)[words].ravel()
    starts = np.arange(n + 1, dtype=np.int32) * length
    X = csr_array((np.ones(len(words), np.int64), words, starts), (n, d))
    X.sum_duplicates()
    return X, y


def sales_csv(rows=3_000_000, folder=None):
    """The path of a CSV with 16 numbers, the last called y, and 3 categories: 134 bytes a row.

    The file is written once, and kept in `folder` or else in the temporary folder.
    """
    import polars as pl

    path = Path(folder or tempfile.gettempdir(), f"thalweg-sales-{rows}.csv")
    if path.exists():
        return path
    levels = {
        "region": ["north", "south", "east", "west", "centre"],
        "product": [f"p{i:02}" for i in range(20)],
        "shop": [f"s{i:02}" for i in range(50)],
    }
    with replacing(path) as file:
        for start in range(0, rows, 250_000):
            X, y = regression(min(250_000, rows - start), 15, seed=start)
            frame = pl.DataFrame(X, schema=[f"x{j + 1}" for j in range(15)])
            rng = np.random.default_rng(start + 1)
            for name, labels in levels.items():
                codes = rng.integers(len(labels), size=len(y))
                y += np.cos(codes)
                frame = frame.with_columns(pl.Series(name, labels).gather(codes))
            frame.with_columns(y=y).write_csv(file, include_header=not start, float_precision=4)
    return path
