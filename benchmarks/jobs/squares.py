"""Least squares and ridge regression."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn import linear_model

import thalweg
from benchmarks import data
from benchmarks.harness import Race, job
from thalweg.rows import Coded, Dense


def _intelex(name, X, y, **parameters):
    from sklearnex import linear_model

    return getattr(linear_model, name)(**parameters).fit(X, y)


def _glum(X, y, alpha, **parameters):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        alpha=alpha / len(y), l1_ratio=0, solver="irls-ls", **parameters
    )
    return model.fit(X, y)


def _objective(X, y, alpha):
    def loss(model):
        w = np.double(model.coef_)
        error = X @ w + model.intercept_ - y
        return (error @ error + alpha * w @ w) / len(y)

    return loss


def _fit(n, d, alpha=0.0, store=np.asarray):
    A, y = data.regression(n, d)
    X = store(A)
    peers = {
        "scikit-learn Ridge": lambda: linear_model.Ridge(alpha).fit(X, y),
        "intelex": lambda: _intelex("Ridge", X, y, alpha=alpha),
    }
    if not alpha:
        peers["intelex"] = lambda: _intelex("LinearRegression", X, y)
        peers["scikit-learn"] = lambda: linear_model.LinearRegression().fit(X, y)
    if store is np.asarray and n > d:
        peers["glum"] = lambda: _glum(X, y, alpha)
    model = thalweg.Ridge(alpha) if alpha else thalweg.LinearRegression()
    memory = A.nbytes / 4 if A.nbytes > 2e8 else None
    return Race(lambda: model.fit(X, y), peers, _objective(A, y, alpha), memory=memory)


def _columns(A):
    return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(A.T)}


job("least squares 1M × 50", 2.5)(lambda: _fit(1_000_000, 50))
job("least squares 4M × 8", 2)(lambda: _fit(4_000_000, 8))
job("least squares 20k × 2000", 1.5)(lambda: _fit(20_000, 2000))
job("least squares 30k × 512", 1.5)(lambda: _fit(30_000, 512))
job("least squares 100k × 300", 1.5)(lambda: _fit(100_000, 300))
job("least squares 200 × 5", 2)(lambda: _fit(200, 5))
job("ridge 1M × 50", 2.5)(lambda: _fit(1_000_000, 50, 1.0))
job("ridge 500 × 20k", 1.5)(lambda: _fit(500, 20_000, 1.0))
STORES = {
    "float32": np.float32,
    "Fortran order": np.asfortranarray,
    "pandas": lambda A: pd.DataFrame(_columns(A), copy=False),
    "Polars": lambda A: pl.DataFrame(_columns(A)),
}
for name, store in STORES.items():
    job(f"least squares, {name}", 2)(lambda store=store: _fit(1_000_000, 50, store=store))


def _words(n, d, **options):
    rng, X = np.random.default_rng(1), data.words(n, d)
    y = X @ rng.normal(size=d) + rng.normal(size=n)
    peers = {"scikit-learn": lambda: linear_model.Ridge(**options).fit(X, y)}
    return Race(lambda: thalweg.Ridge(**options).fit(X, y), peers, _objective(X, y, 1.0))


job("ridge on words 100k × 100k", 1)(lambda: _words(100_000, 100_000))
job("positive ridge on words 4k × 20k", 2)(lambda: _words(4000, 20_000, positive=True))


@job("least squares 3M × (16 numbers, 3 categories)", target=2.5)
def categories():
    numbers, y = data.regression(3_000_000, 16)
    levels = (5, 30, 200)
    codes = np.random.default_rng(1).integers(0, levels, (len(y), 3), dtype=np.int32)
    y += np.sin(codes).sum(axis=1)
    X = Coded(Dense(numbers), codes, levels)
    frame = pd.DataFrame(
        _columns(numbers) | {f"c{j}": pd.Categorical(codes[:, j]) for j in range(3)}
    )
    peers = {"glum": lambda: _glum(frame, y, 0, drop_first=True)}

    def loss(model):
        rows = X if isinstance(model, thalweg.LinearRegression) else frame
        return np.mean((model.predict(rows) - y) ** 2)

    return Race(lambda: thalweg.LinearRegression().fit(X, y), peers, loss)


def _predict(n):
    X, y = data.regression(max(n, 1000), 50)
    ours = thalweg.LinearRegression().fit(X[:1000], y[:1000])
    peer = linear_model.LinearRegression().fit(X[:1000], y[:1000])
    X, y = X[:n], y[:n]
    peers = {"scikit-learn": lambda: peer.predict(X)}
    return Race(lambda: ours.predict(X), peers, lambda found: np.mean((found - y) ** 2))


job("linear predict, one row", 10)(lambda: _predict(1))
job("linear predict, a million rows", 2)(lambda: _predict(1_000_000))
