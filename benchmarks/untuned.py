"""The sweep, on tables that are drawn at random, so that nothing can have been tuned to them.

    python -m benchmarks.untuned FIRST_SEED COUNT [WORD ...]

Each seed draws a shape, a kind of data, a number of classes and a storage. Use new seeds each time.
"""

import sys
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks import data, sweep

STORES = {
    "array": np.asarray,
    "float32": np.float32,
    "fortran": np.asfortranarray,
    "pandas": sweep.as_pandas,
    "polars": sweep.as_polars,
}


def with_targets(X, classes, rng):
    """X, with a quantity and labels that are linear in it, but for noise."""
    Z = X @ rng.normal(size=(X.shape[1], classes))
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    labels = np.argmax(3 * Z + rng.gumbel(size=Z.shape), axis=1)
    return X, Z[:, 0] + rng.normal(size=len(Z)) / 3, labels


def independent(n, d, classes, rng):
    return with_targets(rng.normal(size=(n, d)), classes, rng)


def correlated(n, d, classes, rng):
    return with_targets(data.features(n, d), classes, rng)


def skewed(n, d, classes, rng):
    """Log-normal and yes-or-no columns, standardised."""
    X = rng.normal(size=(n, d))
    X = np.where(rng.random(d) < 0.4, rng.uniform(0, 2, d) < X, np.exp(0.7 * X))
    return with_targets((X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9), classes, rng)


def blobs(n, d, classes, rng):
    labels = rng.integers(classes, size=n)
    X = rng.normal(size=(n, d)) + rng.normal(size=(classes, d))[labels] * 3 / np.sqrt(d)
    return X, with_targets(X, 1, rng)[1], labels


def text(n, d, classes, rng, length):
    return with_targets(sparse.csr_matrix(data.words(n, d, length) / np.sqrt(length)), classes, rng)


def drawn(seed):
    """The name of a table, how to make it, and how to store it."""
    rng = np.random.default_rng(seed)
    classes, is_text = int(rng.choice([2, 2, 3, 5, 10, 26])), rng.random() < 0.25
    while True:
        n = int(10 ** rng.uniform(2.3, 6.2))
        d = int(10 ** (rng.uniform(2, 5) if is_text else rng.uniform(0.3, 3.6)))
        length = int(min(10 ** rng.uniform(0.7, 2.2), d / 4)) if is_text else d
        if 3e4 < n * length < (4e6 if is_text else 1.2e7) and n * length * min(n, length) < 1e10:
            break
    if is_text:
        make = partial(text, n, d, classes, rng, length)
        return f"{seed}:{n}x{d}-text-{classes}", (make, lambda X: X)
    kind = rng.choice([independent, correlated, correlated, skewed, blobs])
    store = rng.choice(["array", "array", *STORES])
    name = f"{seed}:{n}x{d}-{kind.__name__}-{store}-{classes}"
    return name, (partial(kind, n, d, classes, rng), STORES[store])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    sweep.main(dict(map(drawn, range(first, first + count))), sys.argv[3:])
